"""How a model copes with photos unlike ICDAR 2015's: `python -m benchmarks.robustness`. Prints the docs' table."""

from __future__ import annotations

import argparse
from functools import partial
from pathlib import Path
from typing import Sequence

import cv2
import numpy as np
import shapely
from tqdm import tqdm

from benchmarks.breadth import count_mostly_under
from benchmarks.flags import add_data_flags, add_model_flag
from benchmarks.tables import head, percents, row
from benchmarks.thresholds import validation_samples
from east import Detector
from east.cli.flags import add_detector_options, detector_options
from east.cli.running import run_command
from east.datasets.dataset import Sample, load_samples
from east.datasets.words import Words
from east.evaluation.metrics import Evaluation, Score
from east.io.images import read_image
from model_io.loading import load_network
from synth import signs

TILTS = (10, 20, 30)
PHONE_WIDTH = 4032
HUGE_WORDS = ("SALE", "Open", "EXIT", "Hotel", "STOP", "Taxi", "BANK", "Park", "2047", "Menu")


def score_transformed(detector: Detector, samples: Sequence[Sample], degrees: float = 0, width: int = 0) -> Score:
    """Score images that are enlarged to `width`, or turned left and right in turn on a canvas that holds them."""
    evaluation = Evaluation()
    for number, sample in enumerate(tqdm(samples, leave=False, disable=None)):
        image = read_image(sample.path)
        size = np.array(image.shape[1::-1])
        linear = cv2.getRotationMatrix2D((0, 0), degrees * (-1) ** number, width / size[0] if width else 1)[:, :2]
        canvas = np.rint(np.abs(linear) @ size).astype(int)
        shift = (canvas - linear @ size) / 2
        matrix = np.column_stack([linear, shift + linear.sum(axis=1) / 2 - 0.5])
        changed = cv2.warpAffine(image, matrix, tuple(canvas.tolist()), flags=cv2.INTER_CUBIC)
        words = sample.words.moved(partial(_transform, linear=linear, shift=shift))
        evaluation.add(sample.path.name, words, detector(changed).rounded())
    return evaluation.score


def _transform(points: np.ndarray, linear: np.ndarray, shift: np.ndarray) -> np.ndarray:
    return points @ linear.T + shift


def line_coverage(detector: Detector, samples: Sequence[Sample]) -> str:
    """Measure how much of a set's labelled lines the boxes cover, since words cannot match lines one to one."""
    covered = lines = stray = boxes = 0
    for sample in tqdm(samples, leave=False, disable=None):
        truth = shapely.polygons(sample.words.quads)
        found = shapely.make_valid(shapely.polygons(detector(sample.path).quads))
        wanted = truth[~sample.words.ignored]
        covered += count_mostly_under(wanted, found)
        stray += len(found) - count_mostly_under(found, truth)
        lines, boxes = lines + len(wanted), boxes + len(found)
    return (
        f"{covered / lines:.1%} of {lines} lines are over half covered; "
        f"{stray} of {boxes} boxes ({stray / len(samples):.2f} an image) lie mostly off any labelled line"
    )


def huge_words(detector: Detector, backgrounds: Sequence[Sample]) -> Score:
    """Score rendered words whose box takes half of a photo's area."""
    evaluation, rng = Evaluation(), np.random.default_rng(0)
    for text, background in zip(HUGE_WORDS * 3, backgrounds):
        sign = signs.render([[text]], 200, rng)
        low, high = sign.quads[0, 0], sign.quads[0, 2]
        # The photo is 1.15 times as wide as the word, and as high as gives it twice the word's area.
        size = np.rint((high - low) * (1.15, 2 / 1.15) * rng.uniform(800, 4032) / (high - low)[0] / 1.15).astype(int)
        image = cv2.resize(read_image(background.path), tuple(size.tolist()))
        scale = size[0] / 1.15 / (high - low)[0]
        view = np.vstack([np.column_stack([scale * np.eye(2), (size - scale * (low + high)) / 2]), (0, 0, 1)])
        signs.paint(image, sign, view, 1, rng, board_opacity=1)
        words = Words(cv2.perspectiveTransform(sign.quads, view), np.array([False]), (text,))
        evaluation.add(text, words, detector(image))
    return evaluation.score


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_flags(parser)
    parser.add_argument("--msra_path", type=Path, help="MSRA-TD500's train folder")
    add_model_flag(parser)
    add_detector_options(parser)
    flags = parser.parse_args()
    samples = validation_samples(flags.training_data_path, flags.gt_path)
    detector = Detector(load_network(flags.checkpoint_path), **detector_options(flags))

    def show(name: str, score: Score) -> None:
        row(name, *percents(score.precision, score.recall, score.f1))

    head("images", "P", "R", "F")
    show("validation", score_transformed(detector, samples))
    for degrees in TILTS:
        show(f"tilted by {degrees}°", score_transformed(detector, samples, degrees=degrees))
    show(f"enlarged to {PHONE_WIDTH} pixels", score_transformed(detector, samples, width=PHONE_WIDTH))
    show("one rendered word over half the picture", huge_words(detector, samples))
    if flags.msra_path:
        print(f"\nMSRA-TD500: {line_coverage(detector, load_samples(flags.msra_path))}.")


if __name__ == "__main__":
    run_command(main)
