"""Small crops that are aimed at words. Little of a street scene is text, so they teach more per pixel than argman's."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any, NamedTuple

import cv2
import numpy as np

from east.geometry.curves import Curves, centre_line, fit_curve, move_curves
from east.geometry.quads import UNIT_SQUARE, rotation_matrix
from sampling.pasting import paste_word
from sampling.sampler import Crop, CropAnchor, Sampler
from synth.long_lines import paste_part_of_line
from synth.signs import paste_sign

WORD_SHARE = 0.85  # the other crops are aimed anywhere
HARD_NEGATIVE_SHARE = 0.25  # taken from the words' share, once there are any
MAX_COUNTED_WORDS = 50  # an image with more, such as a page, is drawn no more often for that
MAX_ANCHOR_OFFSET = 0.7  # from the crop's centre, as a share of the way to its edge
MIN_INSIDE_IMAGE = 0.9  # the crop's centre stays this many half-crops away from the image's border

ALWAYS_ALLOWED_ZOOM = 0.7  # a smaller zoom is allowed only if the text stays LEGIBLE_HEIGHT high
LEGIBLE_HEIGHT = 20
TYPICAL_HEIGHT = 24  # stands in for the word, in a crop that is aimed at none
MIN_FILLED_SIDE = 0.7  # a word's height may not shrink the whole image to less of the crop's side
MIN_SMOOTH_ZOOM = 0.7  # under this, a warp would skip pixels, so the image is shrunk smoothly first
ROTATION_SIGMA = math.radians(6)
SIDEWAYS_SHARE = 0.12  # of the tilted crops
ASPECT_SIGMA = 0.12


class Pool(NamedTuple):
    """Images that crops are drawn from together."""

    samples: np.ndarray  # their numbers
    odds: np.ndarray  # of each, for a crop round a word
    hard_negatives: list[CropAnchor]


class WordSampler(Sampler):
    """Draws a turned, stretched and relit window round a readable word, a false detection or any point."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._curves: dict[int, Curves] = {}
        shares, pool_numbers = [1.0], np.zeros(len(self.samples), int)
        if self.settings.data_shares:
            shares = [float(share) for share in self.settings.data_shares.split(",")]
            pool_numbers = np.array([sample.data_set for sample in self.samples])
        used = np.unique(pool_numbers)
        self._pools = [self._make_pool(pool_numbers == number) for number in used]
        self._pool_odds = np.take(shares, used) / np.take(shares, used).sum()

    def __call__(self, rng: np.random.Generator) -> Crop:
        crop = self._cut(rng)
        if _chance(self.settings.pasted_share, rng):
            crop = paste_word(crop, self._cut(rng), rng)
        if _chance(self.settings.rendered_share, rng):
            crop = self._with_rendered_text(crop, rng)
        image = crop.image
        if _chance(self.settings.recoloured_share, rng):
            image = _recolour(image, rng)
        return replace(crop, image=_relight(image, rng))

    def _make_pool(self, is_member: np.ndarray) -> Pool:
        numbers = np.flatnonzero(is_member)
        word_counts = [np.count_nonzero(~self.samples[number].words.ignored) for number in numbers.tolist()]
        # A crop round one word shows its neighbours too, so even odds for each word would overuse crowded images.
        odds = np.sqrt(np.minimum(word_counts, MAX_COUNTED_WORDS))
        hard_negatives = [anchor for anchor in self.hard_negatives if is_member[anchor.sample]]
        return Pool(numbers, odds / max(odds.sum(), 1), hard_negatives)

    def _cut(self, rng: np.random.Generator) -> Crop:
        anchor = self._choose_anchor(rng)
        sample = self.samples[anchor.sample]
        linear, shift = self._choose_transform(anchor, rng)
        image = self._warp(anchor.sample, linear, shift)
        curves = move_curves(self._curves_of(anchor.sample), lambda curve: curve @ linear.T + shift)
        return Crop(image, sample.words.quads @ linear.T + shift, sample.words.ignored, sample.path, curves)

    def _curves_of(self, index: int) -> Curves:
        """Only the curves decoder can read curved targets. For any other, a polygon is the rectangle round it."""
        if self.settings.decoder != "curves":
            return {}
        if index not in self._curves:
            polygons = enumerate(self.samples[index].words.polygons)
            fitted = {number: fit_curve(polygon) for number, polygon in polygons if len(polygon) > 4}
            self._curves[index] = {number: curve for number, curve in fitted.items() if curve is not None}
        return self._curves[index]

    def _with_rendered_text(self, crop: Crop, rng: np.random.Generator) -> Crop:
        if self.settings.rendered_lines:
            rendered = paste_part_of_line(crop.image, crop.quads, rng)
        else:
            rendered = paste_sign(crop.image, crop.quads, self._choose_angle(rng), rng)
        ignored = np.concatenate([crop.ignored, np.zeros(len(rendered), bool)])
        return replace(crop, quads=np.concatenate([crop.quads, rendered]), ignored=ignored)

    def _choose_anchor(self, rng: np.random.Generator) -> CropAnchor:
        pool = self._pools[0]
        if len(self._pools) > 1:
            pool = self._pools[rng.choice(len(self._pools), p=self._pool_odds)]
        draw = rng.random()
        if pool.hard_negatives and draw < HARD_NEGATIVE_SHARE:
            return pool.hard_negatives[int(rng.integers(len(pool.hard_negatives)))]
        if draw < WORD_SHARE and pool.odds.any():
            index = int(rng.choice(pool.samples, p=pool.odds))
            words = self.samples[index].words
            word = int(rng.choice(np.flatnonzero(~words.ignored)))
            if word in self._curves_of(index):
                centres, heights = centre_line(self._curves_of(index)[word])
                return CropAnchor(index, centres.mean().real, centres.mean().imag, heights.mean())
            return CropAnchor.at_centre_of(index, words.quads[word])
        index = int(rng.choice(pool.samples))
        return CropAnchor(index, *rng.uniform(0, self.images.size(index)))

    def _choose_transform(self, anchor: CropAnchor, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return the matrix and the shift that take a point of the image into the crop: `linear @ point + shift`."""
        zoom = self._choose_zoom(anchor, rng)
        stretch = math.exp(rng.normal(0, ASPECT_SIGMA) / 2)
        scales = np.array([zoom * stretch, zoom / stretch])
        angle = self._choose_angle(rng)
        if _chance(self.settings.turned_share, rng):
            angle += rng.integers(1, 4) * math.pi / 2
        linear = rotation_matrix(angle) * scales  # on column vectors, it turns anticlockwise

        size = self.images.size(anchor.sample)
        half_window = self.settings.input_size / 2 / scales
        margin = np.minimum(MIN_INSIDE_IMAGE * half_window, size / 2)
        offset = rng.uniform(-MAX_ANCHOR_OFFSET, MAX_ANCHOR_OFFSET, 2) * half_window
        centre = np.clip(np.array([anchor.x, anchor.y]) + offset, margin, size - margin)
        return linear, self.settings.input_size / 2 - linear @ centre

    def _choose_zoom(self, anchor: CropAnchor, rng: np.random.Generator) -> float:
        min_zoom, max_zoom = self.settings.min_zoom, self.settings.max_zoom
        if self.settings.max_word_height:
            # The middle of the range is the likeliest, as that is where detection reads most text.
            low, high = np.log([self.settings.min_word_height, self.settings.max_word_height])
            zoom = math.exp(rng.triangular(low, (low + high) / 2, high)) / (anchor.text_height or TYPICAL_HEIGHT)
            filling_zoom = MIN_FILLED_SIDE * self.settings.input_size / self.images.size(anchor.sample).min()
            return min(max(zoom, filling_zoom, min_zoom), max_zoom)
        if anchor.text_height:  # only large text is worth a distant view
            legible_zoom = min(LEGIBLE_HEIGHT / anchor.text_height, ALWAYS_ALLOWED_ZOOM, max_zoom)
            min_zoom = max(min_zoom, legible_zoom)
        return math.exp(rng.uniform(math.log(min_zoom), math.log(max_zoom)))

    def _choose_angle(self, rng: np.random.Generator) -> float:
        angle = rng.normal(0, ROTATION_SIGMA)
        if not _chance(self.settings.tilted_share, rng):
            return angle
        if rng.random() < SIDEWAYS_SHARE:
            return angle + rng.choice([-1, 1]) * math.pi / 2
        return math.radians(rng.uniform(-self.settings.max_tilt, self.settings.max_tilt))

    def _warp(self, index: int, linear: np.ndarray, shift: np.ndarray) -> np.ndarray:
        side = self.settings.input_size
        corners = (side * UNIT_SQUARE - shift) @ np.linalg.inv(linear).T
        zoom = math.sqrt(np.linalg.det(linear))
        part = self.images.read(index, corners.min(axis=0), corners.max(axis=0), zoom)
        if zoom * part.reduction.max() < MIN_SMOOTH_ZOOM:
            part = part.shrunk(corners.min(axis=0), corners.max(axis=0), zoom)
        # From here on, the transform starts from the part's own pixels.
        shift = shift + linear @ part.origin
        linear = linear * part.reduction
        # warpAffine counts from the centre of a pixel, and labels from its corner.
        matrix = np.column_stack([linear, shift + linear.sum(axis=1) / 2 - 0.5])
        return cv2.warpAffine(part.pixels, matrix, (side, side))


def _chance(share: float, rng: np.random.Generator) -> bool:
    return share > 0 and rng.random() < share


def _recolour(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Shuffle the colours and change the saturation, so that a brand's colours cannot stand in for its letters."""
    saturation = rng.uniform(0, 1.4)
    # Each new channel is a mix of one old channel and grey, which is a third of each.
    return cv2.transform(image, saturation * rng.permutation(np.eye(3)) + (1 - saturation) / 3)


def _relight(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Change the contrast, the brightness and the colour cast."""
    contrast = math.exp(rng.normal(0, 0.2))
    brightness = rng.normal(0, 15)
    cast = np.exp(rng.normal(0, 0.05, 3))
    levels, mid_grey = np.arange(256)[:, None, None], 110
    table = ((levels - mid_grey) * contrast + mid_grey + brightness) * cast
    return cv2.LUT(image, np.clip(table, 0, 255).astype(np.uint8))
