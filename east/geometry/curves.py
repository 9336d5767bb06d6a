"""Curved words.

A curve is an outline of 2 * CURVE_POINTS vertices, clockwise on screen. The first half runs along the word's top, and
the second half back along its bottom, so each vertex has a partner on the other side of the word.
"""

from __future__ import annotations

from typing import Callable, Mapping

import numpy as np
import shapely

from east.geometry.quads import SHRINK_RATIO, as_complex, as_points, text_heights, to_polygons

CURVE_POINTS = 16
MIN_BEND = 0.15  # text heights. A word whose centre line stays nearer to its chord is straight
MIN_LENGTH = 1.5  # text heights. A shorter polygon has no sure ends
MIN_FIT = 0.8  # the IoU of a labelled polygon with the curve that stands for it

Curves = Mapping[int, np.ndarray]  # the outlines of those words that are not quads, each by its word's number


def move_curves(curves: Curves, move: Callable[[np.ndarray], np.ndarray]) -> Curves:
    return {number: move(curve) for number, curve in curves.items()}


def select_curves(curves: Curves, numbers: np.ndarray) -> Curves:
    """Return the curves of the words with these numbers, which are then numbered from 0."""
    if not curves:
        return {}
    return {new: curves[old] for new, old in enumerate(numbers.tolist()) if old in curves}


def long_edges(curve: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the top and the bottom edge as complex points, x + iy, both from the word's start."""
    top, bottom = np.split(as_complex(curve), 2)
    return top, bottom[::-1]


def pieces(curve: np.ndarray) -> np.ndarray:
    """Cut a curve into the quads between each pair of partners and the next."""
    top, bottom = long_edges(curve)
    return as_points(np.column_stack([top[:-1], top[1:], bottom[1:], bottom[:-1]]))


def middle_third(curve: np.ndarray) -> np.ndarray:
    """Return the quad that stands for the middle of a curve, which is nearly straight."""
    start, end = CURVE_POINTS // 3, CURVE_POINTS - 1 - CURVE_POINTS // 3
    return curve[[start, end, -1 - end, -1 - start]]


def curve_starting_along(curve: np.ndarray, direction: complex) -> np.ndarray:
    """Make the other long edge the top, if the present top runs against a direction, x + iy."""
    start, end = as_complex(middle_third(curve)[:2])
    return curve if ((end - start) / direction).real >= 0 else np.roll(curve, CURVE_POINTS, axis=0)


def curve_between(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return as_points(np.concatenate([top, bottom[::-1]]))


def curve_along(centres: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Return the curve round a centre line of complex points."""
    half_down = 1j * tangents(centres) * heights / 2
    return curve_between(centres - half_down, centres + half_down)


def centre_line(curve: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the complex points midway between the top and the bottom, and the word's height at each."""
    top, bottom = long_edges(curve)
    centres = (top + bottom) / 2
    # An italic word's partners lie aslant, so the height is taken at right angles to the line.
    return centres, np.abs(((bottom - top) / tangents(centres)).imag)


def word_heights(quads: np.ndarray, curves: Curves) -> np.ndarray:
    """Return the height of each word's text. A curved word's is far less than its quad's."""
    heights = text_heights(quads)
    for number, curve in curves.items():
        heights[number] = centre_line(curve)[1].mean()
    return heights


def tangents(line: np.ndarray) -> np.ndarray:
    """Return the direction of a line at each of its complex points."""
    return np.exp(1j * np.angle(np.gradient(line, edge_order=2)))


def arc_lengths(line: np.ndarray) -> np.ndarray:
    """Return the distance along a line from its start to each of its complex points."""
    return np.append(0, np.abs(np.diff(line)).cumsum())


def resample(line: np.ndarray, count: int = CURVE_POINTS) -> np.ndarray:
    """Return complex points at even steps along a line."""
    lengths = arc_lengths(line)
    return np.interp(np.linspace(0, lengths[-1], count), lengths, line)


def bend(curve: np.ndarray) -> float:
    """Return how far the centre line strays from the chord between its ends, in text heights."""
    centres, heights = centre_line(curve)
    chord = np.exp(1j * np.angle(centres[-1] - centres[0]))
    return float(np.abs(((centres - centres[0]) / chord).imag).max() / max(np.median(heights), 1e-9))


def shrink_curve(curve: np.ndarray, ratio: float = SHRINK_RATIO) -> np.ndarray:
    """Shrink a curve to its core, as a quad is: by `ratio` of its height on every side."""
    centres, heights = centre_line(curve)
    lengths = arc_lengths(centres)
    start, end = ratio * np.minimum(heights[[0, -1]], lengths[-1])
    places = np.linspace(start, lengths[-1] - end, len(centres))
    return curve_along(np.interp(places, lengths, centres), (1 - 2 * ratio) * np.interp(places, lengths, heights))


def fit_curve(polygon: np.ndarray) -> np.ndarray | None:
    """Return the curve that a labelled polygon follows, or None if it is straight, or is not shaped like a word.

    The polygon may start at any vertex, and run either way round.
    """
    points = as_complex(polygon)
    points = points[points != np.roll(points, 1)]
    if len(points) < 5:
        return None
    if (points.conj() * np.roll(points, -1)).imag.sum() < 0:  # the shoelace formula, whose sign is the direction
        points = points[::-1]
    head, tail = _find_ends(points)
    points = np.roll(points, -head - 1)
    curve = curve_between(resample(points[: tail - head]), resample(points[tail - head :][::-1]))

    centres, heights = centre_line(curve)
    if arc_lengths(centres)[-1] < MIN_LENGTH * heights.max() or bend(curve) < MIN_BEND:
        return None
    labelled, fitted = to_polygons([polygon, curve_along(centres, heights)])
    fits = labelled.intersection(fitted).area > MIN_FIT * shapely.union(labelled, fitted).area
    return curve if fits else None


def _find_ends(points: np.ndarray) -> tuple[int, int]:
    """Return the numbers of a clockwise outline's two end edges. Those are short, and it turns right round at each."""
    edges = np.roll(points, -1) - points
    turns = np.angle(edges / np.roll(edges, 1))  # at the start of each edge
    likeness = -np.abs(turns + np.roll(turns, -1) - np.pi) - 2 * np.pi * np.abs(edges) / np.abs(edges).sum()
    firsts, seconds = np.triu_indices(len(points), 2)
    is_apart = seconds - firsts < len(points) - 1  # the last edge is next to the first
    best = np.where(is_apart, likeness[firsts] + likeness[seconds], -np.inf).argmax()
    return int(firsts[best]), int(seconds[best])
