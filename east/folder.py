"""Detecting on a folder of images, as eval.py and `east detect` do."""

from __future__ import annotations

import argparse
import io
import sys
from pathlib import Path, PurePosixPath
from typing import Callable

from PIL import Image
from tqdm import tqdm

from east.dataset import load_samples, relative_name, split_validation
from east.detector import Detector
from east.drawing import draw_quads
from east.errors import InputError
from east.flags import add_options, add_switch, options_in
from east.images import PICTURE_SUFFIX, find_images, read_image
from east.network import Network
from east.output_folder import OutputFolder
from east.results import SUBMISSION, can_submit, format_result, format_submission, round_quads
from east.scoring import Score, score_image


def add_folder_flags(parser: argparse.ArgumentParser) -> None:
    """The flags that `detect_folder` reads."""
    parser.add_argument("--output_dir", type=Path, default=Path("output"), help="where results go (default: output)")
    add_switch(parser, "--no_write_images", "write result files, but no pictures")
    parser.add_argument("--gt_path", type=Path, help="folder or zip of labels to score the results against")
    add_switch(parser, "--validation_only", "with --gt_path, take only the images that training holds out")
    add_options(parser)


def detect_folder(source: Path, flags: argparse.Namespace, load_network: Callable[[], Network]) -> None:
    """Write a result and a picture for each image in `source`. Unreadable images are named, and fail the run last."""
    samples = load_samples(source, flags.gt_path) if flags.gt_path else []
    if flags.validation_only:
        _, samples = split_validation(samples)
        if not samples:
            raise InputError("--validation_only needs --gt_path, and a set with a tenth of its numbers ending in 0")
    images = _by_result_name([sample.path for sample in samples] or find_images(source), source)

    output = OutputFolder(flags.output_dir)
    suffixes = [".txt"] if flags.no_write_images else [".txt", PICTURE_SUFFIX]
    submitting = can_submit(images)
    output.check(
        [f"{name}{suffix}" for name in images for suffix in suffixes] + [SUBMISSION] * submitting,
        inputs=[*images.values(), *(sample.label_path for sample in samples if sample.label_path)],
    )

    detector = Detector(load_network(), **options_in(flags))
    found = {}
    for name, path in tqdm(images.items(), "detecting", unit="image", leave=False, disable=None):
        try:
            image = read_image(path)
        except InputError as error:
            tqdm.write(f"error: {error}", file=sys.stderr)
            continue
        found[name] = round_quads(detector(image).quads)
        output.write(f"{name}.txt", format_result(found[name]))
        if not flags.no_write_images:
            picture = io.BytesIO()
            Image.fromarray(draw_quads(image, found[name])).save(picture, "JPEG", quality=90)
            output.write(f"{name}{PICTURE_SUFFIX}", picture.getvalue())

    written = "Results" if flags.no_write_images else "Results and pictures"
    print(f"Found {sum(map(len, found.values()))} words in {len(found)} images. {written} are in {output.path}")
    if submitting:
        output.write(SUBMISSION, format_submission(found))
    if len(found) < len(images):
        raise InputError(f"{len(images) - len(found)} of {len(images)} images could not be read")
    if samples:
        print(sum(map(score_image, (sample.words for sample in samples), found.values()), Score()))


def _by_result_name(paths: list[Path], source: Path) -> dict[PurePosixPath, Path]:
    images: dict[PurePosixPath, Path] = {}
    for path in paths:
        name = relative_name(path, source)
        if images.setdefault(name, path) != path:
            raise InputError(f"{images[name]} and {path} would share the result file {name}.txt: rename one")
    return images
