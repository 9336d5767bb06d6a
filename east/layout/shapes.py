"""Where a box is, how large, and which way its text runs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import shapely

from east.geometry.quads import UNIT_SQUARE, as_complex, as_points, edge_vectors, from_top_left, starting_at

VERTICAL_ASPECT = 2  # a box this much higher than wide may hold text that runs down it
MAX_LETTER_ASPECT, MAX_LETTER_HEIGHT = 6, 1.5  # but up to these, it is a lone `1`. The second is over the usual height
NEARLY_VERTICAL = 0.1  # radians. Within this, text is taken to run downward, so that noise cannot flip it


class Shapes(NamedTuple):
    """Boxes as rotated rectangles. Each field has a value for each box."""

    centres: np.ndarray
    directions: np.ndarray  # of the text: rightward, or else downward
    lengths: np.ndarray  # along the text
    heights: np.ndarray

    @classmethod
    def of(cls, quads: np.ndarray) -> Shapes:
        """Guess from its shape which way each box's text runs."""
        quads = from_top_left(quads)
        level = cls.along_first_edges(quads)
        is_vertical = _are_vertical(level.lengths, level.heights)
        shapes = cls.along_first_edges(starting_at(quads, is_vertical.astype(int)))
        return shapes._replace(directions=forward(np.angle(shapes.directions)))

    @classmethod
    def along_first_edges(cls, quads: np.ndarray) -> Shapes:
        top, right, bottom, left = as_complex(edge_vectors(quads)).T
        # Opposite edges run opposite ways round the quad, so half their difference is their mean.
        along, across = (top - bottom) / 2, (right - left) / 2
        return cls(as_complex(quads.mean(axis=1)), np.exp(1j * np.angle(along)), np.abs(along), np.abs(across))

    @property
    def starts(self) -> np.ndarray:
        """The middle of the edge at which each box's text begins."""
        return self.centres - self.directions * self.lengths / 2

    @property
    def ends(self) -> np.ndarray:
        return self.centres + self.directions * self.lengths / 2

    def take(self, indices: np.ndarray) -> Shapes:
        return Shapes(*(values[indices] for values in self))

    def extents(self, directions: np.ndarray | complex) -> np.ndarray:
        """Return how much room each box takes up along a direction."""
        turn = self.directions / directions
        return self.lengths * np.abs(turn.real) + self.heights * np.abs(turn.imag)

    def quads(self) -> np.ndarray:
        """Return the rectangles, each with its text along its first edge."""
        across, down = (UNIT_SQUARE - 0.5).T
        corners = self.lengths[:, None] * across + 1j * self.heights[:, None] * down
        return as_points(self.centres[:, None] + corners * self.directions[:, None])

    def polygons(self) -> np.ndarray:
        return shapely.polygons(self.quads())


def _are_vertical(widths: np.ndarray, heights: np.ndarray) -> np.ndarray:
    is_thin = heights > VERTICAL_ASPECT * widths
    usual_height = np.median(heights[~is_thin]) if not is_thin.all() else 0
    is_letter = (heights < MAX_LETTER_ASPECT * widths) & (heights < MAX_LETTER_HEIGHT * usual_height)
    return is_thin & ~is_letter


def forward(angles: np.ndarray) -> np.ndarray:
    """Of the two directions along an axis at each angle, return the one in which text is read."""
    lowest = -np.pi / 2 + NEARLY_VERTICAL
    return np.exp(1j * (lowest + (angles - lowest) % np.pi))
