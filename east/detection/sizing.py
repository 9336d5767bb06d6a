"""Multi-scale testing: which views of an image to take. A network reads level text of 25 to 80 pixels best.

Automatic sizing takes three kinds of view:

1. the main view, of the whole image, which a long image gets in several sections;
2. distant views, of the whole image at ever smaller sizes, for large text;
3. close-ups, of each patch in which the main view saw small or tilted text.

The scout is the same, with a main view of about half the size. That costs under a third as much, and reads only large
text. For the rest, it need only show where the text is and how high, so that a close-up can read it at the right size.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from east.detection.network import Network
from east.detection.views import SIDE_MULTIPLE, View, Window, tilt_of
from east.geometry.quads import rotation_matrix
from east.io.images import image_size
from east.spec import AUTOMATIC, MAX_SCALE, SCOUT, ModelSpec

SCREEN_WIDTH = 1920
FULL_SIZE_PIXELS = SCREEN_WIDTH * 1080  # an image up to this size is not shrunk for the main view
MIN_MAIN_PIXELS = 640 * 360  # a main view of this size costs too little to be worth shrinking
MAX_ASPECT = 2  # an image that is longer than this for its width counts as long
SECTION_LENGTH = 2560  # in the main view's pixels
SECTION_OVERLAPS = (768, 256)  # in x and in y, so that any word of the main view's sizes lies whole in one section
DISTANT_STEP = 2.5  # each distant view is this much smaller than the last
MIN_DISTANT_SIDE = 160

FAINT_SCORE = 0.3  # a box that scores this much in the main view is worth a closer look
MIN_TILT = math.radians(15)  # steeper text gets a close-up, whatever its height
MIN_ZOOM, MIN_TILTED_ZOOM = 1.1, 0.7  # a close-up that the limits below shrink any further would add nothing
MANY_WORDS = 15  # so many barely visible words mark a picture as small print
MAX_CLOSE_UP_PIXELS = 9e6  # which bounds the network's memory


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


SIZINGS = {
    AUTOMATIC: Sizing(
        main_share=1, small_height=40, close_up_height=32, margin=28, zoom_range=(1.5, 3), budget=2.5, least_height=0
    ),
    SCOUT: Sizing(
        main_share=0.55,
        small_height=26,
        close_up_height=30,
        margin=20,
        zoom_range=(1.5, 4),
        budget=2,
        least_height=18,
        barely_visible_height=8,
    ),
}


class CloseUp(NamedTuple):
    scale: float
    window: Window
    text_height: float = 0  # in the image's pixels


def choose_views(network: Network, spec: ModelSpec, image: np.ndarray) -> list[View]:
    """Run the network on the views that `spec.scales` asks for."""
    size = image_size(image)
    if not spec.chooses_scales:
        full_scale = min(1, spec.max_side / max(image.shape[:2]))
        return [View(network, spec, image, full_scale * float(scale)) for scale in spec.scales.split(",")]

    sizing, full_scale = SIZINGS[spec.scales], _main_scale(size)
    main_scale = min(full_scale, max(sizing.main_share * full_scale, math.sqrt(MIN_MAIN_PIXELS / size.prod())))
    main_views = [View(network, spec, image, main_scale, window) for window in _sections(size, main_scale)]
    views = main_views + [View(network, spec, image, scale) for scale in _distant_scales(size, main_scale)]
    for main in main_views:
        for close_up in _within_budget(_wanted_close_ups(main, size, sizing), main, size, sizing):
            views.append(View(network, spec, image, close_up.scale, close_up.window))
    return views


def _main_scale(size: np.ndarray) -> float:
    # A long screenshot's text is no larger than a short one's. So a page of a screen's width is never shrunk, and
    # for other images, length counts only up to MAX_ASPECT.
    if size[0] <= SCREEN_WIDTH:
        return 1
    area = int(size.min()) * int(min(size.max(), MAX_ASPECT * size.min()))
    # A larger photo has larger text, but also finer detail. With the cube root, eight times the pixels get a main view
    # of twice the pixels.
    return min(1, (FULL_SIZE_PIXELS / area) ** (1 / 3))


def _sections(size: np.ndarray, scale: float) -> list[Window]:
    """Cut a long image into windows that overlap, which bounds the network's memory. Others are one window."""
    axis = int(size.argmax())
    length, section_length = size[axis], max(SECTION_LENGTH / scale, MAX_ASPECT * size.min())
    overlap = SECTION_OVERLAPS[axis] / scale
    count = max(1, math.ceil((length - overlap) / (section_length - overlap)))
    step = (length - overlap) / count
    windows = []
    for number in range(count):
        top_left, bottom_right = np.zeros(2, int), size.copy()
        top_left[axis], bottom_right[axis] = round(number * step), round((number + 1) * step + overlap)
        windows.append(Window(top_left, bottom_right))
    return windows


def _distant_scales(size: np.ndarray, main_scale: float) -> list[float]:
    scales = []
    scale = main_scale / DISTANT_STEP
    while size.max() * scale >= MIN_DISTANT_SIDE and size.min() * scale >= SIDE_MULTIPLE:
        scales.append(scale)
        scale /= DISTANT_STEP
    return scales


def _wanted_close_ups(main: View, size: np.ndarray, sizing: Sizing) -> list[CloseUp]:
    """Return a close-up for each patch of small or tilted text, at the scale that would suit it best."""
    candidates = main.detect(FAINT_SCORE)
    quads, heights = candidates.quads, candidates.text_heights() * main.scale
    orientations = np.zeros(len(quads), complex) if main.reads_any_tilt else main.orientations(quads)
    is_hard = (heights < sizing.small_height) | (np.abs(tilt_of(orientations)) > MIN_TILT)
    if not is_hard.any():
        return []
    quads, heights, orientations = quads[is_hard], heights[is_hard], orientations[is_hard]

    # Where many words are barely visible, as on a small scan, others are not seen at all. So all of it is read again.
    if np.count_nonzero(heights < sizing.barely_visible_height) >= MANY_WORDS:
        return [_close_up(main, main.window, np.median(heights), sizing)]

    margin = sizing.margin / main.scale
    boxes_with_margin = np.hstack([quads.min(axis=1) - margin, quads.max(axis=1) + margin])
    centres = np.clip(quads.mean(axis=1), 0, size)
    close_ups = []
    for window in _merge_touching_boxes(boxes_with_margin, size, cell_size=margin / 4):
        inside = ((window.top_left <= centres) & (centres <= window.bottom_right)).all(axis=1)
        if not inside.any():
            continue
        height = np.median(heights[inside])
        tilt = float(tilt_of(orientations[inside].sum()))
        if abs(tilt) > MIN_TILT:
            # The boxes of steep text are inexact, so they get a further half of a text height.
            room = margin + height / main.scale / 2
            corners = (quads[inside] @ rotation_matrix(tilt)).reshape(-1, 2)
            window = Window(corners.min(axis=0) - room, corners.max(axis=0) + room, tilt)
        close_ups.append(_close_up(main, window, height, sizing))
    return close_ups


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
    budget = sizing.budget * max(main.window.size.prod() * main.scale**2, sizing.main_share**2 * FULL_SIZE_PIXELS / 4)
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
