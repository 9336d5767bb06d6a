"""Compare heads, losses, context and decoders on ICDAR 2015's validation images: `python -m benchmarks.ablation`."""

from __future__ import annotations

from pathlib import Path
from statistics import mean
from typing import Sequence

from benchmarks.experiments import experiment_parser, train_all
from benchmarks.tables import head, percents, row
from benchmarks.thresholds import Remembering, Tuned, tune, validation_samples
from east.errors import run_command
from eval import load_network

SEEDS = (0, 1, 2)
VARIANTS = ("lstm", "quad", "class_balanced", "distance_weighted", "advanced_east")  # recipes
DECODERS = ("locality", "position", "corners", "components", "rotated_components")


def main(argv: Sequence[str] | None = None) -> None:
    parser = experiment_parser(__doc__, "ablation")
    parser.add_argument("--training_data_path", type=Path, required=True)
    parser.add_argument("--gt_path", type=Path)
    flags, training_flags = parser.parse_known_args(argv)
    samples = validation_samples(flags.training_data_path, flags.gt_path)
    baselines = {flags.runs / f"baseline{seed}": ["--recipe=baseline", f"--seed={seed}"] for seed in SEEDS}
    variants = {flags.runs / name: [f"--recipe={name}"] for name in VARIANTS}
    data = [f"--training_data_path={flags.training_data_path}", f"--gt_path={flags.gt_path or ''}"]
    train_all({**variants, **baselines}, data + training_flags, flags.jobs)

    by_decoder: dict[str, list[Tuned]] = {decoder: [] for decoder in DECODERS}
    for folder in baselines:
        network = Remembering(load_network(str(folder), gpus="0"))
        for decoder, results in by_decoder.items():
            results.append(tune(network, samples, decoder=decoder))
    baseline = mean(result.f1 for result in by_decoder["locality"])

    def show(name: str, result: Tuned) -> None:
        gain = f"{100 * (result.f1 - baseline):+.1f}"
        row(name, *percents(result.precision, result.recall, result.f1), gain, *percents(result.average_precision))

    head("recipe", "P", "R", "F", "over the baselines' mean", "AP")
    for seed, result in zip(SEEDS, by_decoder["locality"]):
        show(f"`baseline`, seed {seed}", result)
    for folder in variants:
        show(f"`{folder.name}`", tune(Remembering(load_network(str(folder), gpus="0")), samples))

    head("decoder", *(f"F, seed {seed}" for seed in SEEDS), "mean gain")
    for decoder, results in by_decoder.items():
        figures = [result.f1 for result in results]
        row(f"`{decoder}`", *percents(*figures), f"{100 * (mean(figures) - baseline):+.1f}")


if __name__ == "__main__":
    run_command(main)
