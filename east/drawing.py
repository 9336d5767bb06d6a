"""Pictures of detections."""

from __future__ import annotations

import io

import cv2
import numpy as np
from PIL import Image

from east.geometry import UNIT_SQUARE, edge_lengths

BOX_COLOUR = (0, 255, 120)
CROP_MARGIN = 0.1  # of a word's height: a box may graze its first and last letters


def draw_quads(image: np.ndarray, quads: np.ndarray) -> np.ndarray:
    """A copy of an RGB image with the quads outlined. A dark edge keeps the line visible on any background."""
    picture = image.copy()
    outlines = list(np.rint(quads).astype(np.int32))
    width = max(2, max(image.shape[:2]) // 640)
    for colour, thickness in (((0, 0, 0), width + 2), (BOX_COLOUR, width)):
        cv2.polylines(picture, outlines, True, colour, thickness, cv2.LINE_AA)
    return picture


def straighten(image: np.ndarray, quad: np.ndarray) -> np.ndarray:
    """A word, cut out with a small margin and turned by at most 45° to lie square."""
    sides = edge_lengths(quad).reshape(2, 2).mean(axis=0)
    margin = CROP_MARGIN * sides.min()
    corners = UNIT_SQUARE * sides + margin
    # OpenCV warps images of under 32,768 pixels a side.
    low = np.clip(quad.min(axis=0) - 2 * margin, 0, np.array(image.shape[1::-1]) - 1).astype(int)
    high = np.maximum(quad.max(axis=0) + 2 * margin + 2, low + 1).astype(int)
    view = cv2.getPerspectiveTransform((quad - low).astype(np.float32), corners.astype(np.float32))
    width, height = np.ceil(sides + 2 * margin).astype(int).tolist()
    window = image[low[1] : high[1], low[0] : high[0]]
    return cv2.warpPerspective(window, view, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def encode(image: np.ndarray, file_format: str, longest_side: int | None = None) -> bytes:
    """The bytes of a JPEG or PNG file."""
    picture, content = Image.fromarray(image), io.BytesIO()
    if longest_side:
        picture.thumbnail((longest_side, longest_side))
    picture.save(content, file_format, quality=75 if longest_side else 90)
    return content.getvalue()
