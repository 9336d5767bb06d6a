"""Whether GPUs would wait for data: `python -m benchmarks.batches ICDAR_2015_FOLDER`, or part of `make benchmark`."""

from __future__ import annotations

import argparse
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Sequence

import cv2
import numpy as np

from benchmarks.inputs import enlarged_photo
from benchmarks.tables import head, row
from data_util import BatchMaker, Towers, read_batches
from east.cli.running import run_command
from east.datasets.dataset import Sample, load_samples
from east.io.images import image_size
from nets.tf import tf
from settings import Settings
from training.batches import BatchInputs

STEPS = 60
GPUS = 4
LARGE_PHOTOS, LARGE_SIZE = 150, (5000, 3750)


def print_rows(data: Path) -> None:
    samples = load_samples(data / "train_images", data / "train_gt")
    cv2.setNumThreads(1)
    settings = Settings(num_readers=1)
    row("argman's crops of 512² with their targets, one core", _speed(BatchMaker(samples, settings), range(STEPS)))
    row(f"the trainer's own time to take in a crop, for {GPUS} GPUs", f"{1000 * _receiving_seconds(samples):.3f} ms")

    with tempfile.TemporaryDirectory() as photos, tempfile.TemporaryDirectory() as tiles:
        large = _enlarge(samples[:LARGE_PHOTOS], Path(photos))
        megabytes = np.mean([sample.path.stat().st_size for sample in large]) / 1e6
        maker = BatchMaker(large, settings, tile_folder=Path(tiles))
        name = f"the same crops from {LARGE_PHOTOS} photos of {LARGE_SIZE[0]}x{LARGE_SIZE[1]} and {megabytes:.1f} MB"
        row(f"{name}: the first {STEPS} batches, which tile them", _speed(maker, range(STEPS)))
        row(f"the next {STEPS} batches", _speed(maker, range(STEPS, 2 * STEPS)))
        row("each photo's tiles", f"{np.mean([file.stat().st_size for file in Path(tiles).iterdir()]) / 1e6:.1f} MB")


def _speed(maker: BatchMaker, steps: range) -> str:
    start = time.perf_counter()
    for step in steps:
        maker(step)
    return f"{len(steps) * maker.settings.batch_size_per_gpu / (time.perf_counter() - start):.0f} a second"


def _receiving_seconds(samples: Sequence[Sample]) -> float:
    """Return the CPU time that this process spends on each crop, from a reader until TensorFlow holds it."""
    settings = Settings(num_readers=2)
    with tf.Graph().as_default(), tf.Session() as session:
        inputs = BatchInputs(settings, GPUS)
        # One value from each tower's share of each array is read, so that TensorFlow can skip none of them.
        values = [maps[-1, -1, -1] for images, targets, _ in inputs.for_each_tower() for maps in (images, *targets)]
        with closing(read_batches(BatchMaker(samples, settings, towers=Towers(GPUS)), range(STEPS), 2)) as stream:
            session.run(values, inputs.feed(next(stream)[0]))
            start = time.process_time()
            for (batch,) in stream:
                session.run(values, inputs.feed(batch))
            return (time.process_time() - start) / ((STEPS - 1) * GPUS * settings.batch_size_per_gpu)


def _enlarge(samples: Sequence[Sample], folder: Path) -> list[Sample]:
    enlarged = []
    for sample in samples:
        image = cv2.imread(str(sample.path))
        assert image is not None
        path = folder / sample.path.name
        cv2.imwrite(str(path), enlarged_photo(image, LARGE_SIZE))
        enlarged.append(Sample(path, replace(sample.words, quads=sample.words.quads * LARGE_SIZE / image_size(image))))
    return enlarged


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="ICDAR 2015, with the folders train_images and train_gt")
    data = parser.parse_args().data
    head("training", "figure")
    print_rows(data)


if __name__ == "__main__":
    run_command(main)
