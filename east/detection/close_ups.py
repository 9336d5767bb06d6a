"""Choosing close-ups: which patches of an image to read again, and at what scale."""

from __future__ import annotations

import math
from typing import NamedTuple, Sequence

import cv2
import numpy as np
import shapely

from east.detection.views import SIDE_MULTIPLE, View, Window, tilt_of
from east.geometry.quads import edge_vectors, rotation_matrix
from east.spec import MAX_SCALE

FAINT_SCORE = 0.3  # a box that scores this much in the main view is worth a closer look
MIN_TILT = math.radians(15)  # steeper text gets a close-up, whatever its height
MIN_ZOOM, MIN_TILTED_ZOOM = 1.1, 0.7  # a close-up that the limits below shrink any further would add nothing
MANY_WORDS = 15  # so many barely visible words mark a picture as small print
MAX_CLOSE_UP_PIXELS = 9e6  # which bounds the network's memory
MIN_BUDGET_PIXELS = 960 * 540  # a smaller picture has the budget of one this large
SMALL_PRINT_SHARE, MIN_READABLE_HEIGHT = 0.5, 12  # of a patch's median height, and in its close-up's pixels
SURE_SCORE = 0.7  # of a box that runs off a close-up's edge, for its word to be followed
FOLLOW_UP_REACH = 12  # text heights, at each end of such a box


class Sizing(NamedTuple):
    """How much work automatic sizing does. Heights are of text, in a view's own pixels."""

    main_share: float  # the main view's scale, over the one that suits the image
    small_height: float  # lower text in the main view gets a close-up
    close_up_height: float  # which aims to make it so high
    margin: float  # round the text in a close-up, in the main view's pixels
    zoom_range: tuple[float, float]  # of a close-up, over the main view
    budget: float  # the pixels of all close-ups, over those of the main view
    least_height: float  # but the budget may not keep text lower than this
    barely_visible_height: float = 0  # with MANY_WORDS lower than this, the whole main view gets a close-up


class HardWords(NamedTuple):
    """The words that need a closer look."""

    quads: np.ndarray
    heights: np.ndarray  # in the main view's pixels
    orientations: np.ndarray  # see `View.orientations`

    def select(self, chosen: np.ndarray) -> HardWords:
        return HardWords(*(values[chosen] for values in self))


class CloseUp(NamedTuple):
    scale: float
    window: Window
    text_height: float = 0  # in the image's pixels


def first_close_ups(main: View, size: np.ndarray, sizing: Sizing) -> list[CloseUp]:
    """Return a close-up for each patch in which the main view saw small or tilted text."""
    candidates = main.detect(FAINT_SCORE)
    quads, heights = candidates.quads, candidates.text_heights() * main.scale
    orientations = np.zeros(len(quads), complex) if main.reads_any_tilt else main.orientations(quads)
    is_hard = (heights < sizing.small_height) | (np.abs(tilt_of(orientations)) > MIN_TILT)
    words = HardWords(quads, heights, orientations).select(is_hard)

    # Where many words are barely visible, as on a small scan, others are not seen at all. So all of it is read again.
    if np.count_nonzero(words.heights < sizing.barely_visible_height) >= MANY_WORDS:
        whole = _close_up(main, main.window, np.median(words.heights), sizing)
        wanted = [whole, *_for_patches(main, _small_print(words, whole), size, sizing)]
    else:
        wanted = _for_patches(main, words, size, sizing)
    return _within_budget(wanted, main, size, sizing)


def follow_ups(
    main: View, close_ups: Sequence[View], views: Sequence[View], size: np.ndarray, sizing: Sizing
) -> list[CloseUp]:
    """Return longer close-ups for the words that run off these ones, and that none of the `views` has whole.

    The main view may see only a part of a long string of small letters, such as a web address.
    """
    cut_words = [_cut_words(view, views) for view in close_ups if not view.window.tilt]
    if not any(map(len, cut_words)):
        return []
    quads = np.concatenate(cut_words)
    edges = edge_vectors(quads)
    lengths = np.linalg.norm(edges, axis=2)
    heights = lengths.min(axis=1)
    along = edges[np.arange(len(quads)), lengths.argmax(axis=1)] / lengths.max(axis=1, keepdims=True)
    # Each vertex moves outward along the word.
    sides = np.sign(((quads - quads.mean(axis=1, keepdims=True)) * along[:, None]).sum(axis=2, keepdims=True))
    lengthened = quads + sides * along[:, None] * FOLLOW_UP_REACH * heights[:, None, None]
    words = HardWords(lengthened, heights * main.scale, np.zeros(len(quads), complex))
    return _within_budget(_for_patches(main, words, size, sizing), main, size, sizing)


def _cut_words(close_up: View, views: Sequence[View]) -> np.ndarray:
    """Return the confident quads that run off a close-up, but for those whose word another view has whole."""
    cut = close_up.cut_off.quads[close_up.cut_off.scores > SURE_SCORE]
    if not len(cut):
        return cut
    whole = np.concatenate([view.detections.quads[view.detections.scores > SURE_SCORE] for view in views])
    going_on = shapely.STRtree(shapely.polygons(whole[~close_up.contains(whole)]))
    explained, _ = going_on.query(shapely.points(cut.mean(axis=1)), "within")
    return np.delete(cut, explained, axis=0)


def _for_patches(main: View, words: HardWords, size: np.ndarray, sizing: Sizing) -> list[CloseUp]:
    """Group the words into patches, and return a close-up of each at the scale that would suit it best."""
    if not len(words.quads):
        return []
    margin = sizing.margin / main.scale
    boxes_with_margin = np.hstack([words.quads.min(axis=1) - margin, words.quads.max(axis=1) + margin])
    centres = np.clip(words.quads.mean(axis=1), 0, size)
    close_ups = []
    for window in _merge_touching_boxes(boxes_with_margin, size, cell_size=margin / 4):
        patch = words.select(((window.top_left <= centres) & (centres <= window.bottom_right)).all(axis=1))
        if not len(patch.quads):
            continue
        height = np.median(patch.heights)
        tilt = float(tilt_of(patch.orientations.sum()))
        if abs(tilt) > MIN_TILT:
            # The boxes of steep text are inexact, so they get a further half of a text height.
            room = margin + height / main.scale / 2
            corners = (patch.quads @ rotation_matrix(tilt)).reshape(-1, 2)
            window = Window(corners.min(axis=0) - room, corners.max(axis=0) + room, tilt)
        close_up = _close_up(main, window, height, sizing)
        close_ups += [close_up, *_for_patches(main, _small_print(patch, close_up), size, sizing)]
    return close_ups


def _small_print(patch: HardWords, close_up: CloseUp) -> HardWords:
    """Return the words that are too small to read in the close-up that suits the rest, as a footnote may be."""
    shares = patch.heights / np.median(patch.heights)
    heights_in_close_up = shares * close_up.text_height * close_up.scale
    return patch.select((shares < SMALL_PRINT_SHARE) & (heights_in_close_up < MIN_READABLE_HEIGHT))


def _close_up(main: View, window: Window, height: float, sizing: Sizing) -> CloseUp:
    """Return the close-up that suits a window, given its text's height in the main view's pixels."""
    zoom = 1
    if height < sizing.small_height:
        zoom = np.clip(sizing.close_up_height / max(height, 1), *sizing.zoom_range)
    return CloseUp(min(main.scale * zoom, MAX_SCALE), window, height / main.scale)


def _within_budget(wanted: list[CloseUp], main: View, size: np.ndarray, sizing: Sizing) -> list[CloseUp]:
    """Scale the close-ups down until they fit the limits on memory and time, and drop those that are then useless."""
    areas = np.array([close_up.window.size.prod() for close_up in wanted])
    # A view's pixels are its window's area times the square of its scale, hence the roots.
    scales = np.minimum([close_up.scale for close_up in wanted], np.sqrt(MAX_CLOSE_UP_PIXELS / areas))
    budget = sizing.budget * max(main.window.size.prod() * main.scale**2, sizing.main_share**2 * MIN_BUDGET_PIXELS)
    least_scales = np.array([sizing.least_height / max(close_up.text_height, 1) for close_up in wanted])
    affordable_scales = scales * math.sqrt(budget / max((scales**2 * areas).sum(), 1))
    scales = np.minimum(scales, np.maximum(affordable_scales, least_scales))

    close_ups = []
    for scale, (_, window, _) in zip(scales, wanted):
        if window.tilt and scale > MIN_TILTED_ZOOM * main.scale:
            close_ups.append(CloseUp(scale, window))
        elif not window.tilt and scale > MIN_ZOOM * main.scale:
            close_ups.append(CloseUp(scale, _grow_to_side_multiple(window, scale, size)))
    return close_ups


def _merge_touching_boxes(boxes: np.ndarray, size: np.ndarray, cell_size: float) -> list[Window]:
    """Cover (n, 4) left, top, right, bottom boxes with upright windows, one for each group of boxes that touch.

    The boxes are painted on a coarse grid, whose connected regions are the groups.
    """
    painted = np.zeros(np.ceil(size[::-1] / cell_size).astype(int), np.uint8)
    cells = np.hstack([np.floor(boxes[:, :2] / cell_size), np.ceil(boxes[:, 2:] / cell_size)]).clip(0).astype(int)
    for _ in range(2):  # the rectangles round two groups may overlap in turn
        for left, top, right, bottom in cells:
            painted[top:bottom, left:right] = 1
        outlines, _ = cv2.findContours(painted, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        cells = np.array([cv2.boundingRect(outline) for outline in outlines], int).reshape(-1, 4)
        cells[:, 2:] += cells[:, :2]  # OpenCV gives the width and height
    return [Window(box[:2], box[2:]) for box in cells * cell_size]


def _grow_to_side_multiple(window: Window, scale: float, size: np.ndarray) -> Window:
    """Grow a window within the image, so that it needs no stretching or padding to reach a multiple of 32."""
    scaled_sides = np.ceil(window.size * scale / SIDE_MULTIPLE) * SIDE_MULTIPLE
    sides = np.minimum(np.rint(scaled_sides / scale), size)
    top_left = np.clip(np.rint((window.top_left + window.bottom_right - sides) / 2), 0, size - sides)
    return Window(top_left.astype(int), (top_left + sides).astype(int))
