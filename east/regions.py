"""Decoders with no NMS: each connected region of the score map is one word."""

from __future__ import annotations

from typing import Iterator

import cv2
import numpy as np

from east.encodings import ENCODINGS, from_head
from east.geometry import STRIDE, UNIT_SQUARE, clockwise, from_top_left
from east.spec import ModelSpec

COMPONENT_THRESHOLD = 240 / 255
END_THRESHOLD, HEAD_BELOW, TAIL_FROM = 0.9, 0.1, 0.9


def upright_components(score: np.ndarray, geometry: np.ndarray, spec: ModelSpec) -> np.ndarray:
    """As published: the upright bounds of each dilated region, with no allowance for the shrunk targets."""
    text = cv2.dilate((score > COMPONENT_THRESHOLD).astype(np.uint8), np.ones((3, 3), np.uint8))
    outlines, _ = cv2.findContours(text, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    boxes = np.array([cv2.boundingRect(outline) for outline in outlines]).reshape(-1, 2, 2)
    return STRIDE * (boxes[:, :1] - 0.5 + boxes[:, 1:] * UNIT_SQUARE)


def rotated_components(score: np.ndarray, geometry: np.ndarray, spec: ModelSpec) -> np.ndarray:
    quads = [_unshrunk(cells, spec) for cells in _regions(score, spec)]
    return from_top_left(np.array(quads).reshape(-1, 4, 2))


def ends(score: np.ndarray, geometry: np.ndarray, spec: ModelSpec) -> np.ndarray:
    """AdvancedEAST's: a region's head and tail pixels each vote for their two vertices.

    An end with no votes is taken from the region's own outline.
    """
    quads = []
    for cells in _regions(score, spec):
        codes = geometry[cells[:, 1], cells[:, 0]]
        outline = from_head(_unshrunk(cells, spec))
        voted = {}
        for end, is_ours in (((0, 3), codes[:, 1] < HEAD_BELOW), ((1, 2), codes[:, 1] >= TAIL_FROM)):
            voters = is_ours & (codes[:, 0] >= END_THRESHOLD)
            if voters.any():
                votes = STRIDE * cells[voters, None] + codes[voters, 2:].reshape(-1, 2, 2)
                voted[end] = np.average(votes, axis=0, weights=codes[voters, 0])
        # A squat or steep region's outline may call another of its sides the head.
        turns = [np.roll(outline, turn, axis=0) for turn in range(4)]
        quad = min(turns, key=lambda turned: sum(np.square(turned[list(end)] - at).sum() for end, at in voted.items()))
        for end, vertices in voted.items():
            quad[list(end)] = vertices
        quads.append(clockwise(quad))
    return from_top_left(np.array(quads).reshape(-1, 4, 2))


def _regions(score: np.ndarray, spec: ModelSpec) -> Iterator[np.ndarray]:
    """The (n, 2) columns and rows of each region above the threshold."""
    count, labels, boxes, _ = cv2.connectedComponentsWithStats((score > spec.score_threshold).astype(np.uint8))
    for label in range(1, count):
        left, top, width, height, _ = boxes[label]
        yield np.argwhere(labels[top : top + height, left : left + width] == label)[:, ::-1] + (left, top)


def _unshrunk(cells: np.ndarray, spec: ModelSpec) -> np.ndarray:
    """The rotated rectangle whose core these cells would be."""
    centre, sides, degrees = cv2.minAreaRect(STRIDE * cells.astype(np.float32))
    core, ratio = np.add(sides, STRIDE), ENCODINGS[spec.geometry].shrink_ratio
    whole = core + 2 * ratio * core.min() / (1 - 2 * ratio)
    return clockwise(cv2.boxPoints((centre, tuple(whole.tolist()), degrees)).astype(float))
