"""The table of decoders, and `decode`, through which every map passes on its way to boxes."""

from __future__ import annotations

from dataclasses import replace
from typing import Callable, Collection, NamedTuple

import numpy as np

import lanms
from east.decoding import nms, regions
from east.decoding.curves import find_curves
from east.geometry.boxes import Boxes
from east.geometry.curves import pieces, shrink_curve
from east.geometry.encodings import ENCODINGS
from east.geometry.quads import STRIDE, min_area_rectangle, shrink
from east.spec import ModelSpec

WHOLE_BOX_GEOMETRIES = [name for name, encoding in ENCODINGS.items() if encoding.decode]


class Decoder(NamedTuple):
    find_quads: Callable[[np.ndarray, np.ndarray, ModelSpec], np.ndarray]
    geometries: Collection[str] = WHOLE_BOX_GEOMETRIES  # the ones that it can read
    follows_curves: bool = False  # whether curved words are taken out of the maps first


DECODERS = {
    "locality": Decoder(nms.locality_aware),
    "position": Decoder(nms.position_aware),
    "curves": Decoder(nms.position_aware, ["RBOX"], follows_curves=True),
    "lines": Decoder(nms.whole_lines),
    "corners": Decoder(nms.corner_redetection),
    "components": Decoder(regions.upright_components, ENCODINGS),
    "rotated_components": Decoder(regions.rotated_components, ENCODINGS),
    "ends": Decoder(regions.ends, ["ENDS"]),
}


def decode(score: np.ndarray, geometry: np.ndarray, spec: ModelSpec) -> Boxes:
    """Turn an (h, w) score map and its (h, w, channels) geometry into boxes, in the input's pixels."""
    decoder = DECODERS[spec.decoder]
    curves, straight_score = find_curves(score, geometry) if decoder.follows_curves else ([], score)
    rectangles = np.reshape([min_area_rectangle(curve) for curve in curves], (-1, 4, 2))
    quads = np.concatenate([rectangles, decoder.find_quads(straight_score, geometry, spec)])
    boxes = Boxes(quads, np.empty(len(quads)), dict(enumerate(curves)))
    return replace(boxes, scores=confidences(score, boxes))


def confidences(score: np.ndarray, boxes: Boxes) -> np.ndarray:
    """Return the mean score over each box's core, which is the only part of a word that is trained to score 1."""
    means = lanms.mean_scores(score, shrink(boxes.quads) / STRIDE)
    for number, curve in boxes.curves.items():
        means[number] = lanms.mean_scores(score, pieces(shrink_curve(curve)) / STRIDE).mean()
    return means
