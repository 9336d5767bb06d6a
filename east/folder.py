"""Detecting on folders of images, as eval.py and `east detect` do."""

from __future__ import annotations

import argparse
import json
import os
import sys
from contextlib import closing
from pathlib import Path, PurePosixPath
from typing import Callable, Sequence

from tqdm import tqdm

from east.dataset import Sample, read_data_set, split_validation
from east.decoding import Detections
from east.detector import Detector
from east.drawing import draw_quads, encode, straighten
from east.errors import InputError, raise_errors
from east.flags import add_label_flags, add_options, add_switch, options_in
from east.images import CROP_SUFFIX, PICTURE_SUFFIX, count_pixels, find_images, read_image
from east.label_formats import FORMATS
from east.names import name_images
from east.network import Network
from east.output_folder import OutputFolder
from east.parallel import PixelBudget, Plan, side_by_side
from east.results import (
    SUBMISSION,
    SUBMISSIONS,
    Style,
    as_json,
    format_result,
    format_submission,
    rounded,
    usual_submission,
)
from east.scoring import Evaluation

SWITCHES = {
    "--no_write_images": "write result files, but no pictures",
    "--validation_only": "with --gt_path, take only the images that training holds out",
}


def add_folder_flags(parser: argparse.ArgumentParser) -> None:
    """The flags that `detect_folder` reads."""
    parser.add_argument("--output_dir", type=Path, default=Path("output"), help="where results go (default: output)")
    for name, text in SWITCHES.items():
        add_switch(parser, name, text)
    parser.add_argument(
        "--upright", action="store_true", help="write upright rectangles, xmin,ymin,xmax,ymax, instead of quads"
    )
    parser.add_argument("--confidences", action="store_true", help="end each line of a result with its confidence")
    parser.add_argument("--json", action="store_true", help="also write each result as JSON, with confidences")
    parser.add_argument(
        "--crops", action="store_true", help="also write each word as a straightened picture, for an OCR engine"
    )
    parser.add_argument("--submission", choices=SUBMISSIONS, help=f"write {SUBMISSION} for this competition")
    parser.add_argument("--gt_path", type=Path, help="folder or zip of labels to score the results against")
    add_label_flags(parser, with_protocol=True)
    add_options(parser)


def detect_folder(sources: Sequence[Path], flags: argparse.Namespace, load_network: Callable[[int], Network]) -> None:
    """Write a result and a picture for each image. Unreadable images are named, and fail the run at its end.

    `load_network` is given the number of threads that the network should use.
    """
    options = options_in(flags)
    names = _name_all(sources)
    samples, label_format = _labelled(sources, flags)
    if samples:
        names = {sample.path: names[sample.path] for sample in samples}
    submission = flags.submission or usual_submission(names.values(), label_format)
    if submission and len({name.name for name in names.values()}) < len(names):
        raise InputError("a submission has no folders, so its images must all have different names")

    output = OutputFolder(flags.output_dir)
    suffixes = [".txt"] + [PICTURE_SUFFIX] * (not flags.no_write_images) + [".json"] * flags.json
    old_crops = output.numbered(CROP_SUFFIX, names.values()) if flags.crops else []
    outputs = [f"{name}{suffix}" for name in names.values() for suffix in suffixes]
    output.check(
        outputs + old_crops + [SUBMISSION] * bool(submission),
        inputs=[*names, *(sample.label_path for sample in samples if sample.label_path)],
    )
    plan, budget = Plan.for_images(names), PixelBudget()
    detector = Detector(load_network(plan.network_threads), **options)
    output.remove(old_crops)  # there may be fewer words this time

    def detect(path: Path) -> tuple[Detections, dict[str, bytes]]:
        with budget.holding(count_pixels(path)):
            return _detect_one(detector, flags, path)

    found, word_counts = {}, []
    with closing(side_by_side(detect, names, plan.workers)) as jobs:
        for name, job in zip(tqdm(names.values(), "detecting", unit="image", leave=False, disable=None), jobs):
            try:
                words, files = job.result()
            except InputError as error:
                tqdm.write(f"error: {error}", file=sys.stderr)
                continue
            word_counts.append(len(words))
            if submission or label_format:  # nothing else needs them kept
                found[name] = words
            for suffix, content in files.items():
                output.write(f"{name}{suffix}", content)

    written = "Results" if flags.no_write_images else "Results and pictures"
    print(f"Found {sum(word_counts)} words in {len(word_counts)} images. {written} are in {output.path}")
    if submission:
        output.write(SUBMISSION, format_submission(found, SUBMISSIONS[submission]))
    if len(word_counts) < len(names):
        raise InputError(f"{len(names) - len(word_counts)} of {len(names)} images could not be read")
    if label_format:
        evaluation = Evaluation(flags.protocol or FORMATS[label_format].protocol)
        for sample in samples:
            evaluation.add(names[sample.path], sample.words, found[names[sample.path]])
        print(evaluation)


def _detect_one(detector: Detector, flags: argparse.Namespace, path: Path) -> tuple[Detections, dict[str, bytes]]:
    """An image's detections, and its files' contents by suffix."""
    image = read_image(path)
    exact = detector(image)
    found = rounded(exact.upright() if flags.upright else exact)
    files = {".txt": format_result(found, Style(flags.upright, flags.confidences))}
    if flags.json:
        files[".json"] = json.dumps(as_json(found, image)).encode()
    if not flags.no_write_images:
        files[PICTURE_SUFFIX] = encode(draw_quads(image, found.quads), "JPEG")
    if flags.crops:
        for number, quad in enumerate(exact.quads, 1):
            files[CROP_SUFFIX.format(number)] = encode(straighten(image, quad), "PNG")
    return found, files


def _name_all(sources: Sequence[Path]) -> dict[Path, PurePosixPath]:
    """Results mirror the inputs' folders, from the deepest one that holds them all."""
    if len(sources) == 1:
        return name_images(find_images(sources[0]), sources[0])
    sources = [Path(os.path.abspath(source)) for source in sources]
    images = sorted({image for source in sources for image in find_images(source)})
    return name_images(images, Path(os.path.commonpath(sources)))


def _labelled(sources: Sequence[Path], flags: argparse.Namespace) -> tuple[list[Sample], str | None]:
    """The samples to score, and their labels' format."""
    samples, label_format = [], None
    if flags.gt_path:
        if len(sources) > 1:
            raise InputError("--gt_path scores one folder of images at a time")
        data_set = read_data_set(sources[0], flags.gt_path, flags.label_format)
        raise_errors(data_set.problems)
        samples, label_format = data_set.samples, data_set.format
    if flags.validation_only:
        _, samples = split_validation(samples)
        if not samples:
            raise InputError("--validation_only needs --gt_path, and a set with a tenth of its numbers ending in 0")
    return samples, label_format
