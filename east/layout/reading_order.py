"""Putting lines in reading order, by a recursive XY-cut.

The picture is turned level, and split from top to bottom into sections, each as long as some upright gutter runs
through it. Where a gutter parts two columns of prose, or two separate signs, each side is read by itself. Anything
else, such as a table or a receipt, is read row by row.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from east.geometry.quads import as_complex, as_points, edge_lengths, starting_at
from east.layout.arches import order_along_arches
from east.layout.columns import LevelLines, find_gutters, split_into_columns
from east.layout.lines import group_into_lines, line_shapes
from east.layout.shapes import Shapes

# Distances are in text heights.
ROW_TOLERANCE = 0.5  # between the centres of a row's lines
HEADER_GAP = 2.2  # between the centres of a running head or foot and of the nearest row
MIN_PAGE_ROWS = 8  # a shorter section has no running head
TILT_TRIALS = np.radians(np.arange(-3, 3.1, 0.2))


class Layout(NamedTuple):
    lines: list[list[int]]  # in reading order, each as the indices of its words
    quads: np.ndarray  # of those lines, each from its own top left
    directions: np.ndarray  # from each line's own left to its own right. A column of upright letters runs across that

    def renumbered(self) -> Layout:
        """Return the layout of the same words, once they are sorted into reading order."""
        ends = np.cumsum([len(line) for line in self.lines]).tolist()
        return self._replace(lines=[list(range(end - len(line), end)) for line, end in zip(self.lines, ends)])

    def reordered(self, order: list[int]) -> Layout:
        return Layout([self.lines[index] for index in order], self.quads[order], self.directions[order])


def find_layout(quads: np.ndarray, directions: np.ndarray | None = None) -> Layout:
    """Group (n, 4, 2) word boxes into lines, and put those in reading order.

    `directions` run from each word's own left to its own right. Without them, text is taken to run rightward, or
    downward if it is vertical.
    """
    if not len(quads):
        return Layout([], quads, np.empty(0, complex))
    lengths = edge_lengths(quads).max(axis=1)
    turn = 1
    if directions is not None:  # the picture is turned by quarters until most of its text is the right way up
        turn = 1j ** round(np.angle((directions * lengths).sum()) / (np.pi / 2))
    words = Shapes.of(as_points(as_complex(quads) / turn))
    lines = group_into_lines(words)
    shapes = line_shapes(words, lines)
    order = _reading_order(_level(shapes, _page_direction(shapes, words)))
    lines, shapes = [lines[index] for index in order], shapes.take(np.array(order))

    line_quads, runs = as_points(as_complex(shapes.quads()) * turn), shapes.directions * turn
    layout = Layout(lines, line_quads, runs)
    if directions is not None:
        layout = _the_right_way_up(layout, directions * lengths)
    return layout.reordered(order_along_arches(Shapes.along_first_edges(layout.quads)))


def _the_right_way_up(layout: Layout, word_votes: np.ndarray) -> Layout:
    """Turn each line by quarters, to agree with the sum of its words' votes."""
    lines, line_quads, runs = layout
    starts = np.cumsum([0] + [len(line) for line in lines[:-1]])
    votes = np.add.reduceat(word_votes[np.concatenate(lines)], starts)
    quarter_turns = np.rint(np.angle(votes / runs) / (np.pi / 2)).astype(int) % 4
    lines = [line[::-1] if turns == 2 else line for line, turns in zip(lines, quarter_turns)]
    return Layout(lines, starting_at(line_quads, quarter_turns), runs * 1j**quarter_turns)


def _page_direction(lines: Shapes, words: Shapes) -> complex:
    """Return the direction of the rows. A table's rows only line up if it is right to within a degree."""
    # Doubling the angles makes the two directions of an axis agree. Long lines have the surest directions.
    rough = np.angle((lines.directions**2 * lines.lengths**2).sum()) / 2
    step = max(np.median(words.heights) / 2, 1e-3)

    def sharpness(angle: float) -> float:
        """The more that the words gather into rows at this angle, the more of them have others at their own level."""
        levels = np.sort((words.centres / np.exp(1j * angle)).imag)
        return (np.searchsorted(levels, levels + step / 2) - np.arange(len(levels))).sum()

    nearest_first = sorted(rough + TILT_TRIALS, key=lambda angle: abs(angle - rough))
    return np.exp(1j * max(nearest_first, key=sharpness))


def _level(lines: Shapes, direction: complex) -> LevelLines:
    centres, half_widths = lines.centres / direction, lines.extents(direction) / 2
    return LevelLines(centres.real - half_widths, centres.real + half_widths, centres.imag, lines.heights)


def _reading_order(lines: LevelLines) -> list[int]:
    order: list[int] = []
    regions = [np.arange(len(lines.left))]  # a stack, with the next to be read on top
    while regions:
        region = regions.pop()
        if len(region) == 1:
            order.append(int(region[0]))
            continue
        rows = _rows(lines, region)
        parts = _sections(lines, rows)
        if len(parts) == 1:
            parts = _columns(lines, rows)
        if len(parts) == 1:
            order += np.concatenate(rows).tolist()
        else:
            regions += reversed(parts)
    return order


def _rows(lines: LevelLines, region: np.ndarray) -> list[np.ndarray]:
    """Group the lines that lie side by side. Rows run from the top, and their lines from the left."""
    region = region[np.argsort(lines.middle[region], kind="stable")]
    middles, heights = lines.middle[region].tolist(), lines.height[region].tolist()
    starts = [0]
    for index, (middle, height) in enumerate(zip(middles, heights)):
        if middle - middles[starts[-1]] > ROW_TOLERANCE * max(height, heights[starts[-1]]):
            starts.append(index)
    return [row[np.argsort(lines.left[row], kind="stable")] for row in np.split(region, starts[1:])]


def _sections(lines: LevelLines, rows: list[np.ndarray]) -> list[np.ndarray]:
    """Join neighbouring rows for as long as a gutter runs through them all."""
    sections: list[np.ndarray] = []
    is_parted: list[bool] = []  # whether each section has a gutter
    for row in rows:
        if sections and is_parted[-1] and find_gutters(lines, np.concatenate([sections[-1], row])).size:
            sections[-1] = np.concatenate([sections[-1], row])
            continue
        section = row
        has_gutter = len(row) > 1 and bool(find_gutters(lines, row).size)
        # Single lines above may be the top of one column, beside a picture in the other.
        while sections and not is_parted[-1] and find_gutters(lines, np.concatenate([sections[-1], section])).size:
            section, has_gutter = np.concatenate([sections.pop(), section]), True
            is_parted.pop()
        sections.append(section)
        is_parted.append(has_gutter)
    return sections


def _columns(lines: LevelLines, rows: list[np.ndarray]) -> list[np.ndarray]:
    """Split a section into its columns. A running head or foot, which belongs to none of them, comes off first."""
    columns = split_into_columns(lines, rows)
    if len(columns) > 1 and len(rows) >= MIN_PAGE_ROWS:
        for cut in (1, len(rows) - 1):
            above, below = rows[cut - 1][0], rows[cut][0]
            if lines.middle[below] - lines.middle[above] > HEADER_GAP * lines.height[[above, below]].max():
                return [np.concatenate(rows[:cut]), np.concatenate(rows[cut:])]
    return columns
