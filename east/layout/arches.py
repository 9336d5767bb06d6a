"""Reading along an arch. Its words point different ways, so each is a line, and rows would take the highest first."""

from __future__ import annotations

import numpy as np
import shapely

from east.layout.shapes import Shapes

MAX_GAP = 1.5  # text heights, from the end of one line to the start of the next
MIN_TURN, MAX_TURN = np.radians(10), np.radians(80)  # between them. Neighbours in a table or a column turn less
MIN_ASPECT = 1.5  # a shorter line's direction is unsure


def order_along_arches(lines: Shapes) -> list[int]:
    """Reorder lines that are in reading order, so that those of an arch follow one another where its first stood.

    Each line's direction must run from its own left to its own right.
    """
    following = _following_lines(lines)
    preceding = {second: first for first, second in following.items()}
    order: list[int] = []
    remaining = set(range(len(lines.centres)))
    for entry in range(len(lines.centres)):
        if entry not in remaining:
            continue
        line = entry
        while line in preceding:
            line = preceding[line]
            if line == entry:  # a full ring has no start
                break
        while line in remaining:
            remaining.remove(line)
            order.append(line)
            line = following.get(line, line)
    return order


def _following_lines(lines: Shapes) -> dict[int, int]:
    """Return, for each line that has one, the line that goes on from its end round a bend."""
    starts, ends = lines.starts, lines.ends
    reach, near_ends = MAX_GAP * lines.heights, shapely.points(ends.real, ends.imag)
    first, second = shapely.STRtree(shapely.points(starts.real, starts.imag)).query(near_ends, "dwithin", reach)
    turns = np.abs(np.angle(lines.directions[second] / lines.directions[first]))
    is_long = lines.lengths > MIN_ASPECT * lines.heights
    fits = (turns > MIN_TURN) & (turns < MAX_TURN) & is_long[first] & is_long[second]
    first, second = first[fits], second[fits]

    following: dict[int, int] = {}
    for pair in np.argsort(np.abs(starts[second] - ends[first])):
        if first[pair] not in following and second[pair] not in following.values():
            following[int(first[pair])] = int(second[pair])
    return following
