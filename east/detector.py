"""Image in, boxes out: resize, run a network, decode."""

from __future__ import annotations

import math
import os
from pathlib import Path

import cv2
import numpy as np

from east.decoding import Detections, decode
from east.errors import InputError
from east.geometry import edge_lengths
from east.images import read_image
from east.network import Network, OnnxNetwork

SIDE_MULTIPLE = 32
MIN_BOX_SIDE = 5


class Detector:
    """Finds words in pictures.

    `model` is the name of a shipped model, the path of an ONNX file from export.py, or a `Network`.

    >>> words = Detector()("demo_images/shop_fronts.jpg")
    >>> words.quads.shape[1:], bool(words.scores.max() <= 1)
    ((4, 2), True)
    """

    def __init__(self, model: str | os.PathLike | Network = "accurate") -> None:
        self.network = model if isinstance(model, Network) else OnnxNetwork(model)

    def __call__(self, image: str | os.PathLike | np.ndarray) -> Detections:
        """Detect in an image file, or in a (height, width, 3) uint8 RGB array."""
        pixels = image if isinstance(image, np.ndarray) else read_image(Path(image))
        if pixels.dtype != np.uint8 or pixels.shape[2:] != (3,) or not pixels.size:
            raise InputError(f"expected a (height, width, 3) uint8 RGB array, not {pixels.shape} {pixels.dtype}")
        resized = resize_for_network(pixels, self.network.spec.max_side)
        score, geometry = self.network(resized)
        found = decode(score, geometry, self.network.spec)
        quads = found.quads * (pixels.shape[1] / resized.shape[1], pixels.shape[0] / resized.shape[0])
        large_enough = edge_lengths(quads).min(axis=1) >= MIN_BOX_SIDE
        return Detections(quads[large_enough], found.scores[large_enough])


def resize_for_network(image: np.ndarray, max_side: int) -> np.ndarray:
    """Shrink to `max_side` if larger, and take each side to the nearest multiple of 32. Ties go down: 720 to 704."""
    scale = min(1, max_side / max(image.shape[:2]))
    height, width = (max(1, math.ceil(side * scale / SIDE_MULTIPLE - 0.5)) * SIDE_MULTIPLE for side in image.shape[:2])
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
