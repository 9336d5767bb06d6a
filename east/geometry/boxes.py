"""Boxes with confidences."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Callable, Sequence, TypeVar

import numpy as np

from east.geometry.curves import Curves, move_curves, select_curves, word_heights
from east.geometry.quads import Outlines, bounding_boxes, clockwise, turns

Self = TypeVar("Self", bound="Boxes")


@dataclass(frozen=True)
class Boxes:
    """The boxes that were found in one image."""

    quads: np.ndarray  # (n, 4, 2) x, y pixels, clockwise
    scores: np.ndarray  # (n,) confidences in [0, 1]
    curves: Curves = field(default_factory=dict)  # a curved word's quad is the smallest rectangle round its curve

    def __len__(self) -> int:
        return len(self.quads)

    @property
    def outlines(self) -> Outlines:
        """Each box's closest outline: its curve if it has one, or else its quad."""
        if not self.curves:
            return self.quads
        return [self.curves.get(number, quad) for number, quad in enumerate(self.quads)]

    def text_heights(self) -> np.ndarray:
        return word_heights(self.quads, self.curves)

    def select(self: Self, chosen: np.ndarray | slice) -> Self:
        """Return the boxes that a mask, a slice or an array of indices picks."""
        curves = select_curves(self.curves, np.arange(len(self))[chosen])
        return replace(self, quads=self.quads[chosen], scores=self.scores[chosen], curves=curves)

    def moved(self: Self, move: Callable[[np.ndarray], np.ndarray]) -> Self:
        """Apply a function of (..., n, 2) vertices to every outline."""
        return replace(self, quads=move(self.quads), curves=move_curves(self.curves, move))

    def without_curves(self: Self) -> Self:
        return replace(self, curves={})

    def upright(self: Self) -> Self:
        """Replace each outline with the upright rectangle round it."""
        quads = bounding_boxes(self.quads)
        for number, curve in self.curves.items():
            quads[number] = bounding_boxes(curve)
        return replace(self, quads=quads, curves={})

    def rounded(self: Self) -> Self:
        """Round to whole pixels. Each quad stays clockwise, as one anticlockwise line voids an ICDAR submission."""
        quads = np.rint(self.quads)
        for index in np.flatnonzero((turns(quads) <= 0).any(axis=1)):  # few do, and this is slow
            quads[index] = clockwise(quads[index])
        curves = move_curves(self.curves, lambda curve: np.rint(curve).astype(int))
        return replace(self, quads=quads.astype(int), curves=curves)

    def ranked(self: Self, min_confidence: float = 0) -> Self:
        """Sort by confidence, and drop the boxes under `min_confidence`."""
        order = np.argsort(-self.scores, kind="stable")
        return self.select(order[self.scores[order] >= min_confidence])


def concatenate(parts: Sequence[Boxes]) -> Boxes:
    curves, first = {}, 0
    for part in parts:
        curves.update({first + number: curve for number, curve in part.curves.items()})
        first += len(part)
    quads, scores = np.concatenate([part.quads for part in parts]), np.concatenate([part.scores for part in parts])
    return Boxes(quads, scores, curves)
