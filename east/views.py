"""One pass of a network over part of an image, at one scale."""

from __future__ import annotations

import math
from dataclasses import replace

import cv2
import numpy as np

from east.decoding import Detections, confidences, decode
from east.geometry import trim
from east.network import Network
from east.spec import AUTOMATIC, ModelSpec

SIDE_MULTIPLE = 32
MAX_STRETCH = 0.03  # beyond which automatic sizing pads a side instead. Fixed scales always stretch, as argman does
BORDER = 8  # pixels of a view's edge: a box that reaches into them may go on beyond it


def resize_for_network(image: np.ndarray, scale: float = 1, max_stretch: float = math.inf) -> np.ndarray:
    """Scale, and take each side to the nearest multiple of 32 if that is within `max_stretch`. Ties go down."""
    exact = scale * np.array(image.shape[1::-1])
    nearest = np.maximum(np.ceil(exact / SIDE_MULTIPLE - 0.5), 1) * SIDE_MULTIPLE
    size = np.where(np.abs(nearest / exact - 1) <= max_stretch, nearest, np.ceil(exact)).astype(int).tolist()
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)


class View:
    """What a network sees in `window` (left, top, right, bottom), or in all of `image`. Quads are in image pixels."""

    def __init__(
        self, network: Network, spec: ModelSpec, image: np.ndarray, scale: float, window: np.ndarray | None = None
    ) -> None:
        extent = np.array(image.shape[1::-1])
        low, high = (0 * extent, extent) if window is None else (window[:2], window[2:])
        max_stretch = MAX_STRETCH if spec.scales == AUTOMATIC else math.inf
        pixels = resize_for_network(image[low[1] : high[1], low[0] : high[0]], scale, max_stretch)
        self.scale = scale
        self._spec = replace(spec, min_confidence=0)  # that is for all the views together to judge
        self._extent, self._origin, self._stretch = extent, low, pixels.shape[1::-1] / (high - low)
        self._low = np.where(low > 0, low + BORDER / scale, -np.inf)
        self._high = np.where(high < extent, high - BORDER / scale, np.inf)
        below, beside = np.negative(pixels.shape[:2]) % SIDE_MULTIPLE
        self._score, self._geometry = network(np.pad(pixels, ((0, below), (0, beside), (0, 0))))
        self.found = self.detect(self._spec.score_threshold)

    def detect(self, score_threshold: float) -> Detections:
        found = decode(self._score, self._geometry, replace(self._spec, score_threshold=score_threshold))
        quads = found.quads / self._stretch + self._origin
        # A network guesses how a word goes on past the picture's edge, and labels stop there.
        quads = trim(quads[self.shows(quads)], self._extent)
        return Detections(quads, self.confidences(quads))

    def shows(self, quads: np.ndarray) -> np.ndarray:
        """Which of the (n, 4, 2) quads the window does not cut."""
        return np.asarray(((self._low <= quads) & (quads <= self._high)).all(axis=(1, 2)))

    def confidences(self, quads: np.ndarray) -> np.ndarray:
        return confidences(self._score, (quads - self._origin) * self._stretch)
