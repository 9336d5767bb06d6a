"""Scoring a model on labelled images, while it trains or afterwards."""

from __future__ import annotations

import hashlib
import os
from typing import Any, Callable, Sequence

from tqdm import tqdm

from east import Detector
from east.datasets.dataset import Sample
from east.evaluation.metrics import Evaluation, Score
from east.spec import ModelSpec
from model_io.tensorflow_network import TensorFlowNetwork
from nets.tf import tf


def evaluate(
    detector: Detector, samples: Sequence[Sample], activity: str = "validating", protocol: str = "iou"
) -> Evaluation:
    """Detect in each sample, and score the boxes as a result file would have them: as polygons if its labels are."""
    evaluation = Evaluation(protocol)
    for sample in tqdm(samples, activity, unit="image", leave=False, disable=None):
        found = detector(sample.path, directions=False).rounded()
        evaluation.add(sample.path.name, sample.words, found if sample.words.polygons else found.without_curves())
    return evaluation


def validate(detector: Detector, samples: Sequence[Sample]) -> Score:
    return evaluate(detector, samples).score


def fingerprint(samples: Sequence[Sample], spec: ModelSpec) -> str:
    """Return a hash of all that a validation figure depends on, other than the weights."""
    summary = hashlib.sha256(spec.to_json().encode())
    for sample in samples:
        summary.update(os.fsencode(f"{sample.path.name} {sample.path.stat().st_size}"))
        for array in (*sample.words.outlines, sample.words.ignored):
            summary.update(array.tobytes())
    return summary.hexdigest()


def averaged_network(
    session: tf.Session, moving_averages: tf.train.ExponentialMovingAverage, spec: ModelSpec, dtype: tf.DType
) -> TensorFlowNetwork:
    """Add a network to the training graph that detects with the weights' moving averages, as a checkpoint would."""

    def get_average(getter: Callable, *args: Any, **kwargs: Any) -> tf.Variable:
        variable = getter(*args, **kwargs)
        average = moving_averages.average(variable)
        return variable if average is None else average

    with tf.variable_scope(tf.get_variable_scope(), reuse=True, custom_getter=get_average):
        return TensorFlowNetwork(session, spec, dtype)
