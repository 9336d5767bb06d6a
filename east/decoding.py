"""From a network's score and geometry maps to boxes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Callable, Collection, NamedTuple

import numpy as np

import lanms
from east import regions
from east.encodings import ENCODINGS
from east.geometry import STRIDE, bounds, edge_lengths, shrink
from east.lines import join_pieces
from east.spec import ModelSpec

CORNER_REACH, CORNER_BOX_THRESHOLD = 2, 0.01  # the reach is in short sides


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
    quads = DECODERS[spec.decoder].find(score, geometry, spec)
    return Detections.ranked(quads, confidences(score, quads), spec.min_confidence)


def confidences(score: np.ndarray, quads: np.ndarray) -> np.ndarray:
    """The mean score over each box's core. Only there is a word trained to score 1."""
    return lanms.mean_scores(score, shrink(quads) / STRIDE)


def _locality_aware(score: np.ndarray, geometry: np.ndarray, spec: ModelSpec) -> np.ndarray:
    proposals, _ = propose(score, geometry, spec)
    return _supported(lanms.merge_quadrangle_n9(proposals, spec.nms_threshold), score, spec)


def _position_aware(score: np.ndarray, geometry: np.ndarray, spec: ModelSpec) -> np.ndarray:
    proposals, cells = propose(score, geometry, spec)
    return _supported(lanms.merge_by_position(proposals, cells, STRIDE, spec.nms_threshold), score, spec)


def _whole_lines(score: np.ndarray, geometry: np.ndarray, spec: ModelSpec) -> np.ndarray:
    return join_pieces(_position_aware(score, geometry, spec))


def _corners_again(score: np.ndarray, geometry: np.ndarray, spec: ModelSpec) -> np.ndarray:
    """Decode, then decode again from only the cells near the first boxes' corners."""
    near = np.zeros(score.shape, bool)
    for quad in _locality_aware(score, geometry, spec) / STRIDE:
        reach = CORNER_REACH * edge_lengths(quad).min()
        for left, top, right, bottom in np.ceil(np.hstack([quad - reach, quad + reach])).clip(0).astype(int):
            near[top:bottom, left:right] = True
    return _locality_aware(score * near, geometry, replace(spec, box_threshold=CORNER_BOX_THRESHOLD))


def propose(score: np.ndarray, geometry: np.ndarray, spec: ModelSpec) -> tuple[np.ndarray, np.ndarray]:
    """A row of eight coordinates and a score for each cell above the threshold, and that cell's column and row."""
    rows, columns = np.nonzero(score > spec.score_threshold)
    cells, to_quads = np.column_stack([columns, rows]), ENCODINGS[spec.geometry].decode
    assert to_quads  # DECODERS says which geometries each can read
    quads = to_quads(geometry[rows, columns], cells * STRIDE)
    return np.column_stack([quads.reshape(-1, 8), score[rows, columns]]), cells


def _supported(merged: np.ndarray, score: np.ndarray, spec: ModelSpec) -> np.ndarray:
    quads = merged[:, :8].reshape(-1, 4, 2)
    return quads[lanms.mean_scores(score, quads / STRIDE) > spec.box_threshold]


WHOLE_BOXES = [name for name, encoding in ENCODINGS.items() if encoding.decode]


class Decoder(NamedTuple):
    find: Callable[[np.ndarray, np.ndarray, ModelSpec], np.ndarray]
    geometries: Collection[str] = WHOLE_BOXES


DECODERS = {
    "locality": Decoder(_locality_aware),
    "position": Decoder(_position_aware),
    "lines": Decoder(_whole_lines),
    "corners": Decoder(_corners_again),
    "components": Decoder(regions.upright_components, ENCODINGS),
    "rotated_components": Decoder(regions.rotated_components, ENCODINGS),
    "ends": Decoder(regions.ends, ["ENDS"]),
}
