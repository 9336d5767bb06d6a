"""Fusing the boxes from several views of an image into one set."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple, Sequence

import numpy as np
import shapely

from east.detection.views import View
from east.geometry.boxes import Boxes, concatenate
from east.geometry.quads import as_complex, convex_hulls, rotation_matrix, starting_along, tilts, to_polygons

# A view's weight for a box says how well it can read that text. It is interpolated between these points: by the text's
# height in the view's own pixels, and by its tilt in the view, in degrees.
HEIGHTS, HEIGHT_WEIGHTS = (4, 8, 12, 16, 24, 80, 160), (0.002, 0.01, 0.06, 0.3, 1, 1, 0.01)
TILTS, TILT_WEIGHTS = (10, 35), (1, 0.2)

MIN_RELATIVE_WEIGHT = 0.25
SAME_WORD_IOU = 0.6
MAX_COVERED_SHARE = 0.4


class Overlaps(NamedTuple):
    """The pairs of boxes that may overlap."""

    firsts: np.ndarray
    seconds: np.ndarray
    shares: np.ndarray  # of the second, which the first covers
    ious: np.ndarray


class Votes(NamedTuple):
    """What the views say of each box."""

    confidences: np.ndarray  # the weighted mean over the views that show it
    own_weights: np.ndarray  # of the view that found it
    best_weights: np.ndarray  # of the view that is best placed to read it


def fuse(views: Sequence[View]) -> Boxes:
    """Give each box a confidence from all the views that show it, then merge the boxes that overlap."""
    boxes = concatenate([view.detections for view in views])
    votes = _vote(views, boxes)

    # A box that another view is far better placed to read would only lose to that view's box, and a page has thousands.
    is_useful = votes.own_weights > MIN_RELATIVE_WEIGHT * votes.best_weights
    boxes = boxes.select(is_useful)
    confidences, own_weights, best_weights = (values[is_useful] for values in votes)

    overlaps = _find_overlaps(boxes)
    # A box comes first if it is confident, and was found by the view that is best placed to read it.
    kept = _suppress(np.argsort(-confidences * own_weights / best_weights, kind="stable"), overlaps)
    merged = _average_same_words(boxes, overlaps, weights=own_weights * boxes.scores + 1e-9)
    return Boxes(merged, confidences, boxes.curves).select(kept)


def _vote(views: Sequence[View], boxes: Boxes) -> Votes:
    """Ask each view about the boxes that it shows. `boxes` are all the views' own, one view after another."""
    own_views = np.repeat(np.arange(len(views)), [len(view.detections) for view in views])
    weighted_scores, total_weights, best_weights, own_weights = np.zeros((4, len(boxes)))
    for number, view in enumerate(views):
        shown = np.flatnonzero(view.contains(boxes.quads))
        shown_boxes = boxes.select(shown)
        weights = _view_weights(view, shown_boxes)
        weighted_scores[shown] += weights * view.confidences(shown_boxes)
        total_weights[shown] += weights
        best_weights[shown] = np.maximum(best_weights[shown], weights)
        is_own = own_views[shown] == number
        own_weights[shown[is_own]] = weights[is_own]
    return Votes(weighted_scores / total_weights, own_weights, best_weights)


def _view_weights(view: View, boxes: Boxes) -> np.ndarray:
    heights = boxes.text_heights() * view.scale
    weights = np.interp(heights, HEIGHTS, HEIGHT_WEIGHTS)
    if view.reads_any_tilt:
        return weights
    degrees = np.abs(np.degrees(tilts(boxes.quads @ rotation_matrix(view.window.tilt))))
    return weights * np.interp(degrees, TILTS, TILT_WEIGHTS)


def _find_overlaps(boxes: Boxes) -> Overlaps:
    outlines = convex_hulls(boxes.quads)
    outlines[list(boxes.curves)] = to_polygons(list(boxes.curves.values()))
    areas = np.maximum(shapely.area(outlines), 1e-9)
    pairs = shapely.STRtree(outlines).query(outlines)
    pairs = pairs[:, pairs[0] < pairs[1]]  # each pair is measured once, and then listed both ways round
    common = np.tile(shapely.area(shapely.intersection(*outlines[pairs])), 2)
    firsts, seconds = np.hstack([pairs, pairs[::-1]])
    return Overlaps(firsts, seconds, common / areas[seconds], common / (areas[firsts] + areas[seconds] - common))


def _suppress(order: np.ndarray, overlaps: Overlaps) -> np.ndarray:
    """Take the boxes in order, and return those that earlier ones do not cover much of.

    Unlike a limit on IoU, that also removes the pieces of a large word, and one box over several small words.
    """
    covers = defaultdict(list)
    for first, second, share in zip(overlaps.firsts.tolist(), overlaps.seconds.tolist(), overlaps.shares.tolist()):
        covers[first].append((second, share))
    kept, covered_shares = [], [0.0] * len(order)
    for box in order.tolist():
        if covered_shares[box] < MAX_COVERED_SHARE:
            kept.append(box)
            for other, share in covers[box]:
                covered_shares[other] += share
    return np.array(kept, int)


def _average_same_words(boxes: Boxes, overlaps: Overlaps, weights: np.ndarray) -> np.ndarray:
    """Return each quad's weighted mean with the others of its word. A curved word's quad stays round its curve."""
    is_wanted = (overlaps.ious > SAME_WORD_IOU) & ~np.isin(overlaps.firsts, list(boxes.curves))
    firsts, seconds = overlaps.firsts[is_wanted], overlaps.seconds[is_wanted]
    # Near 45°, views can differ on which edge is the top.
    top_edges = as_complex(boxes.quads[firsts, 1] - boxes.quads[firsts, 0])
    others = starting_along(boxes.quads[seconds], top_edges)
    sums, total_weights = boxes.quads * weights[:, None, None], weights.copy()
    np.add.at(sums, firsts, others * weights[seconds, None, None])
    np.add.at(total_weights, firsts, weights[seconds])
    return sums / total_weights[:, None, None]
