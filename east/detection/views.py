"""A view: one pass of the network over part of an image, at one scale and tilt."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from east.decoding.decoders import DECODERS, confidences, decode
from east.detection.network import Network
from east.geometry.boxes import Boxes
from east.geometry.curves import move_curves
from east.geometry.quads import STRIDE, UNIT_SQUARE, from_top_left, rectangle, rotation_matrix, trim_to_image
from east.io.images import image_size
from east.spec import ModelSpec

SIDE_MULTIPLE = 32  # the network halves its input five times
MAX_STRETCH = 0.03  # beyond this, automatic sizing pads a side instead. Fixed scales always stretch, as argman does
TIGHT_SIDE, MARGIN = 100, 16  # an image that is narrower than the first, at a view's scale, gets the second all round
BORDER = 8  # a box that comes within this many pixels of a view's edge may go on beyond it


class Window(NamedTuple):
    """A rectangle of an image. With a tilt, the image is first turned level, and the corners are in that frame."""

    top_left: np.ndarray
    bottom_right: np.ndarray
    tilt: float = 0

    @property
    def size(self) -> np.ndarray:
        return self.bottom_right - self.top_left


def resize_for_network(image: np.ndarray, scale: float = 1, max_stretch: float = math.inf) -> np.ndarray:
    """Scale an image, and take each side to the nearest multiple of 32 if that is within `max_stretch`."""
    exact = scale * image_size(image)
    nearest = np.maximum(np.ceil(exact / SIDE_MULTIPLE - 0.5), 1) * SIDE_MULTIPLE  # ties go down: 720 becomes 704
    size = np.where(np.abs(nearest / exact - 1) <= max_stretch, nearest, np.ceil(exact)).astype(int).tolist()
    # One bilinear step would skip pixels. Halving averages them all, in a fraction of the time that INTER_AREA takes.
    while (image_size(image) > 2.2 * np.array(size)).all():
        image = cv2.resize(image, ((image_size(image) + 1) // 2).tolist())
    return cv2.resize(image, size)


class View:
    """What the network sees in a window, or in the whole image. Quads come and go in the image's own pixels."""

    def __init__(
        self, network: Network, spec: ModelSpec, image: np.ndarray, scale: float, window: Window | None = None
    ) -> None:
        self._spec = spec
        self._image_size = image_size(image)
        self.scale = scale
        # A model that was trained to follow curves has learnt text at every angle, whichever decoder it is given now.
        self.reads_any_tilt = DECODERS[network.spec.decoder].follows_curves
        self.window = window or Window(np.zeros(2, int), self._image_size)
        self._rotation = rotation_matrix(self.window.tilt)

        if self.window.tilt:
            pixels = _cut_tilted_window(image, scale, self.window)
        else:
            (left, top), (right, bottom), _ = self.window
            max_stretch = MAX_STRETCH if spec.chooses_scales else math.inf
            pixels = resize_for_network(image[top:bottom, left:right], scale, max_stretch)
        self._exact_scales = image_size(pixels) / self.window.size  # x and y differ a little after rounding
        # In a picture this small, a word may fill the frame. The network has only seen words with room round them.
        is_tight = spec.chooses_scales and self._image_size.min() * scale < TIGHT_SIDE
        self._margin = MARGIN if is_tight else 0
        self._score, self._geometry = network(_pad_for_network(pixels, self._margin))
        found = self._decode(spec.score_threshold)
        is_whole = self.contains(found.quads)
        self.detections, self.cut_off = found.select(is_whole), found.select(~is_whole)

    def detect(self, score_threshold: float) -> Boxes:
        """Return the boxes that this view would have, whole, at another threshold."""
        found = self._decode(score_threshold)
        return found.select(self.contains(found.quads))

    def _decode(self, score_threshold: float) -> Boxes:
        """Decode the maps. No box is dropped for its confidence, which all the views judge together."""
        found = decode(self._score, self._geometry, replace(self._spec, score_threshold=score_threshold))
        if not len(found):
            return found
        found = found.moved(self._to_image_pixels)
        quads = from_top_left(found.quads) if self.window.tilt else found.quads
        # A network guesses how a word goes on past the picture's edge, but labels stop there.
        curves = move_curves(found.curves, lambda curve: curve.clip(0, self._image_size))
        return replace(found, quads=trim_to_image(quads, self._image_size), curves=curves)

    def contains(self, quads: np.ndarray) -> np.ndarray:
        """Return which of the (n, 4, 2) quads are clear of the window's edges. The image's own edges do not count."""
        low = self.window.top_left + BORDER / self.scale
        high = self.window.bottom_right - BORDER / self.scale
        if not self.window.tilt:
            low[self.window.top_left <= 0] = -np.inf
            high[self.window.bottom_right >= self._image_size] = np.inf
        level_quads = quads @ self._rotation
        return np.asarray(((low <= level_quads) & (level_quads <= high)).all(axis=(1, 2)))

    def confidences(self, boxes: Boxes) -> np.ndarray:
        """Return this view's confidence in any boxes, whichever view found them."""
        return confidences(self._score, boxes.moved(self._to_view_pixels))

    def orientations(self, quads: np.ndarray) -> np.ndarray:
        """Measure which way the score map runs round each quad. On steep text, that is surer than the angle map.

        Each result is a complex number, whose angle is four times the tilt and whose length is the strength of the
        evidence. In that form, the orientations of several words can be added up. `tilt_of` gives the tilt.
        """
        smooth = cv2.GaussianBlur(self._score, (0, 0), 1)
        gradients = cv2.Scharr(smooth, -1, 1, 0) - 1j * cv2.Scharr(smooth, -1, 0, 1)
        # A word's top and bottom have opposite gradients. Squaring doubles their angles, so that they agree.
        squared = gradients**2
        cells = self._to_view_pixels(quads) / STRIDE
        boxes = np.hstack([cells.min(axis=1), cells.max(axis=1) + 1]).clip(0).astype(int)
        sums = np.array([squared[top:bottom, left:right].sum() for left, top, right, bottom in boxes], complex)
        # Doubling the angle again makes level and upright words agree too.
        return np.abs(sums) * np.exp(2j * np.angle(sums))

    def _to_view_pixels(self, quads: np.ndarray) -> np.ndarray:
        return (quads @ self._rotation - self.window.top_left) * self._exact_scales + self._margin

    def _to_image_pixels(self, quads: np.ndarray) -> np.ndarray:
        return ((quads - self._margin) / self._exact_scales + self.window.top_left) @ self._rotation.T


def tilt_of(orientations: np.ndarray) -> np.ndarray:
    """Return the tilts, in radians within ±π/4, of results of `View.orientations` or of sums of them."""
    return np.angle(orientations) / 4


def _pad_for_network(pixels: np.ndarray, margin: int) -> np.ndarray:
    """Add a margin on every side, and then enough at the bottom and right to reach a multiple of 32."""
    right, bottom = (margin + -(image_size(pixels) + 2 * margin) % SIDE_MULTIPLE).tolist()
    if not right and not bottom:
        return pixels
    return cv2.copyMakeBorder(pixels, margin, bottom, margin, right, cv2.BORDER_CONSTANT, value=_border_colour(pixels))


def _border_colour(pixels: np.ndarray) -> list[float]:
    """Return the picture's own background, as its edges show it. Padding of another colour would look like a stroke."""
    return np.median(np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]]), axis=0).tolist()


def _cut_tilted_window(image: np.ndarray, scale: float, window: Window) -> np.ndarray:
    """Cut a window out and turn it level. It is scaled first, as a warp cannot shrink an image smoothly."""
    corners = rectangle(*window.top_left, *window.bottom_right) @ rotation_matrix(window.tilt).T
    start = np.clip(corners.min(axis=0), 0, image_size(image) - 1).astype(int)
    end = np.clip(np.ceil(corners.max(axis=0)), start + 1, image_size(image)).astype(int)
    source = resize_for_network(image[start[1] : end[1], start[0] : end[0]], scale, max_stretch=0)
    size = np.maximum(np.rint(window.size * scale), 1)
    # warpAffine counts from the centre of a pixel, and quads from its corner, so both sets of points move by a half.
    source_corners = (corners - start) * image_size(source) / (end - start) - 0.5
    target_corners = UNIT_SQUARE * size - 0.5
    warp = cv2.getAffineTransform(source_corners[:3].astype(np.float32), target_corners[:3].astype(np.float32))
    return cv2.warpAffine(source, warp, tuple(size.astype(int).tolist()), borderValue=_border_colour(source))
