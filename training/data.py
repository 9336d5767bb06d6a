"""The data sets that a run's settings name: checked, and split into training and validation."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from east.datasets.check import check, describe
from east.datasets.dataset import LabelSource, Sample, read_data_set, split_validation
from east.datasets.validation_split import twins_of
from east.errors import InputError, raise_errors
from sampling.sampler import CropAnchor
from settings import Settings
from training import hard_negatives

PROBLEMS_SHOWN = 5


class TrainingData(NamedTuple):
    training: list[Sample]
    validation: list[Sample]
    hard_negatives: list[CropAnchor]  # from another run. Only the chief reads them


def load_training_data(settings: Settings, is_chief: bool = True) -> TrainingData:
    """Read and check every data set. Each set's format is recognised by itself."""
    training, validation = [], []
    for number, (data_path, labels) in enumerate(settings.data_sets):
        samples = [replace(sample, data_set=number) for sample in _checked_samples(data_path, labels)]
        if settings.validate_steps and not settings.validation_data_path:
            samples, held_out = split_validation(samples, settings.hold_out)
            validation += held_out
        training += samples
    if settings.validation_data_path:
        validation = _checked_samples(Path(settings.validation_data_path), _validation_labels(settings))
    if settings.hold_out == "auto":
        training = _without_twins(training, validation)
    if all(sample.words.ignored.all() for sample in training):
        raise InputError(
            f"{settings.gt_path or settings.training_data_path}: no words to learn from: "
            f"the labels of the {len(training)} training images are all empty, dropped or don't-care (###)"
        )

    anchors = []
    if is_chief and settings.hard_negatives_path:
        anchors = hard_negatives.read_from_other_run(Path(settings.hard_negatives_path), len(training))
    return TrainingData(training, validation, anchors)


def _checked_samples(data_path: Path, labels: LabelSource) -> list[Sample]:
    data_set = read_data_set(data_path, labels)
    raise_errors(data_set.problems)  # before the slower look at each image
    data_set = check(data_set)
    raise_errors(data_set.problems)
    print(describe(data_set, PROBLEMS_SHOWN))
    return data_set.samples


def _validation_labels(settings: Settings) -> LabelSource:
    """The validation folder's labels are read as those of the first training folder are."""
    _, first = settings.data_sets[0]
    return replace(first, path=Path(settings.validation_gt_path) if settings.validation_gt_path else None)


def _without_twins(training: list[Sample], validation: list[Sample]) -> list[Sample]:
    twins = twins_of({sample.path for sample in validation}, [sample.path for sample in training])
    if twins:
        print(f"{len(twins)} training images, such as {min(twins)}, are left out as copies of validation images.")
    return [sample for sample in training if sample.path not in twins]
