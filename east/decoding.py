"""From a network's score and geometry maps to boxes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

import lanms
from east.geometry import STRIDE, bounds, decode_rbox, shrink
from east.spec import ModelSpec

GEOMETRY_DECODERS = {"RBOX": decode_rbox}


@dataclass(frozen=True)
class Detections:
    """The words in one image, most confident first."""

    quads: np.ndarray  # (n, 4, 2) x, y pixels, clockwise
    scores: np.ndarray  # (n,) confidences in [0, 1]

    def __len__(self) -> int:
        return len(self.quads)

    def upright(self) -> Detections:
        """The upright rectangle round each word."""
        return Detections(bounds(self.quads), self.scores)

    @classmethod
    def ranked(cls, quads: np.ndarray, scores: np.ndarray, min_confidence: float = 0) -> Detections:
        """Those that reach `min_confidence`, in order."""
        order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= min_confidence)]
        return cls(quads[order], scores[order])


def decode(score: np.ndarray, geometry: np.ndarray, spec: ModelSpec) -> Detections:
    """Turn an (h, w) score map and its (h, w, channels) geometry into boxes, in the network's input pixels."""
    quads = DECODERS[spec.decoder](score, geometry, spec)
    quads = quads[lanms.mean_scores(score, quads / STRIDE) > spec.box_threshold]
    return Detections.ranked(quads, confidences(score, quads), spec.min_confidence)


def confidences(score: np.ndarray, quads: np.ndarray) -> np.ndarray:
    """The mean score over each box's core. Only there is a word trained to score 1."""
    return lanms.mean_scores(score, shrink(quads) / STRIDE)


def _propose(score: np.ndarray, geometry: np.ndarray, spec: ModelSpec) -> tuple[np.ndarray, np.ndarray]:
    """A row of eight coordinates and a score for each cell above the threshold, and that cell's column and row."""
    rows, columns = np.nonzero(score > spec.score_threshold)
    cells = np.column_stack([columns, rows])
    quads = GEOMETRY_DECODERS[spec.geometry](geometry[rows, columns], cells * STRIDE)
    return np.column_stack([quads.reshape(-1, 8), score[rows, columns]]), cells


def _locality_aware(score: np.ndarray, geometry: np.ndarray, spec: ModelSpec) -> np.ndarray:
    proposals, _ = _propose(score, geometry, spec)
    return lanms.merge_quadrangle_n9(proposals, spec.nms_threshold)[:, :8].reshape(-1, 4, 2)


def _position_aware(score: np.ndarray, geometry: np.ndarray, spec: ModelSpec) -> np.ndarray:
    proposals, cells = _propose(score, geometry, spec)
    return lanms.merge_by_position(proposals, cells, STRIDE, spec.nms_threshold)[:, :8].reshape(-1, 4, 2)


DECODERS = {"locality": _locality_aware, "position": _position_aware}
