"""Speed beside argman's network and RapidOCR: `make benchmark DATA=FOLDER`, with nothing else running. Linux only."""

from __future__ import annotations

import argparse
import json
import platform
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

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
SETTINGS = ("--model fast", "--model accurate --scales scout", "--model accurate --scales auto")
MANY_IMAGES = 5000


class Bench(NamedTuple):
    data: Path
    folders: dict[str, Path]  # of each kind of input
    tf1_python: str
    rivals_python: str
    scratch: Path

    def sample(self, kind: str) -> list[Path]:
        images = find_images(self.folders[kind])
        return images[:: max(1, len(images) // SAMPLE_IMAGES)]

    def time_rival(self, *arguments: Any) -> tuple[str, float]:
        script = Path(__file__).with_name("rivals.py")  # by path, so that our lanms does not hide theirs
        return _name_and_seconds(self.rivals_python, script, *arguments)


def scenes(bench: Bench) -> None:
    """Time whole processes on ICDAR 2015's test images. The quickest goes first, next to what it is compared with."""
    baseline_name, baseline = _name_and_seconds(bench.tf1_python, "-m", "benchmarks.on_tensorflow", "network")
    rival_name, rival = bench.time_rival("detector", *bench.sample(inputs.SCENES))

    def speeds(seconds: float) -> list[str]:
        return [f"{1000 * seconds:.0f}", f"{baseline / seconds:.1f}x", f"{rival / seconds:.1f}x"]

    head("detector", "ms an image", "over argman's", "over RapidOCR", "F", "first result, s", "peak MB")
    row(baseline_name, *speeds(baseline), "", "", "")
    row(rival_name, *speeds(rival), "", "", "")
    for flags in SETTINGS:
        with tempfile.TemporaryDirectory() as output:
            cost = run_whole_process(flags, bench.folders[inputs.SCENES], Path(output))
            f1 = score_results(LabelSource(bench.data / "test_gt"), Path(output)).score.f1
        others = f"{100 * f1:.2f}", f"{cost.first_result_seconds:.2f}", f"{cost.peak_mb:.0f}"
        row(f"`east detect {flags}`", *speeds(cost.seconds), *others)


def other_inputs(bench: Bench) -> None:
    head("ms an image (over RapidOCR; core-seconds)", "RapidOCR", *(f"`{flags}`" for flags in SETTINGS))
    for kind in (inputs.FORMS, inputs.PAGES, inputs.PHOTOS):
        if kind not in bench.folders:
            row(kind, "not run: give --forms")
            continue
        _, rival = bench.time_rival("detector", *bench.sample(kind))
        cells = []
        for flags in SETTINGS:
            with tempfile.TemporaryDirectory() as output:
                cost = run_whole_process(flags, bench.folders[kind], Path(output))
            cells.append(f"{1000 * cost.seconds:.0f} ({rival / cost.seconds:.1f}x; {cost.core_seconds:.2f})")
        row(kind, f"{1000 * rival:.0f}", *cells)


def memory(bench: Bench) -> None:
    """Show whether the peak grows with the number of images, by going round the scenes ten times."""
    links = inputs.link_many(find_images(bench.folders[inputs.SCENES]), bench.scratch / "links", MANY_IMAGES)
    with tempfile.TemporaryDirectory() as output:
        cost = run_whole_process(SETTINGS[0], links, Path(output))
    head(f"{MANY_IMAGES:,} images", "ms an image", "peak MB")
    row(f"`east detect {SETTINGS[0]}`", f"{1000 * cost.seconds:.0f}", f"{cost.peak_mb:.0f}")


def detecting(bench: Bench) -> None:
    interfaces.print_detecting(bench.folders, bench.tf1_python)


def commands(bench: Bench) -> None:
    interfaces.print_commands(bench.data, bench.scratch)


def stages(bench: Bench) -> None:
    spent = {model: stage_seconds(Detector(model), bench.sample(inputs.SCENES)) for model in SHIPPED_MODELS}
    head("one image at a time", "ms", *spent["accurate"])
    for model, parts in spent.items():
        total = sum(parts.values())
        row(f"`{model}`", f"{1000 * total:.0f}", *(f"{part / total:.0%}" for part in parts.values()))


def decoding(bench: Bench) -> None:
    candidates = nms.real_candidates(bench.sample(inputs.SCENES))
    np.savez(bench.scratch / "candidates.npz", *candidates)
    rival_name, rival = bench.time_rival("nms", bench.scratch / "candidates.npz")
    merges = {**nms.seconds_on(candidates), rival_name: rival}
    head(f"NMS, {np.mean([len(rows) for rows in candidates]):.0f} candidates an image", "ms", "over ours")
    for name, seconds in merges.items():
        row(name, f"{1000 * seconds:.3f}", f"{seconds / merges[nms.OURS]:.1f}x")

    head("decoder", *(f"{words:,} words, ms" for words in nms.WORD_COUNTS), "growth")
    for decoder, (few, many) in nms.growth().items():
        row(f"`{decoder}`", f"{1000 * few:.1f}", f"{1000 * many:.1f}", f"{many / few:.1f}x")


def training(bench: Bench) -> None:
    head("training", "figure")
    batches.print_rows(bench.data)
    for python in (bench.tf1_python, sys.executable):
        name, seconds = _name_and_seconds(python, "-m", "benchmarks.on_tensorflow", "step")
        row(name, f"{seconds:.2f} s")


PARTS = {
    part.__name__: part for part in (scenes, other_inputs, memory, detecting, commands, stages, decoding, training)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="ICDAR 2015, as train_images, train_gt, test_images and test_gt")
    parser.add_argument("--tf1_python", required=True, help="a Python with TensorFlow 1.15")
    parser.add_argument("--rivals_python", required=True, help="a Python with benchmarks/requirements.txt")
    parser.add_argument("--forms", type=Path, help="a folder of scanned forms, such as FUNSD's testing_data/images")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS), help="the tables (default: all)")
    flags = parser.parse_args()
    print(f"Python {platform.python_version()}, {cv2.getNumberOfCPUs()} cores")
    with tempfile.TemporaryDirectory() as scratch:
        folders = inputs.make_inputs(flags.data / "test_images", flags.forms, Path(scratch))
        for part in flags.parts:
            PARTS[part](Bench(flags.data, folders, flags.tf1_python, flags.rivals_python, Path(scratch)))


def _name_and_seconds(python: str, *arguments: Any) -> tuple[str, float]:
    name, seconds = json.loads(subprocess.check_output([python, *arguments]).splitlines()[-1])
    return name, seconds


if __name__ == "__main__":
    run_command(main)
