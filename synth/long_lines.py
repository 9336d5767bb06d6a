"""Rendered lines of text at any tilt, each labelled as one box. Real data sets have few long ones."""

from __future__ import annotations

import math

import cv2
import numpy as np
import shapely

from east.geometry.quads import bounding_boxes, edge_lengths, rotation_matrix, text_heights
from east.io.images import image_size
from synth.signs import MIN_RENDERED_SIZE, PLACEMENT_TRIES, Sign, paint_at_random, random_script, render

HEIGHTS = (12, 56)  # pixels, in a training crop
LETTERS = (8, 80)
END_SHARE = 0.6  # of the crops, which show one of the line's ends


def random_line(letters: float, height: float, rng: np.random.Generator) -> Sign:
    """Render a line about `letters` Latin letters long, large enough to be shown `height` pixels high."""
    write = random_script(rng)
    words: list[str] = []
    while sum(len(word) * (1 if word.isascii() else 2) + 1 for word in words) < letters:
        words += write(min(letters, 12), rng)
    sign = render([words], max(round(height), MIN_RENDERED_SIZE), rng)
    return Sign(sign.ink, bounding_boxes(sign.quads.reshape(1, -1, 2)))


def paste_part_of_line(image: np.ndarray, taken: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw a random line across a crop, clear of the `taken` quads. Return its quad, or none if it had no room."""
    height, letters = np.exp(rng.uniform(*np.log([HEIGHTS, LETTERS]).T))  # both log-uniform
    line = random_line(letters, height, rng)
    for _ in range(PLACEMENT_TRIES):
        along = float(rng.choice([0.05, 0.95])) if rng.random() < END_SHARE else rng.random()
        tilt = rng.uniform(-math.pi / 2, math.pi / 2)
        homography = line_homography(line, height, tilt, along, image_size(image) * rng.uniform(0.2, 0.8, 2))
        quads = cv2.perspectiveTransform(line.quads, homography)
        if is_clear(quads[0], taken):
            paint_at_random(image, line, homography, height, rng)
            return quads
    return np.empty((0, 4, 2))


def line_homography(line: Sign, height: float, tilt: float, along: float, point: np.ndarray) -> np.ndarray:
    """Give a line this height and tilt, and put it on `point` at the share `along` of its length."""
    (quad,) = line.quads
    linear = rotation_matrix(tilt) * height / edge_lengths(quad)[1]  # on column vectors, it turns anticlockwise
    anchor = (1 - along) * quad[[0, 3]].mean(axis=0) + along * quad[[1, 2]].mean(axis=0)
    return np.vstack([np.column_stack([linear, point - linear @ anchor]), (0, 0, 1)])


def is_clear(quad: np.ndarray, taken: np.ndarray) -> bool:
    """Return whether a line keeps a text height away from the `taken` quads, which leaves room for its board."""
    return not (shapely.distance(shapely.polygons(quad), shapely.polygons(taken)) < text_heights(quad)).any()
