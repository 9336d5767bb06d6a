"""Running a model over labelled images: to score it, and to find where it sees text that is not there."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Sequence

from tqdm import tqdm

from east import Detector
from east.dataset import Sample
from east.output_folder import write_whole
from east.results import rounded
from east.scoring import Evaluation, Score
from icdar import Spot


def evaluate(detector: Detector, samples: Sequence[Sample], activity: str = "validating") -> Evaluation:
    evaluation = Evaluation()
    for sample in tqdm(samples, activity, unit="image", leave=False, disable=None):
        evaluation.add(sample.path.name, sample.words, rounded(detector(sample.path)))  # as a result file has them
    return evaluation


def validate(detector: Detector, samples: Sequence[Sample]) -> Score:
    return evaluate(detector, samples).score


def mine_hard_negatives(detector: Detector, samples: Sequence[Sample], path: Path, reuse: bool) -> bytes:
    """The false detections, as JSON rows of a `Spot`. They are kept in `path`, for a resumed run to `reuse`."""
    if not (reuse and path.exists()):
        images = enumerate(evaluate(detector, samples, "mining hard negatives").images)
        spots = [Spot.at(index, quad) for index, image in images for quad in image.found.quads[image.verdict.false]]
        write_whole(path, json.dumps(spots).encode())
    return path.read_bytes()
