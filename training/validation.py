"""Running a model over labelled images: to score it, and to find where it sees text that is not there."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Sequence

from tqdm import tqdm

from east import Detector
from east.dataset import Sample
from east.errors import InputError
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


def mine_hard_negatives(detector: Detector, samples: Sequence[Sample], path: Path, reuse: bool) -> list[Spot]:
    """The false detections. They are kept in `path`, for a resumed run to `reuse`."""
    if not (reuse and path.exists()):
        images = enumerate(evaluate(detector, samples, "mining hard negatives").images)
        spots = [Spot.at(index, quad) for index, image in images for quad in image.found.quads[image.verdict.false]]
        write_whole(path, json.dumps(spots).encode())
    return _read_spots(path)


def read_hard_negatives(path: Path, images: int) -> list[Spot]:
    """What another run's search found. It names images by their order, so they must be the same ones."""
    spots = _read_spots(path)
    if not all(0 <= spot.sample < images for spot in spots):
        raise InputError(f"{path}: these hard negatives are from other images than this run's {images}")
    return spots


def _read_spots(path: Path) -> list[Spot]:
    try:
        rows = json.loads(path.read_bytes())
        return [Spot(int(sample), float(x), float(y), *map(float, height)) for sample, x, y, *height in rows]
    except (TypeError, ValueError) as error:
        raise InputError(f"{path}: not a run's hard_negatives-STEP.json ({error})") from error
