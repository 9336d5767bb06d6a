"""Joining the pieces of a line of text, which a gap or a faint stretch has broken."""

from __future__ import annotations

import numpy as np
import shapely

from east.geometry import edge_lengths, from_top_left, hulls

MAX_GAP = 2  # between two pieces, in heights
MAX_OFFSET = 0.5  # of the shorter piece from the longer one's centre line, in heights
MAX_HEIGHT_RATIO = 1.5
LEAST_ASPECT = 2  # a squatter box has no clear direction


def join_pieces(quads: np.ndarray) -> np.ndarray:
    """Join boxes of one height that lie end to end, or overlap, along one straight line. The longest go first."""
    quads = _lengthwise(quads)
    sides = edge_lengths(quads)
    outlines = hulls(quads)
    tree = shapely.STRtree(outlines)
    is_free, lines = np.ones(len(quads), bool), []
    for first in np.argsort(-sides[:, 0], kind="stable"):
        if not is_free[first]:
            continue
        is_free[first], line, members = False, quads[first], [first]
        while members and sides[first, 0] >= LEAST_ASPECT * sides[first, 1]:
            reach = outlines[members.pop(0)].buffer(MAX_GAP * sides[first, 1])
            for near in np.sort(tree.query(reach, "intersects")):
                joined = _joined(line, quads[near]) if is_free[near] else None
                if joined is not None:
                    is_free[near], line = False, joined
                    members.append(near)
        lines.append(line)
    return from_top_left(np.array(lines).reshape(-1, 4, 2))


def _lengthwise(quads: np.ndarray) -> np.ndarray:
    """Numbered so that the first edge is a long one."""
    sides = edge_lengths(quads)
    is_across = sides[:, ::2].sum(axis=1) < sides[:, 1::2].sum(axis=1)
    return np.where(is_across[:, None, None], np.roll(quads, -1, axis=1), quads)


def _joined(line: np.ndarray, piece: np.ndarray) -> np.ndarray | None:
    """The line, with either end replaced by the piece's if that lies further out. None if the piece is not of it."""
    along = line[1] + line[2] - line[0] - line[3]
    along = along / max(np.hypot(*along), 1e-9)
    across = np.array([-along[1], along[0]])
    if (piece[1] - piece[0]) @ along < 0:
        piece = np.roll(piece, 2, axis=0)
    height, piece_height = (((quad[2] + quad[3] - quad[0] - quad[1]) @ across) / 2 for quad in (line, piece))
    offsets = ((piece[[0, 1]] + piece[[3, 2]]) / 2 - line.mean(axis=0)) @ across
    is_as_high = height / MAX_HEIGHT_RATIO < piece_height < height * MAX_HEIGHT_RATIO
    if not is_as_high or np.abs(offsets).max() > MAX_OFFSET * height:
        return None
    joined = line.copy()
    for end, outward in (([0, 3], -along), ([1, 2], along)):
        if (piece[end] - line[end]).sum(axis=0) @ outward > 0:
            joined[end] = piece[end]
    return joined
