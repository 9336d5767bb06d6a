"""Which way up each word is. RBOX cannot say, as a rectangle is the same after any quarter turn.

A small classifier looks at a patch of each word, and says which of the four vertices is the word's own top left.
training/direction.py trains it.
"""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from east.detection.network import MODEL_FOLDER, open_session
from east.geometry.boxes import Boxes
from east.geometry.curves import middle_third
from east.geometry.quads import as_complex, edge_lengths, starting_at
from east.io.drawing import surroundings
from east.layout.shapes import VERTICAL_ASPECT, Shapes
from east.layout.voting import vote_on_directions

CLASSIFIER = MODEL_FOLDER / "direction.onnx"
PATCH_WIDTH, PATCH_HEIGHT = 72, 24
# What a patch covers, in text heights. It shows the middle of a long word, and a short one with its neighbours.
ACROSS, MIN_ALONG, MAX_ALONG = 1.25, 3.2, 5
MAX_WARPED_SIDE = 32000  # OpenCV warps no larger image
SAMPLE_SIZE = 64  # the words that are looked at first
MIN_AGREEMENT = 0.9  # the length of the mean of their directions
BATCH_SIZE = 16  # which keeps the layers in the CPU's cache


def find_directions(image: np.ndarray, boxes: Boxes) -> np.ndarray:
    """Return the direction from each word's own left to its own right, as a complex number x + iy of length 1."""
    if not len(boxes):
        return np.empty(0, complex)
    quads = boxes.quads.copy()
    for number, curve in boxes.curves.items():
        quads[number] = middle_third(curve)
    quads = starting_at(quads, first_long_edges(quads))
    probabilities = np.full((len(quads), 4), 0.25)
    sample = np.arange(len(quads))[:: math.ceil(len(quads) / SAMPLE_SIZE)]
    probabilities[sample] = _classify(image, quads[sample])
    directions = vote_on_directions(quads[sample], probabilities[sample])
    if len(sample) == len(quads):
        return directions

    # On a page whose sample agrees, only the long words that lie across the others are still worth a look.
    is_wanted, usual_direction = np.ones(len(quads), bool), directions.mean()
    if abs(usual_direction) > MIN_AGREEMENT:
        shapes = Shapes.along_first_edges(quads)
        is_across = np.abs((shapes.directions / usual_direction).imag) > 0.5
        is_wanted = is_across & (shapes.lengths > VERTICAL_ASPECT * shapes.heights)
    is_wanted[sample] = False
    probabilities[is_wanted] = _classify(image, quads[is_wanted])
    return vote_on_directions(quads, probabilities)


def _classify(image: np.ndarray, quads: np.ndarray) -> np.ndarray:
    """Return the probability that each vertex of each quad is its word's own top left."""
    probabilities = np.empty((len(quads), 4))
    for start in range(0, len(quads), BATCH_SIZE):
        batch = slice(start, start + BATCH_SIZE)
        (probabilities[batch],) = _classifier().run(None, {"patches": cut_patches(image, quads[batch])})
    return probabilities


def first_long_edges(quads: np.ndarray) -> np.ndarray:
    """Return the number, 0 or 1, of the first edge of each quad's longer pair."""
    lengths = edge_lengths(quads)
    return (lengths[:, 1::2].sum(axis=1) > lengths[:, ::2].sum(axis=1)).astype(int)


def cut_patches(image: np.ndarray, quads: np.ndarray) -> np.ndarray:
    """Return a grey patch from the middle of each of one or more quads, with the quad's first edge along its top."""
    _, directions, lengths, heights = Shapes.along_first_edges(quads)
    # One pixel to the right in the patch, and one down, are these steps in the image.
    x_steps = directions * np.clip(lengths, MIN_ALONG * heights, MAX_ALONG * heights) / PATCH_WIDTH
    y_steps = 1j * directions * ACROSS * heights / PATCH_HEIGHT
    centres = quads.mean(axis=1)
    corners = as_complex(centres) - (0.5 + 0.5j) - (x_steps * (PATCH_WIDTH - 1) + y_steps * (PATCH_HEIGHT - 1)) / 2
    columns = np.column_stack([x_steps, y_steps, corners])
    matrices = np.stack([columns.real, columns.imag], axis=1)

    patches = np.empty((len(quads), PATCH_HEIGHT, PATCH_WIDTH, 3), np.uint8)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    for patch, matrix, centre, height in zip(patches, matrices, centres, heights):
        window = image
        if max(image.shape) > MAX_WARPED_SIDE:
            window, origin = surroundings(image, centre[None], MAX_ALONG * height)
            matrix[:, 2] -= origin
        cv2.warpAffine(window, matrix, (PATCH_WIDTH, PATCH_HEIGHT), patch, flags, cv2.BORDER_REPLICATE)
    return cv2.cvtColor(patches.reshape(-1, PATCH_WIDTH, 3), cv2.COLOR_RGB2GRAY).reshape(patches.shape[:3])


@lru_cache(None)
def _classifier() -> Any:
    """With one thread, a session has no pool of its own, so it works after a fork too."""
    return open_session(CLASSIFIER, threads=1, gpu=None)
