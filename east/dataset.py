"""Pairing images with their labels, and the validation split."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Iterable, Mapping, Sequence

from east.errors import InputError
from east.images import find_images
from east.labels import Words, parse_labels
from east.textfiles import TextFile, read_text_files

LABEL_PREFIX = "gt_"
MAX_VALIDATION_SHARE = 0.2


@dataclass(frozen=True)
class Sample:
    path: Path
    words: Words
    label_path: Path | None = None


def by_image(files: Iterable[TextFile], prefix: str) -> dict[PurePosixPath, TextFile]:
    """Text files by their image's path without its suffix. `<prefix>NAME.txt` is preferred to `NAME.txt` beside it."""
    named = {}
    for file in sorted(files, key=lambda file: file.name.stem.startswith(prefix)):
        named[file.name.parent / re.sub(f"^{prefix}", "", file.name.stem)] = file
    return named


def pair(names: Sequence[PurePosixPath], files: Mapping[PurePosixPath, TextFile]) -> list[TextFile | None]:
    """The file for each name, if there is one. Folders need agree only where a name occurs more than once."""
    uses = Counter(name.name for name in names)
    namesakes = defaultdict(list)
    for name, file in files.items():
        namesakes[name.name].append(file)

    def find(name: PurePosixPath) -> TextFile | None:
        if name in files or uses[name.name] > 1:
            return files.get(name)
        candidates = namesakes[name.name]
        if len(candidates) > 1:
            raise InputError(f"{candidates[0]} and {candidates[1]} could both belong to {name}: name one's folder")
        return candidates[0] if candidates else None

    return [find(name) for name in names]


def relative_name(image: Path, source: Path) -> PurePosixPath:
    """An image's path within the folder that it was found in, without its suffix."""
    return PurePosixPath(image.name if image == source else image.relative_to(source).as_posix()).with_suffix("")


def load_samples(data_path: Path, gt_path: Path | None = None) -> list[Sample]:
    """The images under `data_path`, each with its labels from `gt_path` (a folder or zip) or from beside it."""
    images = find_images(data_path)
    label_source = gt_path or (data_path if data_path.is_dir() else data_path.parent)
    names = [relative_name(image, data_path) for image in images]
    files = pair(names, by_image(read_text_files(label_source), LABEL_PREFIX))
    unlabelled = [image for image, file in zip(images, files) if file is None]
    if unlabelled:
        stem = unlabelled[0].stem
        raise InputError(
            f"{unlabelled[0]}: no {LABEL_PREFIX}{stem}.txt or {stem}.txt in {label_source} "
            f"({len(unlabelled)} of {len(images)} images have no labels). "
            "Name the labels' folder with --gt_path; an image with no text needs an empty file"
        )
    labels = [file for file in files if file]
    return [Sample(*parts) for parts in zip(images, parse_labels(labels), (file.path for file in labels))]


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
