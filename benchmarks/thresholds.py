"""Print validation F for a grid of thresholds, to choose a model's own: `python -m benchmarks.thresholds`."""

from __future__ import annotations

import argparse
import zlib
from itertools import chain
from pathlib import Path
from typing import Any, Iterator, NamedTuple, Sequence

import numpy as np

from benchmarks.tables import head, percents, row
from east import Detector, InputError
from east.dataset import Sample, load_samples, split_validation
from east.errors import run_command
from east.flags import add_options, options_in
from east.network import Network
from eval import load_network
from training.validation import evaluate

# The class-balanced losses score text and its surroundings high, so they need the top of each range.
SCORE_THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98)
MIN_CONFIDENCES = (0, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 0.98, 0.99)


class Remembering(Network):
    """Runs a network once for each view, however often it is asked."""

    def __init__(self, network: Network) -> None:
        self._network, self.spec = network, network.spec
        self._maps: dict[tuple, tuple[np.ndarray, np.ndarray]] = {}

    def __call__(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        key = (image.shape, zlib.crc32(image.tobytes()))
        if key not in self._maps:
            self._maps[key] = self._network(image)
        return self._maps[key]


class Tuned(NamedTuple):
    """One point of the grid."""

    score_threshold: float
    min_confidence: float
    precision: float
    recall: float
    f1: float
    average_precision: float  # over every confidence, at this score threshold

    @property
    def options(self) -> dict[str, float]:
        return {"score_threshold": self.score_threshold, "min_confidence": self.min_confidence}


def grid(network: Network, samples: Sequence[Sample], **options: Any) -> Iterator[list[Tuned]]:
    """A row for each score threshold."""
    for threshold in SCORE_THRESHOLDS:
        detector = Detector(network, **{**options, "score_threshold": threshold, "min_confidence": 0})
        curve = evaluate(detector, samples).curve
        assert curve  # a Detector gives confidences
        by_count = np.vstack([np.zeros(3), np.column_stack([curve.precision, curve.recall, curve.f1])]).tolist()
        figures = {least: by_count[np.count_nonzero(curve.confidence >= least)] for least in MIN_CONFIDENCES}
        yield [Tuned(threshold, least, p, r, f, curve.average_precision) for least, (p, r, f) in figures.items()]


def tune(network: Network, samples: Sequence[Sample], **options: Any) -> Tuned:
    """The grid's best point."""
    return max(chain.from_iterable(grid(network, samples, **options)), key=lambda point: point.f1)


def validation_samples(images: Path, labels: Path | None) -> list[Sample]:
    _, samples = split_validation(load_samples(images, labels))
    if not samples:
        raise InputError(f"{images}: none of these images are held out for validation")
    return samples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--training_data_path", type=Path, required=True)
    parser.add_argument("--gt_path", type=Path)
    parser.add_argument("--checkpoint_path", default="accurate")
    add_options(parser)
    flags = parser.parse_args()
    samples = validation_samples(flags.training_data_path, flags.gt_path)
    network = Remembering(load_network(flags.checkpoint_path, gpus="0"))

    head("score_threshold \\ min_confidence", *MIN_CONFIDENCES, "AP")
    for points in grid(network, samples, **options_in(flags)):
        row(points[0].score_threshold, *percents(*(point.f1 for point in points), points[0].average_precision))


if __name__ == "__main__":
    run_command(main)
