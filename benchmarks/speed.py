"""Every speed figure in the docs: `make benchmark DATA=FOLDER`, with nothing else running. Linux only."""

from __future__ import annotations

import argparse
import json
import platform
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks import batches, inputs, interfaces, nms
from benchmarks.detection import run_whole_process, stage_seconds
from benchmarks.tables import head, row
from east import Detector
from east.cli.running import run_command
from east.datasets.dataset import LabelSource
from east.detection.network import SHIPPED_MODELS
from east.evaluation.scoring import score_results
from east.io.images import find_images

SAMPLE_IMAGES = 50
SETTINGS = ("--model accurate", "--model accurate --scales scout", "--model fast")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="ICDAR 2015, as train_images, train_gt, test_images and test_gt")
    parser.add_argument("--tf1_python", required=True, help="a Python with TensorFlow 1.15")
    parser.add_argument("--rivals_python", required=True, help="a Python with benchmarks/requirements.txt")
    parser.add_argument("--many", type=int, default=5000, help="images in the test of memory's growth; 0 skips it")
    parser.add_argument("--forms", type=Path, help="a folder of scanned forms, such as FUNSD's testing_data/images")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        _print_tables(flags, Path(scratch))


def _print_tables(flags: argparse.Namespace, scratch: Path) -> None:
    folders = inputs.make_inputs(flags.data / "test_images", flags.forms, scratch)
    samples = {kind: _spread(find_images(folder)) for kind, folder in folders.items()}
    sample = samples[inputs.SCENES]
    candidates = nms.real_candidates(sample)

    np.savez(scratch / "candidates.npz", *candidates)
    script = Path(__file__).with_name("rivals.py")  # by path, so that our lanms does not hide theirs
    rivals = _run_for_json(flags.rivals_python, script, scratch / "candidates.npz", json.dumps(samples, default=str))
    rivals_name, rivals_seconds = rivals["detector"]
    old, new = (
        _run_for_json(python, "-m", "benchmarks.on_tensorflow") for python in (flags.tf1_python, sys.executable)
    )

    print(f"Python {platform.python_version()}, {cv2.getNumberOfCPUs()} cores")
    head("detector", "ms an image", "speed", "F", "first result, s", "peak MB")
    for name, seconds in (
        (f"argman's network alone, {old['name']}", old["network"]),
        (rivals_name, rivals_seconds[inputs.SCENES]),
    ):
        row(name, f"{1000 * seconds:.0f}", f"{old['network'] / seconds:.1f}x", "", "", "")
    _whole_processes(flags.data, flags.many, old["network"], scratch)
    _other_inputs(folders, rivals_seconds)
    interfaces.print_tables(flags.data, folders, flags.tf1_python, scratch)

    stages = {model: stage_seconds(Detector(model), sample) for model in SHIPPED_MODELS}
    head("one image at a time", "ms", *stages["accurate"])
    for model, parts in stages.items():
        total = sum(parts.values())
        row(f"`{model}`", f"{1000 * total:.0f}", *(f"{part / total:.0%}" for part in parts.values()))

    merges = {**nms.seconds_on(candidates), **dict([rivals["nms"]])}
    head(f"NMS, {np.mean([len(rows) for rows in candidates]):.0f} candidates an image", "ms", "over ours")
    for name, seconds in merges.items():
        row(name, f"{1000 * seconds:.3f}", f"{seconds / merges[nms.OURS]:.1f}x")

    head("decoder", *(f"{words:,} words, ms" for words in nms.WORD_COUNTS), "growth")
    for decoder, (few, many) in nms.growth().items():
        row(f"`{decoder}`", f"{1000 * few:.1f}", f"{1000 * many:.1f}", f"{many / few:.1f}x")

    head("training", "figure")
    batches.print_rows(flags.data)
    for run in (old, new):
        speed = f"{run['step']:.2f} s, {old['step'] / run['step']:.1f}x"
        row(f"a step of the `cpu` recipe, {run['name']}, {run['dtype']}", speed)


def _spread(images: list[Path]) -> list[Path]:
    return images[:: max(1, len(images) // SAMPLE_IMAGES)]


def _whole_processes(data: Path, many: int, baseline: float, scratch: Path) -> None:
    def show(name: str, flags: str, folder: Path, labels: Path | None = None) -> None:
        with tempfile.TemporaryDirectory() as output:
            cost = run_whole_process(flags, folder, Path(output))
            f1 = f"{100 * score_results(LabelSource(labels), Path(output)).score.f1:.2f}" if labels else ""
        speed = f"{1000 * cost.seconds:.0f}", f"{baseline / cost.seconds:.1f}x"
        row(name, *speed, f1, f"{cost.first_result_seconds:.2f}", f"{cost.peak_mb:.0f}")

    for flags in SETTINGS:
        show(f"`east detect {flags}`", flags, data / "test_images", data / "test_gt")
    if many:
        links = inputs.link_many(find_images(data / "test_images"), scratch / "links", many)
        show(f"the same on {many:,} images", SETTINGS[-1], links)


def _other_inputs(folders: dict[str, Path], rivals_seconds: dict[str, float]) -> None:
    head("ms an image (speed over RapidOCR's)", "RapidOCR", *(f"`{flags}`" for flags in SETTINGS))
    for kind, folder in folders.items():
        if kind == inputs.SCENES:
            continue
        cells = []
        for flags in SETTINGS:
            with tempfile.TemporaryDirectory() as output:
                seconds = run_whole_process(flags, folder, Path(output)).seconds
            cells.append(f"{1000 * seconds:.0f} ({rivals_seconds[kind] / seconds:.1f}x)")
        row(kind, f"{1000 * rivals_seconds[kind]:.0f}", *cells)


def _run_for_json(python: str, *arguments: Any) -> dict[str, Any]:
    return json.loads(subprocess.check_output([python, *arguments]).splitlines()[-1])


if __name__ == "__main__":
    run_command(main)
