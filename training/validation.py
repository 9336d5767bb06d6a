"""Running a model over labelled images: to score it, and to find where it sees text that is not there."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Iterator, Sequence

import numpy as np
from tqdm import tqdm

from east import Detector
from east.dataset import Sample
from east.output_folder import write_whole
from east.results import round_quads
from east.scoring import Score, match, score_image
from icdar import Spot


def validate(detector: Detector, samples: Sequence[Sample]) -> Score:
    found = _detect(detector, samples, "validating")
    return sum((score_image(sample.words, quads) for sample, quads in zip(samples, found)), Score())


def mine_hard_negatives(detector: Detector, samples: Sequence[Sample], path: Path, reuse: bool) -> list[Spot]:
    """The centres of the false detections. They are kept in `path`, for a resumed run to `reuse`."""
    if not (reuse and path.exists()):
        spots = []
        for index, quads in enumerate(_detect(detector, samples, "mining hard negatives")):
            _, false = match(samples[index].words, quads)
            spots += [Spot.at(index, quad) for quad in quads[false]]
        write_whole(path, json.dumps(spots).encode())
    # A resumed run may have been given fewer images.
    return [Spot(*spot) for spot in json.loads(path.read_text()) if spot[0] < len(samples)]


def _detect(detector: Detector, samples: Sequence[Sample], activity: str) -> Iterator[np.ndarray]:
    for sample in tqdm(samples, activity, unit="image", leave=False, disable=None):
        yield round_quads(detector(sample.path).quads)  # as a result file would have them
