"""Pictures of detections."""

from __future__ import annotations

import cv2
import numpy as np

BOX_COLOUR = (0, 255, 120)


def draw_quads(image: np.ndarray, quads: np.ndarray) -> np.ndarray:
    """A copy of an RGB image with the quads outlined. A dark edge keeps the line visible on any background."""
    picture = image.copy()
    outlines = list(np.rint(quads).astype(np.int32))
    width = max(2, max(image.shape[:2]) // 640)
    for colour, thickness in (((0, 0, 0), width + 2), (BOX_COLOUR, width)):
        cv2.polylines(picture, outlines, True, colour, thickness, cv2.LINE_AA)
    return picture
