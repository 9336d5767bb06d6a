"""Train the paper's three backbones, and score them on ICDAR 2015: `python -m benchmarks.backbones`."""

from __future__ import annotations

from pathlib import Path
from typing import Sequence

from benchmarks.experiments import experiment_parser, train_all
from benchmarks.tables import head, percents, row
from benchmarks.thresholds import Remembering, tune, validation_samples
from east import Detector
from east.dataset import load_samples
from east.errors import run_command
from eval import load_network
from training.settings import Settings
from training.validation import validate

RECIPES = ("vgg16", "pvanet", "pvanet2x")


def main(argv: Sequence[str] | None = None) -> None:
    parser = experiment_parser(__doc__, "backbones")
    parser.add_argument("--training_data_path", type=Path, required=True)
    parser.add_argument("--gt_path", type=Path)
    parser.add_argument(
        "--test", type=Path, nargs=2, metavar=("IMAGES", "LABELS"), help="also score finished runs here"
    )
    flags, training_flags = parser.parse_known_args(argv)
    held_out = validation_samples(flags.training_data_path, flags.gt_path)
    test_set = load_samples(*flags.test) if flags.test else []
    data = [f"--training_data_path={flags.training_data_path}", f"--gt_path={flags.gt_path or ''}"]
    train_all({flags.runs / name: [f"--recipe={name}"] for name in RECIPES}, data + training_flags, flags.jobs)

    head("recipe", "crops seen", "validation F", *(("test P", "R", "F") if test_set else ()))
    for name in RECIPES:
        settings, network = Settings.of_run(flags.runs / name), load_network(str(flags.runs / name), gpus="0")
        best = tune(Remembering(network), held_out)
        figures = [best.f1]
        if test_set:
            score = validate(Detector(network, **best.options), test_set)
            figures += [score.precision, score.recall, score.f1]
        crops = f"{settings.max_steps * settings.batch_size_per_gpu:,} of {settings.input_size}²"
        row(f"`{name}`", crops, *percents(*figures))


if __name__ == "__main__":
    run_command(main)
