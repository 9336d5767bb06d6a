"""One pass of a network over part of an image, at one scale."""

from __future__ import annotations

import math
from dataclasses import replace

import cv2
import numpy as np

from east.decoding import DECODERS, Detections, confidences
from east.geometry import STRIDE, UNIT_SQUARE, from_top_left, levelling, rectangle, trim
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
    """What a network sees in `window` (left, top, right, bottom), or in all of `image`. Quads are in image pixels.

    With a `tilt`, the image is levelled first, and the window is in those coordinates.
    """

    def __init__(
        self,
        network: Network,
        spec: ModelSpec,
        image: np.ndarray,
        scale: float,
        window: np.ndarray | None = None,
        tilt: float = 0,
    ) -> None:
        extent = np.array(image.shape[1::-1])
        low, high = (0 * extent, extent) if window is None else (window[:2], window[2:])
        if tilt:
            pixels = _levelled(image, scale, low, high, tilt)
        else:
            max_stretch = MAX_STRETCH if spec.scales == AUTOMATIC else math.inf
            pixels = resize_for_network(image[low[1] : high[1], low[0] : high[0]], scale, max_stretch)
        self.scale, self.tilt = scale, tilt
        self._spec, self._extent, self._turn = spec, extent, levelling(tilt)
        self._origin, self._stretch = low, pixels.shape[1::-1] / (high - low)
        self._low = np.where((low > 0) | bool(tilt), low + BORDER / scale, -np.inf)
        self._high = np.where((high < extent) | bool(tilt), high - BORDER / scale, np.inf)
        below, beside = np.negative(pixels.shape[:2]) % SIDE_MULTIPLE
        self._score, self._geometry = network(np.pad(pixels, ((0, below), (0, beside), (0, 0))))
        self.found = self.detect(spec.score_threshold)

    def detect(self, score_threshold: float) -> Detections:
        """Unranked, and whatever their confidence: that is for all the views together to judge."""
        spec = replace(self._spec, score_threshold=score_threshold)
        quads = DECODERS[spec.decoder].find(self._score, self._geometry, spec)
        if not len(quads):
            return Detections(quads, np.empty(0))
        quads = (quads / self._stretch + self._origin) @ self._turn.T
        # A network guesses how a word goes on past the picture's edge, and labels stop there.
        quads = trim(from_top_left(quads) if self.tilt else quads, self._extent)
        quads = quads[self.shows(quads)]
        return Detections(quads, self.confidences(quads))

    def shows(self, quads: np.ndarray) -> np.ndarray:
        """Which of the (n, 4, 2) quads the window does not cut."""
        level = quads @ self._turn
        return np.asarray(((self._low <= level) & (level <= self._high)).all(axis=(1, 2)))

    def confidences(self, quads: np.ndarray) -> np.ndarray:
        return confidences(self._score, (quads @ self._turn - self._origin) * self._stretch)

    def grain(self, quads: np.ndarray) -> np.ndarray:
        """The way that the score map runs round each quad: a complex number whose angle is four times the tilt.

        On steep text, this is surer than the network's own angle.
        """
        smooth = cv2.GaussianBlur(self._score, (0, 0), 1)
        doubled = (cv2.Scharr(smooth, -1, 1, 0) - 1j * cv2.Scharr(smooth, -1, 0, 1)) ** 2
        cells = (quads @ self._turn - self._origin) * self._stretch / STRIDE
        spans = np.hstack([cells.min(axis=1), cells.max(axis=1) + 1]).clip(0).astype(int)
        sums = np.array([doubled[top:bottom, left:right].sum() for left, top, right, bottom in spans], complex)
        return np.abs(sums) * np.exp(2j * np.angle(sums))


def _levelled(image: np.ndarray, scale: float, low: np.ndarray, high: np.ndarray, tilt: float) -> np.ndarray:
    """A window of the levelled image. It is scaled before it is turned, as a warp cannot shrink smoothly."""
    turn, extent = levelling(tilt), np.array(image.shape[1::-1])
    corners = rectangle(*low, *high) @ turn.T
    start = np.clip(corners.min(axis=0), 0, extent - 1).astype(int)
    end = np.clip(np.ceil(corners.max(axis=0)), start + 1, extent).astype(int)
    source = resize_for_network(image[start[1] : end[1], start[0] : end[0]], scale, max_stretch=0)
    size = np.maximum(np.rint((high - low) * scale), 1)
    # warpAffine counts from the centre of a pixel, and quads from its corner.
    seen = (corners - start) * source.shape[1::-1] / (end - start) - 0.5
    warp = cv2.getAffineTransform(seen[:3].astype(np.float32), (UNIT_SQUARE[:3] * size - 0.5).astype(np.float32))
    return cv2.warpAffine(source, warp, tuple(size.astype(int).tolist()))
