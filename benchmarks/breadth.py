"""How the models do on street scenes, curved text, scanned forms, rendered kinds of text and turned pages.

Each table is made if its data is given. The figures are for the validation images, unless --test asks for the others.
RapidOCR finds lines and these labels are words, so only the share of words covered compares it fairly.
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Sequence

import numpy as np
import shapely

from benchmarks import kinds
from benchmarks.systems import Systems, add_system_flags
from benchmarks.tables import head, percents, row
from east import Detections, Detector
from east.cli.running import run_command
from east.datasets.dataset import LabelSource, Sample, load_samples, read_data_set, split_validation
from east.datasets.words import Word, Words
from east.errors import raise_errors
from east.evaluation.metrics import Evaluation, Score
from east.geometry.quads import as_complex, as_points, rectangle, to_polygons
from east.io.images import read_image, read_image_size
from render_set import SYSTEM_FONTS
from synth.faces import find_faces

PICTURES_OF_EACH_KIND = 12
TURNED_PAGES = 25


def icdar2015_samples(folder: Path, is_test: bool) -> list[Sample]:
    if is_test:
        return load_samples(folder / "test_images", folder / "test_gt")
    return split_validation(load_samples(folder / "train_images", folder / "train_gt"))[1]


def total_text_samples(folder: Path, is_test: bool) -> list[Sample]:
    split = "test" if is_test else "train"
    data_set = read_data_set(folder / f"{split}_images", LabelSource(folder / f"{split}_gts", coordinates="stored"))
    raise_errors(data_set.problems)
    return data_set.samples if is_test else split_validation(data_set.samples)[1]


def funsd_samples(folder: Path, is_test: bool) -> list[Sample]:
    """No model trains on FUNSD, so all its training forms validate. Every box counts, even one with no text."""
    split, samples = folder / ("testing_data" if is_test else "training_data"), []
    for image in sorted(split.glob("images/*.png")):
        fields = json.loads((split / "annotations" / f"{image.stem}.json").read_bytes())["form"]
        entries = [entry for field in fields for entry in field["words"]]
        words = [Word(rectangle(*entry["box"]), entry["text"]) for entry in entries]
        samples.append(Sample(image, Words.collect([(image.name, word) for word in words], [])))
    return samples


def score(samples: Sequence[Sample], found: Sequence[Detections], as_polygons: bool) -> Score:
    evaluation = Evaluation()
    for sample, boxes in zip(samples, found):
        evaluation.add(sample.path.name, sample.words, (boxes if as_polygons else boxes.without_curves()).rounded())
    return evaluation.score


def covered_share(samples: Sequence[Sample], found: Sequence[Detections]) -> float:
    """Return the share of words that are more than half under boxes. This is fair to a detector of lines too."""
    covered = total = 0
    for sample, boxes in zip(samples, found):
        words = to_polygons(sample.words.outlines)[~sample.words.ignored]
        covered += count_mostly_under(words, to_polygons(boxes.outlines))
        total += len(words)
    return covered / total


def count_mostly_under(shapes: np.ndarray, cover: np.ndarray) -> int:
    return int((shapely.area(shapely.intersection(shapes, shapely.union_all(cover))) > shapely.area(shapes) / 2).sum())


def print_data_set(systems: Systems, title: str, samples: Sequence[Sample], as_polygons: bool = False) -> None:
    head(f"{title}, {len(samples)} images", "P", "R", "F", "words covered")
    for name in systems.names:
        found = systems.detect(name, [sample.path for sample in samples])
        figures = score(samples, found, as_polygons)
        row(name, *percents(figures.precision, figures.recall, figures.f1, covered_share(samples, found)))


def print_kinds(systems: Systems, fonts: Path, seed: int) -> None:
    head("recall / precision (words covered), %", "words", *systems.names)
    with TemporaryDirectory() as folder:
        for kind, samples in kinds.render_kinds(find_faces([fonts]), Path(folder), PICTURES_OF_EACH_KIND, seed):
            if not samples:
                row(kind, "no font has this script")
                continue
            cells = []
            for name in systems.names:
                found = systems.detect(name, [sample.path for sample in samples])
                if kind == kinds.NO_TEXT:
                    cells.append(f"{sum(map(len, found)) / len(samples):.2f} boxes a picture")
                else:
                    figures, covered = score(samples, found, as_polygons=True), covered_share(samples, found)
                    cells.append(f"{100 * figures.recall:.0f} / {100 * figures.precision:.0f} ({100 * covered:.0f})")
            row(kind, sum(len(sample.words.quads) for sample in samples), *cells)


def right_way_share(detector: Detector, samples: Sequence[Sample], quarter_turns: int) -> float:
    """Turn pictures anticlockwise. Of the level words that are found, return the share whose direction is right."""
    is_right, turn_back = [], 1j**quarter_turns
    images = (np.rot90(read_image(sample.path), quarter_turns) for sample in samples)
    for sample, found in zip(samples, detector.map(images)):
        assert found.directions is not None
        from_middle = as_complex(found.quads.mean(axis=1) - np.array(found.image_size) / 2)
        centres = as_points(from_middle * turn_back) + np.array(read_image_size(sample.path)) / 2
        # A label that is over twice as high as it is wide may be of a word on its side.
        widths, heights = np.ptp(sample.words.quads, axis=1).T
        is_readable = ~sample.words.ignored & np.array([bool(text.strip()) for text in sample.words.texts], bool)
        level_words = to_polygons(sample.words.quads[is_readable & (widths > heights / 2)])
        boxes, _ = shapely.STRtree(level_words).query(shapely.points(centres), "within")
        is_right += ((found.directions[np.unique(boxes)] * turn_back).real > 0.5).tolist()
    return float(np.mean(is_right))


def print_directions(systems: Systems, data_sets: dict[str, list[Sample]]) -> None:
    head("words the right way up, %", "upright", "turned by 90°", "by 180°", "by 270°")
    for title, samples in data_sets.items():
        for name in systems.models:
            detector = Detector(name, **systems.options)
            row(f"{title}, {name}", *percents(*(right_way_share(detector, samples, turns) for turns in range(4))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    data = parser.add_argument_group("data")
    data.add_argument("--icdar2015", type=Path, help="a folder with train_images, train_gt, test_images and test_gt")
    data.add_argument("--total_text", type=Path, help="a folder with train_images, train_gts, test_images and test_gts")
    data.add_argument("--funsd", type=Path, help="a folder with training_data and testing_data")
    data.add_argument("--test", action="store_true", help="score the test splits, which must choose nothing")
    data.add_argument("--kinds", action="store_true", help="score rendered kinds of text, in synth/fonts.txt's fonts")
    data.add_argument("--directions", action="store_true", help="turn the forms and the street scenes too")
    add_system_flags(parser)
    flags = parser.parse_args()
    systems, to_turn = Systems.from_flags(flags), {}

    if flags.icdar2015:
        samples = icdar2015_samples(flags.icdar2015, flags.test)
        print_data_set(systems, "ICDAR 2015", samples)
        to_turn["street scenes"] = samples[: 4 * TURNED_PAGES]
    if flags.total_text:
        print_data_set(systems, "Total-Text", total_text_samples(flags.total_text, flags.test), as_polygons=True)
    if flags.funsd:
        samples = funsd_samples(flags.funsd, flags.test)
        print_data_set(systems, "FUNSD", samples)
        to_turn["forms"] = samples[:TURNED_PAGES]
    if flags.kinds:
        print_kinds(systems, SYSTEM_FONTS, kinds.TEST_SEED if flags.test else kinds.VALIDATION_SEED)
    if flags.directions:
        print_directions(systems, to_turn)


if __name__ == "__main__":
    run_command(main)
