"""Labelled words: one as a file gives it, and all those of an image."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import compress
from typing import Callable, NamedTuple, Sequence

import numpy as np

from east.errors import Problem
from east.geometry.quads import Outlines, clockwise, is_self_intersecting, min_area_rectangle

DONT_CARE = "###"
MAX_COORDINATE = 1e6


class Word(NamedTuple):
    outline: np.ndarray  # (n, 2) vertices as written, in any order. Most have four
    text: str
    dont_care: bool = False  # the format's own mark. The text ### is a mark in every format

    @property
    def is_ignored(self) -> bool:
        # Spreadsheets put quotes round the mark, and pad its row with commas. A field before it, as in
        # `Tifinagh,###`, is a script that we do not know, and not part of a word.
        last_field = self.text.strip('", ').rpartition(",")[2]
        has_no_area = len(self.outline) < 3  # such as a tool's point or line, which no box could match
        return self.dont_care or has_no_area or last_field.strip('" ') == DONT_CARE


@dataclass(frozen=True)
class Words:
    """The labelled words of one image."""

    quads: np.ndarray  # (n, 4, 2), clockwise. A polygon's quad is the minimum-area rectangle round it
    ignored: np.ndarray  # (n,) True for don't-care
    texts: tuple[str, ...]
    places: tuple[str, ...] = ()  # file:line
    polygons: tuple[np.ndarray, ...] = ()  # each word's whole outline, if any is not a quad

    @classmethod
    def collect(cls, words: Sequence[tuple[str, Word]], problems: list[Problem]) -> Words:
        """Gather words, each with its place in its file. Quads that had to be put right are added to `problems`."""
        quads = [_quad_of(word.outline, place, problems) for place, word in words]
        polygons = []
        if any(len(word.outline) != 4 for _, word in words):
            polygons = [quad if len(word.outline) == 4 else word.outline for quad, (_, word) in zip(quads, words)]
        return cls(
            quads=np.array(quads).reshape(-1, 4, 2),
            ignored=np.array([word.is_ignored for _, word in words], bool),
            texts=tuple(word.text for _, word in words),
            places=tuple(place for place, _ in words),
            polygons=tuple(polygons),
        )

    @property
    def outlines(self) -> Outlines:
        """Each word's outline as it was labelled, which is what scoring uses."""
        return self.polygons or self.quads

    def select(self, kept: np.ndarray) -> Words:
        """Return the words for which `kept` is True."""
        return Words(
            self.quads[kept],
            self.ignored[kept],
            tuple(compress(self.texts, kept)),
            tuple(compress(self.places, kept)),
            tuple(compress(self.polygons, kept)),
        )

    def moved(self, move: Callable[[np.ndarray], np.ndarray]) -> Words:
        """Apply a function of (..., n, 2) vertices to every outline."""
        return replace(self, quads=move(self.quads), polygons=tuple(move(polygon) for polygon in self.polygons))


def as_coordinates(values: object) -> np.ndarray:
    """Return numbers, or their texts, as floats. A ValueError's message completes "expected ..."."""
    numbers = np.array(values, float)
    if not (np.abs(numbers) <= MAX_COORDINATE).all():
        raise ValueError(f"coordinates within ±{MAX_COORDINATE:,.0f}")
    return numbers


def _quad_of(outline: np.ndarray, place: str, problems: list[Problem]) -> np.ndarray:
    if len(outline) != 4:
        return min_area_rectangle(outline)
    quad = clockwise(outline)
    if (quad != outline).any():
        fault = "edges cross" if is_self_intersecting(outline) else "vertices run anticlockwise"
        problems.append(Problem("repaired", place, f"the quad's {fault}"))
    return quad
