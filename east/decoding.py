"""From a network's score and geometry maps to boxes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

import lanms
from east.geometry import STRIDE, cells_inside, decode_rbox, shrink
from east.spec import ModelSpec

GEOMETRY_DECODERS = {"RBOX": decode_rbox}


@dataclass(frozen=True)
class Detections:
    """The words in one image, most confident first."""

    quads: np.ndarray  # (n, 4, 2) x, y pixels, clockwise
    scores: np.ndarray  # (n,) confidences in [0, 1]

    def __len__(self) -> int:
        return len(self.quads)


def decode(score: np.ndarray, geometry: np.ndarray, spec: ModelSpec) -> Detections:
    """Turn an (h, w) score map and its (h, w, channels) geometry into boxes, in the network's input pixels."""
    rows, columns = np.nonzero(score > spec.score_threshold)
    proposals = GEOMETRY_DECODERS[spec.geometry](geometry[rows, columns], np.column_stack([columns, rows]) * STRIDE)
    candidates = np.column_stack([proposals.reshape(-1, 8), score[rows, columns]])
    quads = lanms.merge_quadrangle_n9(candidates, spec.nms_threshold)[:, :8].reshape(-1, 4, 2)

    coverage = np.array([_mean_score(score, quad) for quad in quads])
    # Only a word's core is trained to score 1, so only there does the mean read as a confidence.
    confidence = np.array([_mean_score(score, shrink(quad)) for quad in quads])
    kept = np.flatnonzero((coverage > spec.box_threshold) & (confidence >= spec.min_confidence))
    kept = kept[np.argsort(-confidence[kept], kind="stable")]
    return Detections(quads[kept], confidence[kept])


def _mean_score(score: np.ndarray, quad: np.ndarray) -> float:
    values = score[cells_inside(quad, score.shape)]
    if values.size:
        return float(values.mean())
    # A thin quad can pass between the cells.
    column, row = np.clip(np.rint(quad.mean(axis=0) / STRIDE), 0, np.array(score.shape[::-1]) - 1).astype(int)
    return float(score[row, column])
