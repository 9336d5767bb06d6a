"""What TensorBoard shows."""

from __future__ import annotations

import math
from typing import Sequence

from east.scoring import Score
from nets.tf import tf
from training.losses import dice_loss
from training.towers import Tower


def summarise(towers: Sequence[Tower], learning_rate: tf.Tensor) -> tf.Tensor:
    """The losses, and the first crop's true and predicted maps."""
    first = towers[0]
    scalars = {
        "learning_rate": learning_rate,
        "loss/model": tf.reduce_mean([tower.model_loss for tower in towers]),
        "loss/total": tf.reduce_mean([tower.total_loss for tower in towers]),
        "loss/dice": dice_loss(first.targets.score, first.score, first.targets.training_mask),
    }
    pictures = {"input/image": first.images, "input/training_mask": first.targets.training_mask}
    for name, score, geometry in (
        ("true", first.targets.score, first.targets.geometry),
        ("predicted", first.score, first.geometry),
    ):
        pictures[f"score/{name}"] = score
        pictures[f"top_distance/{name}"] = score * geometry[..., :1]
        pictures[f"angle/{name}"] = score * (geometry[..., 4:] + math.pi / 4)
    return tf.summary.merge(
        [tf.summary.scalar(name, value) for name, value in scalars.items()]
        + [tf.summary.image(name, picture, max_outputs=1) for name, picture in pictures.items()]
    )


class Board:
    """A run's TensorBoard event file."""

    def __init__(self, folder: str) -> None:
        with tf.Graph().as_default():  # TensorFlow 2 makes this writer only in graph mode
            self._writer = tf.summary.FileWriter(folder)

    def add(self, summary: bytes | tf.Summary, step: int) -> None:
        self._writer.add_summary(summary, step)
        self._writer.flush()

    def add_validation(self, score: Score, step: int) -> None:
        figures = {"precision": score.precision, "recall": score.recall, "f1": score.f1}
        values = [tf.Summary.Value(tag=f"validation/{name}", simple_value=value) for name, value in figures.items()]
        self.add(tf.Summary(value=values), step)
