"""The ways in which a cell of the geometry map can describe its word: RBOX, QUAD and AdvancedEAST's ends.

Each encoder takes a quad and the (n, 2) pixels in its core, and returns (n, channels) values.
"""

from __future__ import annotations

import math
from typing import Callable, NamedTuple

import cv2
import numpy as np
import shapely

from east.geometry.curves import arc_lengths, centre_line, tangents
from east.geometry.quads import SHRINK_RATIO, as_complex, as_points, edge_lengths, from_top_left, text_heights

END_REACH = 0.6  # how near to an end its pixels are, in text heights
HEAD_VERTICES, TAIL_VERTICES = [0, 3], [1, 2]  # of a quad that `from_head` has numbered


def encode_rbox(quad: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Return each pixel's distances to the edges of the minimum-area rectangle round the quad, and its angle."""
    degrees = cv2.minAreaRect((quad - quad[0]).astype(np.float32))[2]
    # OpenCV's angle is clockwise, and its versions agree only modulo 90°. So negate it, and wrap it into ±45°.
    angle = math.radians((45 - degrees) % 90 - 45)
    cos, sin = math.cos(angle), math.sin(angle)
    outward_normals = np.array([[-sin, -cos], [cos, -sin], [sin, cos], [-cos, sin]]).T  # top, right, bottom, left
    # Each edge passes through the vertex that lies furthest along that edge's normal.
    distances = (quad @ outward_normals).max(axis=0) - pixels @ outward_normals
    # A filled core can spill over the edge of a very thin word, where a negative distance would make the loss NaN.
    return np.column_stack([distances.clip(0), np.full(len(pixels), angle)])


def encode_curved_rbox(curve: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Return the rectangle that touches a curved word at each pixel. On a straight word, this is `encode_rbox`.

    It has the word's own height and direction there, and reaches as far each way as the word's ends are along it.
    """
    centres, heights = centre_line(curve)
    lengths = arc_lengths(centres)
    along = shapely.line_locate_point(shapely.linestrings(as_points(centres)), shapely.points(pixels))
    directions = np.interp(along, lengths, tangents(centres))
    down = ((as_complex(pixels) - np.interp(along, lengths, centres)) / directions).imag
    half_heights = np.interp(along, lengths, heights) / 2
    distances = np.column_stack([half_heights + down, lengths[-1] - along, half_heights - down, along])
    # Each quarter turn that is taken off the angle, to bring it within ±45°, makes the next edge the top.
    angles = -np.angle(directions)
    quarter_turns = np.rint(angles / (math.pi / 2)).astype(int)
    distances = np.take_along_axis(distances, (quarter_turns[:, None] + np.arange(4)) % 4, axis=1)
    return np.column_stack([distances.clip(0), angles - quarter_turns * math.pi / 2])


def decode_rbox(rboxes: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Return the (n, 4, 2) rectangles that (n, 5) RBOXes at (n, 2) pixels describe, each from its top left."""
    top, right, bottom, left, angle = rboxes.astype(float).T
    # The corners' offsets from the pixel, along the box and down it, are turned by the angle into x and y.
    along = np.array([-left, right, right, -left])
    down = np.array([-top, -top, bottom, bottom])
    cos, sin = np.cos(angle), np.sin(angle)
    return pixels[:, None] + np.array([along * cos + down * sin, down * cos - along * sin]).T


def encode_quad(quad: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Return the offsets from each pixel to the four vertices."""
    return (from_top_left(quad) - pixels[:, None]).reshape(-1, 8)


def decode_quad(offsets: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    return from_top_left(pixels[:, None] + offsets.reshape(-1, 4, 2).astype(float))


def from_head(quad: np.ndarray) -> np.ndarray:
    """Renumber a quad so that its first edge runs along the word, from the head (the left, or the top) to the tail."""
    quad = from_top_left(quad)
    lengths = edge_lengths(quad)
    if lengths[::2].sum() >= lengths[1::2].sum():
        return quad
    return np.roll(quad, -1, axis=0)


def encode_ends(quad: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Return whether each pixel is near one end only, whether that is the tail, and the offsets to its two vertices."""
    quad = from_head(quad)
    head, tail = quad[HEAD_VERTICES], quad[TAIL_VERTICES]
    reach = END_REACH * text_heights(quad)
    near_head = _distance_to_line(pixels, *head) < reach
    near_tail = _distance_to_line(pixels, *tail) < reach
    codes = np.zeros((len(pixels), 6))
    for end, chosen, is_tail in ((head, near_head & ~near_tail, 0), (tail, near_tail & ~near_head, 1)):
        codes[chosen, :2] = (1, is_tail)
        codes[chosen, 2:] = (end - pixels[chosen, None]).reshape(-1, 4)
    return codes


def _distance_to_line(points: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    x, y = end - start
    normal = (y, -x)
    return np.abs((points - start) @ normal) / max(np.hypot(x, y), 1e-9)


class Encoding(NamedTuple):
    channels: tuple[str, ...]  # what each one means, for plots
    encode: Callable[[np.ndarray, np.ndarray], np.ndarray]
    decode: Callable[[np.ndarray, np.ndarray], np.ndarray] | None  # None if one cell cannot give a whole box
    shrink_ratio: float = SHRINK_RATIO


ENCODINGS = {
    "RBOX": Encoding(("to the top", "to the right", "to the bottom", "to the left", "angle"), encode_rbox, decode_rbox),
    "QUAD": Encoding(("x1", "y1", "x2", "y2", "x3", "y3", "x4", "y4"), encode_quad, decode_quad),
    "ENDS": Encoding(("is an end", "is the tail", "x1", "y1", "x2", "y2"), encode_ends, None, shrink_ratio=0.2),
}
