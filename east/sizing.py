"""Which views of an image to take. A network reads text best between about 25 and 80 pixels high."""

from __future__ import annotations

import math
from functools import partial
from typing import Callable

import cv2
import numpy as np

from east.geometry import edge_lengths, levelling
from east.network import Network
from east.spec import AUTOMATIC, ModelSpec
from east.views import SIDE_MULTIPLE, View

MAX_SCALE = 2

FULL_SIZE_PIXELS = 1920 * 1080  # the main view of a larger image grows with the cube root of its area
STEP_BACK = 2.5  # each distant view is this much smaller than the last
LEAST_DISTANT_SIDE = 160

FAINT_SCORE = 0.3  # enough to earn a closer look
SMALL_HEIGHT, CLOSE_HEIGHT = 40, 32  # text lower than the first is looked at again, and enlarged to the second
ZOOM_RANGE = (1.5, 3)  # of a close-up, over the main view
MIN_TILT = math.radians(15)  # steeper text is looked at again too, turned level
CONTEXT = 28  # main-view pixels round the text in a close-up
MAX_CLOSE_UP_PIXELS = 9e6  # which bounds the network's memory
CLOSE_UP_BUDGET = 2.5  # the pixels of all close-ups, over those of the main view


def choose_views(network: Network, spec: ModelSpec, image: np.ndarray) -> list[View]:
    look = partial(View, network, spec, image)
    if spec.scales == AUTOMATIC:
        return _automatic_views(look, *image.shape[:2])
    full = min(1, spec.max_side / max(image.shape[:2]))
    return [look(full * float(scale)) for scale in spec.scales.split(",")]


def are_scales(text: str) -> bool:
    try:
        return text == AUTOMATIC or all(0 < float(scale) <= MAX_SCALE for scale in text.split(","))
    except ValueError:
        return False


def _automatic_views(look: Callable[..., View], height: int, width: int) -> list[View]:
    """The whole image, then from further off for large words, then close-ups of small or tilted text."""
    views = [look(min(1, (FULL_SIZE_PIXELS / (height * width)) ** (1 / 3)))]
    while (
        max(height, width) * views[-1].scale / STEP_BACK >= LEAST_DISTANT_SIDE
        and min(height, width) * views[-1].scale / STEP_BACK >= SIDE_MULTIPLE
    ):
        views.append(look(views[-1].scale / STEP_BACK))
    return views + [look(*close_up) for close_up in _close_ups(views[0], np.array([width, height]))]


def _close_ups(main: View, extent: np.ndarray) -> list[tuple[float, np.ndarray, float]]:
    """A scale, a window and a tilt for each patch of small or tilted text."""
    quads = main.detect(FAINT_SCORE).quads
    heights = edge_lengths(quads).min(axis=1) * main.scale
    grain = main.grain(quads)
    is_hard = (heights < SMALL_HEIGHT) | (np.abs(np.angle(grain)) / 4 > MIN_TILT)
    quads, heights, grain = quads[is_hard], heights[is_hard], grain[is_hard]
    if not len(quads):
        return []
    margin, centres = CONTEXT / main.scale, np.clip(quads.mean(axis=1), 0, extent)
    wishes = []
    for patch in _patches(np.hstack([quads.min(axis=1) - margin, quads.max(axis=1) + margin]), extent, margin / 4):
        inside = ((patch[:2] <= centres) & (centres <= patch[2:])).all(axis=1)
        if inside.any():
            height, tilt = np.median(heights[inside]), float(np.angle(grain[inside].sum())) / 4
            tilt *= abs(tilt) > MIN_TILT
            zoom = np.clip(CLOSE_HEIGHT / max(height, 1), *ZOOM_RANGE) if height < SMALL_HEIGHT else 1
            if tilt:
                level, room = (quads[inside] @ levelling(tilt)).reshape(-1, 2), margin + height / main.scale / 2
                patch = np.concatenate([level.min(axis=0) - room, level.max(axis=0) + room])
            wishes.append((min(main.scale * zoom, MAX_SCALE), patch, tilt))

    areas = np.array([(patch[2:] - patch[:2]).prod() for _, patch, _ in wishes])
    scales = np.minimum([scale for scale, _, _ in wishes], np.sqrt(MAX_CLOSE_UP_PIXELS / areas))
    budget = CLOSE_UP_BUDGET * max(extent.prod() * main.scale**2, FULL_SIZE_PIXELS / 4)
    scales *= min(1, math.sqrt(budget / max((scales**2 * areas).sum(), 1)))
    return [
        (scale, patch if tilt else _fit(patch, scale, extent), tilt)
        for scale, (_, patch, tilt) in zip(scales, wishes)
        if scale > (0.7 if tilt else 1.1) * main.scale
    ]


def _patches(bounds: np.ndarray, extent: np.ndarray, step: float) -> np.ndarray:
    """Upright rectangles that hold all of `bounds`, joined where those touch, to within `step` pixels."""
    covered = np.zeros(np.ceil(extent[::-1] / step).astype(int), np.uint8)
    cells = np.hstack([np.floor(bounds[:, :2] / step), np.ceil(bounds[:, 2:] / step)]).clip(0).astype(int)
    for _ in range(2):  # the rectangles round two clusters may overlap in turn
        for left, top, right, bottom in cells:
            covered[top:bottom, left:right] = 1
        outlines, _ = cv2.findContours(covered, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        cells = np.array([cv2.boundingRect(outline) for outline in outlines], int).reshape(-1, 4)
        cells[:, 2:] += cells[:, :2]
    return cells * step


def _fit(patch: np.ndarray, scale: float, extent: np.ndarray) -> np.ndarray:
    """A window round `patch`, within the image, that needs no stretching to reach a multiple of 32."""
    sides = np.ceil((patch[2:] - patch[:2]) * scale / SIDE_MULTIPLE) * SIDE_MULTIPLE
    sides = np.minimum(np.rint(sides / scale), extent)
    low = np.clip(np.rint((patch[:2] + patch[2:] - sides) / 2), 0, extent - sides)
    return np.concatenate([low, low + sides]).astype(int)
