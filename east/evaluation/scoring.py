"""Scoring a folder or zip of result files against labels, as `east score` does."""

from __future__ import annotations

import re
import sys
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Mapping, Sequence

import numpy as np

from east.datasets.dataset import LabelSource
from east.datasets.label_formats import NUMBER
from east.datasets.labels import ImageLabels, file_of, find_labels, parse_labels, protocol_of
from east.datasets.names import RESULT_PREFIX, by_image_name, match_names, name_images
from east.datasets.orientation import are_on_stored_pixels, orient_labels, stored_to_shown
from east.datasets.results import parse_result
from east.datasets.submissions import SUBMISSIONS
from east.datasets.tool_formats import TOOL_FORMATS, TOOL_SUFFIXES
from east.errors import InputError, raise_errors
from east.evaluation.metrics import Evaluation
from east.geometry.boxes import Boxes
from east.io.files import real_path
from east.io.images import list_images
from east.io.text_files import LINE_SUFFIXES, TextFile, read_text_files


def score_results(
    source: LabelSource, results_path: Path, protocol: str | None = None, image_folder: Path | None = None
) -> Evaluation:
    """Score each labelled image's results. An image with no result file has no detections."""
    assert source.path
    images_beside_labels = _images_in(source.path)
    found_labels = find_labels(source.path, source.format, list(images_beside_labels))
    by_name = {name: labels for name, labels in found_labels.by_name.items() if not _is_prose(file_of(labels))}
    if not by_name:
        raise InputError(f"{source.path}: no labels found")
    labels = parse_labels(list(by_name.values()), found_labels.format)
    raise_errors(labels.problems)
    results = _find_results(results_path, by_name, source.path, labels.format)
    images = find_images_named(list(by_name), image_folder, source.path)

    evaluation = Evaluation(protocol or protocol_of(labels.format))
    for name, words, result, image in zip(by_name, labels.words, results, images):
        found = parse_result(result)
        found_on_stored_pixels = labels.format == "mlt" and _is_mlt_submission(result, found)
        if image:  # compare them on the picture as it is shown, which is what the report draws
            words, problems = orient_labels(words, image, by_name[name], labels.format, source.coordinates)
            raise_errors(problems)
            if found_on_stored_pixels:
                found = found.moved(partial(stored_to_shown, image=image))
        elif len(found) and found_on_stored_pixels != are_on_stored_pixels(labels.format, source.coordinates):
            file = file_of(by_name[name])
            raise InputError(f"{file}: its image's EXIF says where these boxes are. Name its folder with --images")
        evaluation.add(name, words, found)
    return evaluation


def find_images_named(names: Sequence[PurePosixPath], folder: Path | None, label_path: Path) -> list[Path | None]:
    """Return each name's image, or None. They are looked for in `folder`, or else beside the labels."""
    images = _images_in(folder or label_path)
    matched = [images[name] if name else None for name in match_names(names, images)]
    if folder and not any(matched):
        raise InputError(f"{folder}: has no image with the name of one that is labelled")
    return matched


def _images_in(path: Path) -> dict[PurePosixPath, Path]:
    if path.suffix.lower() in (*LINE_SUFFIXES, *TOOL_SUFFIXES) and path.is_file():
        path = path.parent
    if not path.is_dir():
        return {}
    return {name: image for image, name in name_images(list_images(path).images, path).items()}


def _find_results(
    results_path: Path, labels: Mapping[PurePosixPath, ImageLabels], label_path: Path, label_format: str
) -> list[TextFile | None]:
    """Return the result file, or None, for each labelled image. Results and labels may share a folder."""
    label_files = {real_path(path) for path in {file_of(each).path for each in labels.values()}}
    files = [file for file in read_text_files(results_path) if real_path(file.path) not in label_files]
    if not files:
        raise InputError(f"{results_path}: no result files (.txt) found")
    results = by_image_name(files, RESULT_PREFIX, labels)
    matched = match_names(list(labels), results)
    if label_format == "mlt" and not any(matched):  # its submissions call ts_img_1 img_1
        matched = match_names([name.with_name(SUBMISSIONS["mlt"].short_name(name.name)) for name in labels], results)
    unmatched = sorted(str(results[name]) for name in results.keys() - set(matched) if not _is_prose(results[name]))
    if unmatched and any(matched) and label_format in TOOL_FORMATS:  # a tool omits the images that no one has labelled
        print(f"warning: {len(unmatched)} results have no labels, and are left out: {unmatched[0]}", file=sys.stderr)
    elif unmatched:
        raise InputError(f"{unmatched[0]}: no label file in {label_path} matches this result")
    return [results[name] if name else None for name in matched]


def _is_mlt_submission(result: TextFile | None, found: Boxes) -> bool:
    """ICDAR 2015's submissions have the same names, but no confidences."""
    has_prefix = result is not None and result.name.name.startswith(SUBMISSIONS["mlt"].prefix)
    return has_prefix and not np.isnan(found.scores).any()


def _is_prose(file: TextFile) -> bool:
    """Return whether this is a real README or licence, and not the boxes of a photo called readme.jpg."""
    four_numbers_or_nothing = rf"\W*(?:{NUMBER}\W+){{3}}{NUMBER}|\s*$"
    return file.is_readme and not re.match(four_numbers_or_nothing, file.content.decode(errors="replace"))
