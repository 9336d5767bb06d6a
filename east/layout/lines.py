"""Grouping words into lines: link each word to the next one along its text, unless a column begins between them."""

from __future__ import annotations

from typing import NamedTuple, Sequence

import numpy as np
import shapely

from east.geometry.quads import as_complex
from east.layout.shapes import Shapes, forward

# Distances are in text heights.
MAX_GAP = 1.5  # between two words of a line
MAX_GAP_IN_PARAGRAPH = 4  # which bridges a short word or a formula that was not found
LINE_SPACING = 1.2
MAX_OFFSET = 0.5  # between their centres, across the text
MAX_HEIGHT_RATIO = 2.2  # which allows for `a` beside `Jump`
MAX_TURN = np.radians(20)  # between two words that are both long enough to have a sure direction
SURE_ASPECT = 2

MIN_GUTTER = 0.5  # a narrower gap is always a space
MAX_MISALIGNMENT = 0.3  # of the starts of a column's lines
COLUMN_REACH = 4.5  # how far up and down a column's edge is followed
MIN_ALIGNED_STARTS = 3  # other lines within that reach. Wide spaces in justified text seldom line up so often


class Links(NamedTuple):
    """Pairs of words that may follow one another in a line."""

    first: np.ndarray
    second: np.ndarray
    gaps: np.ndarray  # in text heights

    def take(self, chosen: np.ndarray) -> Links:
        return Links(*(values[chosen] for values in self))


def group_into_lines(words: Shapes) -> list[list[int]]:
    """Return each line as the indices of its words, from its start. Every word is in exactly one."""
    links = _possible_links(words)
    begins_column = _begin_columns(words, links)
    # A wide link is only wanted between the end of one run of words and the start of another.
    is_kept = links.gaps < MAX_GAP
    is_wide = ~np.isin(links.first, links.first[is_kept]) & ~np.isin(links.second, links.second[is_kept])
    is_kept[is_wide] = _bridge_paragraphs(words, links.take(is_wide))
    links = links.take(is_kept)

    next_word: dict[int, int] = {}
    followers: set[int] = set()
    order = np.argsort(links.gaps, kind="stable")
    for first, second in zip(links.first[order].tolist(), links.second[order].tolist()):
        if first not in next_word and second not in followers and not begins_column[second]:
            next_word[first] = second
            followers.add(second)

    lines = []
    remaining = set(range(len(words.centres)))
    # The followers are tried as starts last, in case overlapping boxes have linked up in a ring.
    for word in sorted(remaining, key=lambda word: word in followers):
        line = []
        while word in remaining:
            remaining.remove(word)
            line.append(word)
            word = next_word.get(word, word)
        if line:
            lines.append(line)
    return lines


def line_shapes(words: Shapes, lines: Sequence[Sequence[int]]) -> Shapes:
    """Return the smallest rectangle round each line that runs the way the line does."""
    members, counts = np.concatenate(lines), np.array([len(line) for line in lines])
    starts = np.cumsum(counts) - counts
    corners = as_complex(words.take(members).quads())
    means = np.add.reduceat(corners.mean(axis=1), starts) / counts
    corners -= np.repeat(means, counts)[:, None]
    # Squaring doubles each corner's angle, so a line's two ends agree. Half the sum's angle is the line's main axis.
    main_axes = forward(np.angle(np.add.reduceat((corners**2).sum(axis=1), starts)) / 2)
    directions = np.where(counts > 1, main_axes, words.directions[members[starts]])

    level = corners / np.repeat(directions, counts)[:, None]
    left, top = (np.minimum.reduceat(values.min(axis=1), starts) for values in (level.real, level.imag))
    right, bottom = (np.maximum.reduceat(values.max(axis=1), starts) for values in (level.real, level.imag))
    centres = means + directions * ((left + right) + 1j * (top + bottom)) / 2
    return Shapes(centres, directions, right - left, bottom - top)


def _possible_links(words: Shapes) -> Links:
    # Looking from both words of a pair lets the longer one reach the other, whose own direction may be wrong.
    reach = words._replace(lengths=words.lengths + 2 * MAX_GAP_IN_PARAGRAPH * words.heights)
    longer, shorter = shapely.STRtree(words.polygons()).query(reach.polygons())
    is_wanted = (words.lengths[longer] >= words.lengths[shorter]) & (longer != shorter)
    longer, shorter = longer[is_wanted], shorter[is_wanted]
    guide, other = words.take(longer), words.take(shorter)

    steps = (other.centres - guide.centres) / guide.directions
    other_heights = other.extents(1j * guide.directions)
    heights = np.maximum(np.maximum(guide.heights, other_heights), 1e-9)
    gaps = (np.abs(steps.real) - (guide.lengths + other.extents(guide.directions)) / 2) / heights
    turns = np.abs((other.directions / guide.directions).imag)
    is_sure = (other.lengths > SURE_ASPECT * other.heights) & (other.lengths > 1.5 * guide.heights)
    fits = (gaps < MAX_GAP_IN_PARAGRAPH) & (np.abs(steps.imag) < MAX_OFFSET * heights)
    fits &= MAX_HEIGHT_RATIO * np.minimum(guide.heights, other_heights) > heights
    fits &= ~is_sure | (turns < np.sin(MAX_TURN))
    is_ahead = steps.real > 0
    links = Links(np.where(is_ahead, longer, shorter), np.where(is_ahead, shorter, longer), gaps)
    return links.take(fits)


def _bridge_paragraphs(words: Shapes, links: Links) -> np.ndarray:
    """Return which links have text both above and below their gap, as a gutter does not."""
    first, second = words.take(links.first), words.take(links.second)
    middles = (first.ends + second.starts) / 2
    line_step = 1j * first.directions * LINE_SPACING * np.maximum(first.heights, second.heights)
    # The words are lengthened, to close the spaces between them.
    text = shapely.STRtree(words._replace(lengths=words.lengths + MIN_GUTTER * words.heights).polygons())
    sides_with_text = np.zeros(len(middles), int)
    for points in (middles - line_step, middles + line_step):
        covered, _ = text.query(shapely.points(points.real, points.imag), "intersects")
        sides_with_text[covered] += 1
    return sides_with_text == 2


def _begin_columns(words: Shapes, links: Links) -> np.ndarray:
    """Return which words stand at the left edge of a column: after a wide gap, and in line with others that do."""
    gap_before = np.full(len(words.centres), np.inf)
    np.minimum.at(gap_before, links.second, links.gaps)
    candidates = np.flatnonzero(gap_before > MIN_GUTTER)
    shapes = words.take(candidates)
    starts = shapes.starts
    # The strip is wide enough to allow for a small error in the word's direction.
    strips = Shapes(starts, shapes.directions, 2 * MAX_MISALIGNMENT * shapes.heights, 2 * COLUMN_REACH * shapes.heights)
    points = shapely.points(starts.real, starts.imag)
    strip_of_each_hit, _ = shapely.STRtree(points).query(strips.polygons(), "intersects")
    begins_column = np.zeros(len(gap_before), bool)
    begins_column[candidates] = np.bincount(strip_of_each_hit, minlength=len(candidates)) > MIN_ALIGNED_STARTS
    return begins_column
