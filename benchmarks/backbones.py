"""Train the paper's three backbones, and score them on ICDAR 2015: `python -m benchmarks.backbones`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Sequence

import export
from benchmarks.experiments import experiment_parser, train_all
from benchmarks.tables import head, percents, row
from benchmarks.thresholds import Remembering, tune, validation_samples
from east import Detector
from east.dataset import Sample, load_samples
from east.errors import run_command
from east.network import Network, OnnxNetwork
from training.settings import Settings
from training.validation import validate

FIRST_STAGES = ("pvanet", "vgg16")
SECOND_STAGES = {"pvanet2x": "pvanet", "vgg16_refine": "vgg16"}  # and the run that each starts from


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
    runs = trained(flags.runs, data + training_flags, flags.jobs)

    networks = [exported(run) for run in runs]
    head("recipe", "crops in its last stage", "thresholds", "validation F", *(("test P", "R", "F") if test_set else ()))
    for run, network in zip(runs, networks):
        row(*scored(run, network, held_out, test_set))


def trained(folder: Path, shared_flags: Sequence[str], jobs: int) -> list[Path]:
    """Each backbone's last run. Only PVANet is quick enough to search for hard negatives, so the others take its."""
    train_all({folder / name: [f"--recipe={name}"] for name in FIRST_STAGES}, shared_flags, jobs)
    found = max((folder / "pvanet").glob("hard_negatives-*.json"), key=os.path.getmtime, default="")
    second_stages = {
        folder / name: [
            f"--recipe={name}",
            f"--pretrained_model_path={folder / start}",
            f"--hard_negatives_path={found}",
        ]
        for name, start in SECOND_STAGES.items()
    }
    train_all(second_stages, shared_flags, jobs)
    return [folder / "pvanet", *second_stages]


def exported(run: Path) -> Network:
    """In float, so with the checkpoint's own results. ONNX Runtime is quicker than TensorFlow, and VGG16 is slow."""
    path = run.with_suffix(".onnx")
    export.main([f"--checkpoint_path={run}", f"--output={path}"])
    return OnnxNetwork(path)


def scored(run: Path, network: Network, held_out: Sequence[Sample], test_set: Sequence[Sample]) -> list[str]:
    """A row of the table. Validation alone chooses the thresholds."""
    settings, best = Settings.of_run(run), tune(Remembering(network), held_out)
    figures = [best.f1]
    if test_set:
        score = validate(Detector(network, **best.options), test_set)
        figures += [score.precision, score.recall, score.f1]
    crops = f"{settings.max_steps * settings.batch_size_per_gpu:,} of {settings.input_size}²"
    return [f"`{run.name}`", crops, f"{best.score_threshold}, {best.min_confidence}", *percents(*figures)]


if __name__ == "__main__":
    run_command(main)
