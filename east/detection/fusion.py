"""Fusing the boxes from several views of an image into one set."""

from __future__ import annotations

from typing import Sequence

import numpy as np
import shapely

from east.detection.views import View
from east.geometry.boxes import Boxes, concatenate
from east.geometry.curves import select_curves
from east.geometry.quads import convex_hulls, rotation_matrix, tilts, to_polygons

# A view's weight for a box says how well it can read that text. It is interpolated between these points: by the text's
# height in the view's own pixels, and by its tilt in the view, in degrees.
HEIGHTS, HEIGHT_WEIGHTS = (12, 24, 80, 160), (0.01, 1, 1, 0.01)
TILTS, TILT_WEIGHTS = (10, 35), (1, 0.2)

SAME_WORD_IOU = 0.6
MAX_COVERED_SHARE = 0.4


def fuse(views: Sequence[View]) -> Boxes:
    """Give each box a confidence from all the views that show it, then merge the boxes that overlap."""
    boxes = concatenate([view.detections for view in views])
    quads = boxes.quads
    own_views = np.repeat(np.arange(len(views)), [len(view.detections) for view in views])

    weighted_scores, total_weights, best_weights, own_weights = np.zeros((4, len(quads)))
    for number, view in enumerate(views):
        shown = np.flatnonzero(view.contains(quads))
        weights = _view_weights(view, boxes.select(shown))
        weighted_scores[shown] += weights * view.confidences(boxes.select(shown))
        total_weights[shown] += weights
        best_weights[shown] = np.maximum(best_weights[shown], weights)
        is_own = own_views[shown] == number
        own_weights[shown[is_own]] = weights[is_own]
    confidences = weighted_scores / total_weights

    # A box comes first if it is confident, and was found by the view that is best placed to read it.
    order = np.argsort(-confidences * own_weights / best_weights, kind="stable")
    merged, kept = _merge_overlapping(boxes, order, weights=own_weights * boxes.scores + 1e-9)
    return Boxes(merged, confidences[kept], select_curves(boxes.curves, np.array(kept)))


def _view_weights(view: View, boxes: Boxes) -> np.ndarray:
    heights = boxes.text_heights() * view.scale
    degrees = np.abs(np.degrees(tilts(boxes.quads @ rotation_matrix(view.window.tilt))))
    return np.interp(heights, HEIGHTS, HEIGHT_WEIGHTS) * np.interp(degrees, TILTS, TILT_WEIGHTS)


def _merge_overlapping(boxes: Boxes, order: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """Take the boxes in order, and average each with the others of the same word. Also return which were kept.

    A box is dropped if earlier ones cover much of it. Unlike a limit on IoU, that also removes the pieces of a large
    word, and one box over several small words.
    """
    quads, outlines = boxes.quads, convex_hulls(boxes.quads)
    outlines[list(boxes.curves)] = to_polygons(list(boxes.curves.values()))
    areas = shapely.area(outlines)
    # These are all the pairs of boxes that may overlap, sorted by their first box.
    firsts, seconds = shapely.STRtree(outlines).query(outlines)
    pair_overlaps = shapely.area(shapely.intersection(outlines[firsts], outlines[seconds]))
    first_pair_of = np.searchsorted(firsts, np.arange(len(quads) + 1))

    covered_areas = np.zeros(len(quads))
    merged, kept = [], []
    for box in order:
        if covered_areas[box] >= MAX_COVERED_SHARE * areas[box]:
            continue
        pairs = slice(first_pair_of[box], first_pair_of[box + 1])
        neighbours, overlaps = seconds[pairs], pair_overlaps[pairs]
        unions = areas[box] + areas[neighbours] - overlaps
        same_word = [box] if box in boxes.curves else neighbours[overlaps > SAME_WORD_IOU * unions]
        merged.append(np.average(_align_vertices(quads[same_word], quads[box]), axis=0, weights=weights[same_word]))
        kept.append(box)
        covered_areas[neighbours] += overlaps
    return np.array(merged).reshape(-1, 4, 2), kept


def _align_vertices(quads: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Renumber each quad to match `target`'s vertices. Near 45°, views can differ on which edge is the top."""
    four_orders = (np.arange(4)[:, None] + np.arange(4)) % 4
    numberings = quads[:, four_orders]
    best = np.square(numberings - target).sum(axis=(2, 3)).argmin(axis=1)
    return numberings[np.arange(len(quads)), best]
