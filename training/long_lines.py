"""Rendered lines of text at any tilt, each labelled as one box. Real data sets have few long ones."""

from __future__ import annotations

import math

import cv2
import numpy as np
import shapely

from east.geometry import bounds, edge_lengths, levelling
from training.lettering import BOARD_SHARE, LEAST_RENDERED_SIZE, PLACEMENT_TRIES, Sign, paint, random_script, render

HEIGHTS = (12, 56)  # pixels, in a training crop
LETTERS = (8, 80)
END_SHARE = 0.6  # of the crops, which show one of the line's ends


def random_line(letters: float, height: float, rng: np.random.Generator) -> Sign:
    """About `letters` Latin letters long, drawn large enough to be shown `height` pixels high."""
    write = random_script(rng)
    words: list[str] = []
    while sum(len(word) * (1 if word.isascii() else 2) + 1 for word in words) < letters:
        words += write(min(letters, 12), rng)
    sign = render([words], max(round(height), LEAST_RENDERED_SIZE), rng)
    return Sign(sign.ink, bounds(sign.quads.reshape(1, -1, 2)))


def paste_part_of_line(image: np.ndarray, taken: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw a random line across a crop, clear of the `taken` quads. Gives its quad: none, if it found no room."""
    height, letters = np.exp(rng.uniform(*np.log([HEIGHTS, LETTERS]).T))
    line, extent = random_line(letters, height, rng), np.array(image.shape[1::-1])
    for _ in range(PLACEMENT_TRIES):
        along = rng.choice([0.05, 0.95]) if rng.random() < END_SHARE else rng.random()
        view = placing(line, height, rng.uniform(-math.pi / 2, math.pi / 2), along, extent * rng.uniform(0.2, 0.8, 2))
        quads = cv2.perspectiveTransform(line.quads, view)
        if is_clear(quads[0], taken):
            paint_line(image, line, view, height, rng)
            return quads
    return np.empty((0, 4, 2))


def placing(line: Sign, height: float, tilt: float, along: float, point: np.ndarray) -> np.ndarray:
    """The homography that gives a line this height and tilt, and puts it on `point` at this share of its length."""
    (quad,) = line.quads
    linear = levelling(tilt) * height / edge_lengths(quad)[1]
    anchor = (1 - along) * quad[[0, 3]].mean(axis=0) + along * quad[[1, 2]].mean(axis=0)
    return np.vstack([np.column_stack([linear, point - linear @ anchor]), (0, 0, 1)])


def is_clear(quad: np.ndarray, taken: np.ndarray) -> bool:
    """With room for the line's board."""
    return not (shapely.distance(shapely.polygons(quad), shapely.polygons(taken)) < edge_lengths(quad).min()).any()


def paint_line(image: np.ndarray, line: Sign, view: np.ndarray, height: float, rng: np.random.Generator) -> None:
    opacity = rng.uniform(0.75, 1) if rng.random() < BOARD_SHARE else 0
    paint(image, line, view, rng.uniform(0.2, min(1.6, height / 16)), rng, opacity)
