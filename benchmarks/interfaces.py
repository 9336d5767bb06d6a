"""The time that each other way of using the project takes, as a user would call it."""

from __future__ import annotations

import re
import shutil
import subprocess
import sys
import timeit
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Callable, Iterator, Sequence
from urllib.request import ProxyHandler, build_opener

from benchmarks import inputs
from benchmarks.tables import head, row
from east import Detector
from east.detection.network import SHIPPED_MODELS
from east.io.images import find_images

EAST = [sys.executable, "-c", "from east.cli.commands import main; main()"]
SAMPLE_SIZES = {inputs.SCENES: 24, inputs.PAGES: 4}
CLIENTS = 8
PDF_PAGES = 100
CHECKED_IMAGES = 10_000


def print_detecting(folders: dict[str, Path], tf1_python: str) -> None:
    samples = {kind: find_images(folders[kind])[:count] for kind, count in SAMPLE_SIZES.items()}
    head("ms an image", *(f"`{model}`, {kind}" for model in SHIPPED_MODELS for kind in samples))
    columns = [dict(_detecting(model, images, tf1_python)) for model in SHIPPED_MODELS for images in samples.values()]
    for name in columns[0]:
        row(name, *(f"{1000 * column[name]:.0f}" for column in columns))


def print_commands(data: Path, scratch: Path) -> None:
    head("command", "seconds")
    for name, command in _other_commands(data, scratch):
        row(name, f"{_seconds_of(command):.1f}")


def _detecting(model: str, images: Sequence[Path], tf1_python: str) -> Iterator[tuple[str, float]]:
    """Yield each interface's seconds for one image. A command's include its share of the start-up."""
    detector = Detector(model)
    detector(images[0])
    yield "`detector(path)`", _timed(lambda: [detector(image) for image in images]) / len(images)
    yield "`detector.map(paths)`", _timed(lambda: list(detector.map(images))) / len(images)
    yield f"`POST /detect`, from {CLIENTS} clients", _serving_seconds(model, images) / len(images)
    with TemporaryDirectory() as scratch:
        folder = inputs.link_many(images, Path(scratch, "images"), len(images))
        detect = [*EAST, "detect", folder, f"--model={model}"]
        evaluate = [tf1_python, "eval.py", f"--test_data_path={folder}"]
        commands: dict[str, Sequence[object]] = {
            "`east detect`": detect,
            "`east detect --crops`": [*detect, "--crops"],
            "`east detect --lines --crops --json`": [*detect, "--lines", "--crops", "--json"],
            "`eval.py` on Python 3.7, with ONNX": [*evaluate, f"--checkpoint_path={model}"],
            "the same, with the weights on TensorFlow 1.15": [*evaluate, f"--checkpoint_path=weights/{model}.npz"],
        }
        for number, (name, command) in enumerate(commands.items()):
            yield name, _seconds_of([*command, f"--output_dir={scratch}/{number}"]) / len(images)


def _serving_seconds(model: str, images: Sequence[Path]) -> float:
    with subprocess.Popen([*EAST, "serve", "--port=0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            (address,) = re.findall(r"http://\S+", server.stdout.readline())

            def post(image: Path) -> bytes:
                return build_opener(ProxyHandler({})).open(f"{address}/detect?model={model}", image.read_bytes()).read()

            post(images[0])
            with ThreadPoolExecutor(CLIENTS) as clients:
                return _timed(lambda: list(clients.map(post, images)))
        finally:
            server.terminate()


def _other_commands(data: Path, scratch: Path) -> Iterator[tuple[str, Sequence[object]]]:
    pdf = inputs.make_pdf(scratch / "scan.pdf", PDF_PAGES)
    for model in SHIPPED_MODELS:
        command = [*EAST, "detect", pdf, f"--model={model}", f"--output_dir={scratch / model}"]
        yield f"`east detect --model {model}`, a PDF of {PDF_PAGES} scanned pages", command

    images = find_images(data / "train_images")
    labels = [data / "train_gt" / f"gt_{image.stem}.txt" for image in images]
    many = inputs.link_many(images, scratch / "many", CHECKED_IMAGES)
    inputs.link_many(labels, many, CHECKED_IMAGES, prefix="gt_")
    yield f"`east check`, {CHECKED_IMAGES:,} images", [*EAST, "check", many]
    # Copies of the labels stand in for results. Links to the labels themselves would be taken for labels.
    copies = Path(shutil.copytree(data / "train_gt", scratch / "copies"))
    copied_labels = [copies / file.name for file in labels]
    results = inputs.link_many(copied_labels, scratch / "results", CHECKED_IMAGES, prefix="res_")
    yield f"`east score`, {CHECKED_IMAGES:,} results", [*EAST, "score", many, results]

    for model in SHIPPED_MODELS:
        files = [f"--checkpoint_path={model}", f"--output={scratch / model}.onnx"]
        calibration = f"--calibration_data_path={data / 'train_images'}"
        yield f"`export.py --int8`, `{model}`", [sys.executable, "export.py", *files, "--int8", calibration]


def _seconds_of(command: Sequence[object]) -> float:
    return _timed(lambda: subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL, check=True))


def _timed(work: Callable[[], object]) -> float:
    return timeit.timeit(work, number=1)
