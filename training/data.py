"""The data sets that a run's settings name: checked, and split into training and validation."""

from __future__ import annotations

from east.check import check, describe
from east.dataset import Sample, read_data_set, split_validation
from east.errors import InputError, raise_errors
from training.settings import Settings

PROBLEMS_SHOWN = 5


def load_data(settings: Settings) -> tuple[list[Sample], list[Sample]]:
    """The training and validation images of every set. Each set's format is recognised by itself."""
    training, validation = [], []
    for data_path, gt_path, label_format in settings.data_sets:
        data_set = read_data_set(data_path, gt_path, label_format)
        raise_errors(data_set.problems)  # before the slower look at each image
        data_set = check(data_set)
        raise_errors(data_set.problems)
        print(describe(data_set, PROBLEMS_SHOWN))
        trained, held_out = split_validation(data_set.samples) if settings.validate_steps else (data_set.samples, [])
        training += trained
        validation += held_out
    if all(sample.words.ignored.all() for sample in training):
        raise InputError(
            f"{settings.gt_path or settings.training_data_path}: no words to learn from: "
            f"the labels of the {len(training)} training images are all empty, dropped or don't-care (###)"
        )
    return training, validation
