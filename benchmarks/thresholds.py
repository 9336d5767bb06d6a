"""Print validation F for a grid of thresholds, to choose a model's own: `python -m benchmarks.thresholds`."""

from __future__ import annotations

import argparse
import zlib
from pathlib import Path

import numpy as np

from east import Detector, InputError
from east.dataset import load_samples, split_validation
from east.errors import run_command
from east.flags import add_options, options_in
from east.network import Network
from eval import load_network
from training.validation import evaluate

SCORE_THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9)
MIN_CONFIDENCES = (0, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9)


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--training_data_path", type=Path, required=True)
    parser.add_argument("--gt_path", type=Path)
    parser.add_argument("--checkpoint_path", default="accurate")
    add_options(parser)
    flags = parser.parse_args()
    _, samples = split_validation(load_samples(flags.training_data_path, flags.gt_path))
    if not samples:
        raise InputError(f"{flags.training_data_path}: none of these images are held out for validation")
    network = Remembering(load_network(flags.checkpoint_path, gpus="0"))

    print("| score_threshold \\ min_confidence |", " | ".join(map(str, MIN_CONFIDENCES)), "| AP |")
    print("|---" * (2 + len(MIN_CONFIDENCES)) + "|")
    for threshold in SCORE_THRESHOLDS:
        options = {**options_in(flags), "score_threshold": threshold, "min_confidence": 0}
        curve = evaluate(Detector(network, **options), samples).curve
        assert curve  # a Detector gives confidences
        row = [np.append(0, curve.f1)[np.count_nonzero(curve.confidence >= least)] for least in MIN_CONFIDENCES]
        print(
            f"| {threshold} |", " | ".join(f"{100 * x:.1f}" for x in (*row, curve.average_precision)), "|", flush=True
        )


if __name__ == "__main__":
    run_command(main)
