"""Following curved words. Each cell of one proposes a different rectangle, so NMS cannot merge them.

Instead, a connected region of the score map is cut into slices along its length. Their middles give the word's centre
line, and their cells' distances its height.
"""

from __future__ import annotations

import cv2
import numpy as np

from east.geometry.curves import CURVE_POINTS, arc_lengths, bend, curve_along, resample, tangents
from east.geometry.quads import STRIDE, as_complex

REGION_SCORE = 0.4  # lower than a box's threshold, as the score dips where a word turns through 45°
MIN_CELLS = 16
MAX_ANGLE_AGREEMENT = 0.95  # which is a spread of about 4.5°. A region with less is straight, and is not traced
MIN_SLICES, MAX_SLICES = 3, 24
SLICE_LENGTH = 0.6  # in text heights
TRUSTED_HEIGHTS = (10, 80)  # percentiles, to which the slices' heights are clipped
MAX_OVERHANG = 0.7  # text heights, by which a word goes on beyond its region
MIN_DECODED_BEND = 0.25  # text heights. One quad fits a word that bends less
MIN_LENGTH_AGREEMENT = 0.55  # a region whose cells give shorter words than this share of it is several that touch


def find_curves(score: np.ndarray, geometry: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """Return the curved words in RBOX maps, and the score map without them."""
    is_text = score > REGION_SCORE
    count, labels, bounds, _ = cv2.connectedComponentsWithStats(is_text.astype(np.uint8))
    # Angles that are 90° apart mean the same box. Taken four times over, they point the same way and can be added up.
    angles, regions = 4 * geometry[is_text, 4], labels[is_text].astype(int)
    sums = np.hypot(np.bincount(regions, np.cos(angles), count), np.bincount(regions, np.sin(angles), count))
    sizes = np.bincount(regions, minlength=count)

    curves, remaining = [], score.copy()
    for label in np.flatnonzero((sizes >= MIN_CELLS) & (sums < MAX_ANGLE_AGREEMENT * sizes)):
        left, top, width, height, _ = bounds[label]
        window = np.s_[top : top + height, left : left + width]
        region = labels[window] == label
        curve = _trace(region, geometry[window][region])
        if curve is not None:
            curves.append(curve + STRIDE * np.array([left, top]))
            remaining[window][region] = 0
    return curves, remaining


def _trace(region: np.ndarray, rboxes: np.ndarray) -> np.ndarray | None:
    """Return the curve round a region, from its cells' RBOXes in row order, or None if it is not one curved word."""
    top, right, bottom, left, _ = rboxes.T
    # A curved word is longer than it is high, whichever of its edges a cell calls the top.
    heights, lengths = np.sort([top + bottom, left + right], axis=0)
    to_nearer_end = np.where(top + bottom < left + right, np.minimum(left, right), np.minimum(top, bottom))
    slices = _slices(region, np.median(heights))
    if not slices:
        return None

    pixels = STRIDE * as_complex(np.argwhere(region)[:, ::-1])
    centres = _smooth(np.array([pixels[cells].mean() for cells in slices]))
    slice_heights = np.array([np.median(heights[cells]) for cells in slices])
    slice_heights = _smooth(slice_heights.clip(*np.percentile(slice_heights, TRUSTED_HEIGHTS)))
    # The core stops short of the word's ends, and the cells at its tips know by how much.
    overhangs = np.array([np.median(to_nearer_end[slices[end]]) for end in (0, -1)])
    line = _lengthened(centres, overhangs, slice_heights[[0, -1]])

    along = arc_lengths(line)
    curve_heights = np.interp(np.linspace(0, along[-1], CURVE_POINTS), along[1:-1], slice_heights)
    curve = curve_along(resample(line), curve_heights)
    if bend(curve) < MIN_DECODED_BEND or np.median(lengths) < MIN_LENGTH_AGREEMENT * along[-1]:
        return None
    return curve if line[0].real <= line[-1].real else np.roll(curve, CURVE_POINTS, axis=0)


def _slices(region: np.ndarray, height: float) -> list[np.ndarray]:
    """Cut a region across its length, and return which cells each slice has. A short region gives none."""
    places = _places_along(region)
    count = min(int(STRIDE * np.ptp(places) / (SLICE_LENGTH * height + 1e-9)), MAX_SLICES)
    if count < MIN_SLICES or count > np.ptp(places):
        return []
    numbers = ((places - places.min()) / (np.ptp(places) + 1e-6) * count).astype(int)
    return [numbers == number for number in np.unique(numbers)]


def _lengthened(centres: np.ndarray, overhangs: np.ndarray, end_heights: np.ndarray) -> np.ndarray:
    """Add a point beyond the first and the last of the slices' centres."""
    half_slice = arc_lengths(centres)[-1] / (len(centres) - 1) / 2
    overhangs = overhangs.clip(half_slice, half_slice + MAX_OVERHANG * end_heights)
    start, end = centres[[0, -1]] + overhangs * tangents(centres)[[0, -1]] * (-1, 1)
    return np.concatenate([[start], centres, [end]])


def _places_along(region: np.ndarray) -> np.ndarray:
    """Return how far along a long, thin region each of its cells is, in cells and from about its middle."""
    # The cell that is furthest from any other is a tip, and the one furthest from that is the other tip.
    from_anywhere = _steps_from(int(region.argmax()), region)
    from_one_tip = _steps_from(int(from_anywhere.argmax()), region)
    from_other_tip = _steps_from(int(from_one_tip.argmax()), region)
    return (from_one_tip[region] - from_other_tip[region]) / 2


def _steps_from(cell: int, region: np.ndarray) -> np.ndarray:
    """Return the number of steps from one cell to each other, without leaving the region. Outside it, that is 0."""
    steps, reached = np.zeros(region.shape, int), np.zeros(region.shape, np.uint8)
    reached.flat[cell] = 1
    # Steps with and without diagonals take turns, so that the front is nearly round.
    kernels = [cv2.getStructuringElement(shape, (3, 3)) for shape in (cv2.MORPH_RECT, cv2.MORPH_CROSS)]
    for step in range(2 * np.count_nonzero(region)):
        is_ahead = region > reached
        if not is_ahead.any():
            break
        steps += is_ahead
        reached = cv2.dilate(reached, kernels[step % 2]) & region
    return steps


def _smooth(values: np.ndarray) -> np.ndarray:
    """Move each value but the first and last a little towards its neighbours."""
    return np.concatenate([values[:1], (values[:-2] + 4 * values[1:-1] + values[2:]) / 6, values[-1:]])
