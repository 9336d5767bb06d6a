"""Images with their labels."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Mapping, Sequence

from east.datasets.labels import ImageLabels, file_of, find_labels, parse_labels
from east.datasets.names import LABEL_PREFIX, match_names, name_images
from east.datasets.orientation import orient_labels
from east.datasets.tool_formats import TOOL_FORMATS
from east.datasets.validation_split import HOLD_OUT_RULES
from east.datasets.words import Words
from east.errors import Problem, raise_errors
from east.io.images import find_images


@dataclass(frozen=True)
class LabelSource:
    """Where a data set's labels are, and how to read them."""

    path: Path | None = None  # a folder, a zip or a tool's file; by default, beside the images
    format: str | None = None  # by default, recognised from the labels
    coordinates: str | None = None  # "shown" or "stored"; by default, as the format has it


@dataclass(frozen=True)
class Sample:
    """One image and its labels."""

    path: Path
    words: Words
    label_path: Path | None = None
    data_set: int = 0  # its folder's number, where a run trains on several


@dataclass
class DataSet:
    source: Path
    format: str
    samples: list[Sample]
    problems: list[Problem]
    images_without_labels: list[Path]
    labels_without_images: list[PurePosixPath]


def read_data_set(data_path: Path, source: LabelSource) -> DataSet:
    """Read the labels of the images under `data_path`. Faults are listed in the result, and not raised."""
    names = name_images(find_images(data_path), data_path)
    label_path = source.path or (data_path if data_path.is_dir() else data_path.parent)
    found = find_labels(label_path, source.format, list(names.values()), is_named_by_user=bool(source.path))
    paired = _pair_labels(names, found.by_name)
    labels = parse_labels([found.by_name[name] for name in paired.values()], found.format)
    problems = list(labels.problems)

    unused = []
    if data_path.is_dir():  # one image may be picked out of a larger set
        spare = sorted(found.by_name.keys() - paired.values())
        unused = [name for name in spare if not file_of(found.by_name[name]).is_readme]
    problems += [Problem("warning", str(file_of(found.by_name[name])), f"no image is called {name}") for name in unused]

    unlabelled = [image for image in names if image not in paired]
    for image in unlabelled:
        if labels.format in TOOL_FORMATS and paired:  # a tool leaves out the images that no one has looked at
            problems.append(Problem("warning", str(image), f"not in the {labels.format} labels, so it is left out"))
        else:
            problems.append(Problem("error", str(image), _why_unlabelled(names[image], label_path, bool(paired))))

    samples = []
    for (image, name), words in zip(paired.items(), labels.words):
        words, doubts = orient_labels(words, image, found.by_name[name], labels.format, source.coordinates)
        samples.append(Sample(image, words, file_of(found.by_name[name]).path))
        problems += doubts
    return DataSet(data_path, labels.format, samples, problems, unlabelled, unused)


def load_samples(data_path: Path, gt_path: Path | None = None) -> list[Sample]:
    """Return the samples of a data set, or raise its first error."""
    data_set = read_data_set(data_path, LabelSource(gt_path))
    raise_errors(data_set.problems)
    return data_set.samples


def split_validation(samples: Sequence[Sample], rule: str = "auto") -> tuple[list[Sample], list[Sample]]:
    """Return the training samples, and those that are held out for validation."""
    held_out = HOLD_OUT_RULES[rule]([sample.path for sample in samples])
    training = [sample for sample in samples if sample.path not in held_out]
    return training, [sample for sample in samples if sample.path in held_out]


def _pair_labels(
    names: Mapping[Path, PurePosixPath], labels: Mapping[PurePosixPath, ImageLabels]
) -> dict[Path, PurePosixPath]:
    """Return the name of the labels of each image that has some."""
    # Shop.jpg and shop.jpg keep their suffixes in their names, but their labels may be Shop.txt and shop.txt.
    without_suffix = {image: name.with_name(image.stem) for image, name in names.items()}
    uses = Counter(without_suffix.values())
    wanted = []
    for image, name in without_suffix.items():
        wanted.append(name if uses[name] == 1 and name in labels else names[image])
    return {image: name for image, name in zip(names, match_names(wanted, labels)) if name}


def _why_unlabelled(name: PurePosixPath, label_path: Path, others_have_labels: bool) -> str:
    advice = "an image with no text needs an empty file" if others_have_labels else "name the labels with --gt_path"
    return f"no {LABEL_PREFIX}{name.name}.txt or {name.name}.txt in {label_path}: {advice}"
