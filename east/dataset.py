"""Images with their labels, and the validation split."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Mapping, Sequence

from east.errors import InputError, Problem, raise_errors
from east.images import find_images, turn_as_shown
from east.label_formats import FORMATS
from east.labels import Words, parse_labels
from east.names import LABEL_PREFIX, by_image, name_images, pair
from east.textfiles import TextFile, read_text_files

MAX_VALIDATION_SHARE = 0.2


@dataclass(frozen=True)
class Sample:
    path: Path
    words: Words
    label_path: Path | None = None


@dataclass(frozen=True)
class DataSet:
    source: Path
    format: str
    samples: list[Sample]
    problems: list[Problem]
    unlabelled: list[Path]  # images without labels
    unused: list[Path]  # labels without images


def read_data_set(data_path: Path, gt_path: Path | None = None, format_name: str | None = None) -> DataSet:
    """The images under `data_path`, each with its labels from `gt_path` (a folder or zip) or from beside it."""
    names = name_images(find_images(data_path), data_path)
    label_source = gt_path or (data_path if data_path.is_dir() else data_path.parent)
    files = by_image(read_text_files(label_source), LABEL_PREFIX, names.values())
    paired = _pair_labels(names, files)
    labels = parse_labels(list(paired.values()), format_name)

    unlabelled = [image for image in names if image not in paired]
    spare = set(files.values()) - set(paired.values()) if data_path.is_dir() else ()
    unused = sorted(file.path for file in spare if not file.is_paperwork)
    problems = labels.problems + [Problem("warning", str(path), "no image has this name") for path in unused]
    for image in unlabelled:
        message = f"no {LABEL_PREFIX}{names[image].name}.txt or {names[image].name}.txt in {label_source}"
        advice = "an image with no text needs an empty file" if paired else "name the labels' folder with --gt_path"
        problems.append(Problem("error", str(image), f"{message}: {advice}"))

    samples = [Sample(image, words, file.path) for (image, file), words in zip(paired.items(), labels.words)]
    if FORMATS[labels.format].on_stored_pixels:
        samples = [replace(sample, words=as_shown(sample.words, sample.path)) for sample in samples]
    return DataSet(data_path, labels.format, samples, problems, unlabelled, unused)


def _pair_labels(names: Mapping[Path, PurePosixPath], files: Mapping[PurePosixPath, TextFile]) -> dict[Path, TextFile]:
    """An image that keeps its suffix only because another differs from it in case needs none in its label's name."""
    plain = {image: name.with_name(image.stem) for image, name in names.items()}
    uses = Counter(plain.values())
    wanted = [plain[image] if uses[plain[image]] == 1 and plain[image] in files else names[image] for image in names]
    return {image: file for image, file in zip(names, pair(wanted, files)) if file}


def load_samples(data_path: Path, gt_path: Path | None = None, format_name: str | None = None) -> list[Sample]:
    """The samples of a data set that has no errors."""
    data_set = read_data_set(data_path, gt_path, format_name)
    raise_errors(data_set.problems)
    return data_set.samples


def as_shown(words: Words, image: Path) -> Words:
    try:
        return replace(words, quads=turn_as_shown(words.quads, image))
    except InputError:  # whatever reads its pixels will name it
        return words


def is_held_out(image: Path) -> bool:
    return bool(re.search(r"0\D*$", image.stem))


def split_validation(samples: Sequence[Sample]) -> tuple[list[Sample], list[Sample]]:
    """The training samples, and those held out: the images whose last number ends in 0.

    None are held out where that would be far more than a tenth, as with every tenth frame of a video.
    """
    validation = [sample for sample in samples if is_held_out(sample.path)]
    if len(validation) > MAX_VALIDATION_SHARE * len(samples):
        return list(samples), []
    return [sample for sample in samples if not is_held_out(sample.path)], validation
