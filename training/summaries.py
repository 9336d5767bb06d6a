"""What TensorBoard shows."""

from __future__ import annotations

from typing import Sequence

from east.encodings import ENCODINGS
from nets.tf import tf
from training.losses import dice_loss
from training.towers import Tower


def summarise(towers: Sequence[Tower], learning_rate: tf.Tensor, geometry_name: str) -> tf.Tensor:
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
        for channel in (0, -1):
            meaning = ENCODINGS[geometry_name].channels[channel].replace(" ", "_")
            pictures[f"{meaning}/{name}"] = score * geometry[..., channel, None]
    return tf.summary.merge(
        [tf.summary.scalar(name, value) for name, value in scalars.items()]
        + [tf.summary.image(name, picture, max_outputs=1) for name, picture in pictures.items()]
    )
