"""The ways in which a map cell can describe its word. east.geometry has the coordinates, and RBOX."""

from __future__ import annotations

from typing import Callable, NamedTuple

import numpy as np

from east.geometry import SHRINK_RATIO, decode_rbox, edge_lengths, encode_rbox, from_top_left

END_REACH = 0.6  # of the word's short side


class Encoding(NamedTuple):
    channels: tuple[str, ...]
    encode: Callable[[np.ndarray, np.ndarray], np.ndarray]  # a quad and (n, 2) pixels to (n, channels)
    decode: Callable[[np.ndarray, np.ndarray], np.ndarray] | None  # back to (n, 4, 2), if one cell is enough
    shrink_ratio: float = SHRINK_RATIO


def encode_quad(quad: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """The offsets from each pixel to the four vertices."""
    return (from_top_left(quad) - pixels[:, None]).reshape(-1, 8)


def decode_quad(offsets: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    return from_top_left(pixels[:, None] + offsets.reshape(-1, 4, 2).astype(float))


def from_head(quad: np.ndarray) -> np.ndarray:
    """Numbered so that the first edge runs along the word, from its head (the left, or the top) to its tail."""
    quad = from_top_left(quad)
    lengths = edge_lengths(quad)
    return quad if lengths[::2].sum() >= lengths[1::2].sum() else np.roll(quad, -1, axis=0)


def encode_ends(quad: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """AdvancedEAST's: whether a pixel is near one end only, whether that is the tail, and the offsets to that end.

    The head's vertices are 0 and 3, and the tail's 1 and 2.
    """
    quad = from_head(quad)
    codes, ends = np.zeros((len(pixels), 6)), (quad[[0, 3]], quad[[1, 2]])
    near = [_distance_to_line(pixels, *end) < END_REACH * edge_lengths(quad).min() for end in ends]
    for is_tail, end in enumerate(ends):
        chosen = near[is_tail] & ~near[1 - is_tail]
        codes[chosen, :2] = (1, is_tail)
        codes[chosen, 2:] = (end - pixels[chosen, None]).reshape(-1, 4)
    return codes


def _distance_to_line(points: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    x, y = end - start
    return np.abs((points - start) @ (y, -x)) / max(np.hypot(x, y), 1e-9)


ENCODINGS = {
    "RBOX": Encoding(("to the top", "to the right", "to the bottom", "to the left", "angle"), encode_rbox, decode_rbox),
    "QUAD": Encoding(tuple(f"{axis}{vertex}" for vertex in "1234" for axis in "xy"), encode_quad, decode_quad),
    "ENDS": Encoding(("is an end", "is the tail", "x1", "y1", "x2", "y2"), encode_ends, None, shrink_ratio=0.2),
}
