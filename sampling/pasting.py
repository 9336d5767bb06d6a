"""Copying a word from one crop into another, so that no script or style is only ever seen in its own surroundings."""

from __future__ import annotations

import numpy as np

from east.geometry.curves import select_curves
from east.geometry.quads import text_heights
from east.io.images import image_size
from sampling.sampler import Crop

MARGINS = (0.3, 1.5)  # round the word, in text heights
PLACEMENT_TRIES = 6


def paste_word(crop: Crop, donor: Crop, rng: np.random.Generator) -> Crop:
    """Paste a patch round one of the donor's words clear of the crop's own, if there is room for it."""
    size = image_size(crop.image)
    candidates = np.flatnonzero(_lie_within(donor.quads, 0, size) & ~donor.ignored)
    if not len(candidates):
        return crop
    quad = donor.quads[rng.choice(candidates)]
    margins = rng.uniform(*MARGINS, (2, 2)) * text_heights(quad)
    start = np.maximum(quad.min(axis=0) - margins[0], 0).astype(int)
    end = np.minimum(np.ceil(quad.max(axis=0) + margins[1]), size).astype(int)
    for shift in rng.integers(-start, size - end + 1, (PLACEMENT_TRIES, 2)):
        if not _touch(crop.quads, start + shift, end + shift).any():
            return _paste(crop, donor, start, end, shift)
    return crop


def _paste(crop: Crop, donor: Crop, start: np.ndarray, end: np.ndarray, shift: np.ndarray) -> Crop:
    image = crop.image.copy()
    (left, top), (right, bottom) = start + shift, end + shift
    image[top:bottom, left:right] = donor.image[start[1] : end[1], start[0] : end[0]]

    copied = np.flatnonzero(_touch(donor.quads, start, end))
    is_cut = ~_lie_within(donor.quads[copied], start, end)  # what is left of such a word is don't-care
    curves = dict(crop.curves)
    for number, curve in select_curves(donor.curves, copied).items():
        if not is_cut[number]:
            curves[len(crop.quads) + number] = curve + shift
    quads = np.concatenate([crop.quads, donor.quads[copied].clip(start, end) + shift])
    return Crop(image, quads, np.concatenate([crop.ignored, donor.ignored[copied] | is_cut]), crop.source, curves)


def _lie_within(quads: np.ndarray, start: np.ndarray | int, end: np.ndarray) -> np.ndarray:
    return np.asarray(((start <= quads) & (quads <= end)).all(axis=(1, 2)))


def _touch(quads: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    return np.asarray(((quads.max(axis=1) > start) & (quads.min(axis=1) < end)).all(axis=1))
