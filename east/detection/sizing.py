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

import numpy as np

from east.detection.close_ups import CloseUp, Sizing, first_close_ups, follow_ups
from east.detection.network import Network
from east.detection.views import SIDE_MULTIPLE, View, Window
from east.io.images import image_size
from east.spec import AUTOMATIC, SCOUT, ModelSpec

SCREEN_WIDTH = 1920
FULL_SIZE_PIXELS = SCREEN_WIDTH * 1080  # an image up to this size is not shrunk for the main view
MIN_MAIN_PIXELS = 640 * 360  # a main view of this size costs too little to be worth shrinking
MAX_ASPECT = 2  # an image that is longer than this for its width counts as long
SECTION_LENGTH = 2560  # in the main view's pixels
SECTION_OVERLAPS = (768, 256)  # in x and in y, so that any word of the main view's sizes lies whole in one section
DISTANT_STEP = 2.5  # each distant view is this much smaller than the last
MIN_DISTANT_SIDE = 160
FOLLOW_UPS = 2  # times that a word which runs off a close-up is looked for in a longer one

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


def choose_views(network: Network, spec: ModelSpec, image: np.ndarray) -> list[View]:
    """Run the network on the views that `spec.scales` asks for."""
    size = image_size(image)
    if not spec.chooses_scales:
        full_scale = min(1, spec.max_side / max(image.shape[:2]))
        return [View(network, spec, image, full_scale * float(scale)) for scale in spec.scales.split(",")]

    sizing, full_scale = SIZINGS[spec.scales], _main_scale(size)
    main_scale = min(full_scale, max(sizing.main_share * full_scale, math.sqrt(MIN_MAIN_PIXELS / size.prod())))

    def whole_image_at(scale: float) -> list[View]:
        return [View(network, spec, image, scale, window) for window in _sections(size, scale)]

    def look_at(close_ups: list[CloseUp]) -> list[View]:
        return [View(network, spec, image, close_up.scale, close_up.window) for close_up in close_ups]

    main_views = whole_image_at(main_scale)
    views = list(main_views)
    for scale in _distant_scales(size, main_scale):
        views += whole_image_at(scale)
    for main in main_views:
        closer = look_at(first_close_ups(main, size, sizing))
        views += closer
        for _ in range(FOLLOW_UPS):
            closer = look_at(follow_ups(main, closer, views, size, sizing))
            views += closer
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
