"""One set of boxes from several views of an image."""

from __future__ import annotations

from typing import Sequence

import numpy as np
import shapely

from east.decoding import Detections
from east.geometry import edge_lengths, hulls, levelling, tilts
from east.views import View

# How well a view reads text of each height, in its own pixels.
HEIGHTS, SKILL = (12, 24, 80, 160), (0.01, 1, 1, 0.01)
TILTS, TILTED_SKILL = (10, 35), (1, 0.2)  # and at each tilt, in degrees
SAME_WORD_IOU = 0.6
MAX_COVERED = 0.4


def fuse(views: Sequence[View]) -> Detections:
    """Every view that can read a box has a say in its confidence. Boxes for one word are averaged.

    A box that better ones cover goes: the pieces of a large word, or one box over several small words.
    """
    quads = np.concatenate([view.found.quads for view in views])
    source = np.repeat(np.arange(len(views)), [len(view.found) for view in views])
    heights = edge_lengths(quads).min(axis=1)
    votes, total_skill, best_skill, own_skill = np.zeros((4, len(quads)))
    for number, view in enumerate(views):
        shown = np.flatnonzero(view.shows(quads))
        skill = np.interp(heights[shown] * view.scale, HEIGHTS, SKILL)
        skill *= np.interp(np.abs(np.degrees(tilts(quads[shown] @ levelling(view.tilt)))), TILTS, TILTED_SKILL)
        votes[shown] += skill * view.confidences(quads[shown])
        total_skill[shown] += skill
        best_skill[shown] = np.maximum(best_skill[shown], skill)
        own_skill[shown] += skill * (source[shown] == number)
    confidence = votes / total_skill
    weights = own_skill * np.concatenate([view.found.scores for view in views]) + 1e-9

    outlines = hulls(quads)
    areas = shapely.area(outlines)
    first, second = shapely.STRtree(outlines).query(outlines)
    overlaps = shapely.area(shapely.intersection(outlines[first], outlines[second]))
    starts = np.searchsorted(first, np.arange(len(quads) + 1))

    covered, fused, kept = np.zeros(len(quads)), [], []
    for box in np.argsort(-confidence * own_skill / best_skill, kind="stable"):
        if covered[box] >= MAX_COVERED * areas[box]:
            continue
        near, overlap = second[starts[box] : starts[box + 1]], overlaps[starts[box] : starts[box + 1]]
        same = near[overlap > SAME_WORD_IOU * (areas[box] + areas[near] - overlap)]
        fused.append(np.average(_numbered_like(quads[same], quads[box]), axis=0, weights=weights[same]))
        kept.append(box)
        covered[near] += overlap
    return Detections.ranked(np.array(fused).reshape(-1, 4, 2), confidence[kept])


def _numbered_like(quads: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Each quad from the vertex that matches `target`'s first. Near 45°, views can differ on which edge is the top."""
    turns = quads[:, (np.arange(4)[:, None] + np.arange(4)) % 4]
    return turns[np.arange(len(quads)), np.square(turns - target).sum(axis=(2, 3)).argmin(axis=1)]
