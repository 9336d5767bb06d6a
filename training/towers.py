"""Data-parallel training: a copy of the network on each device, and the mean of their gradients."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Sequence

import model
from icdar import Targets
from nets.tf import tf
from training.settings import Settings


@dataclass(frozen=True)
class Tower:
    images: tf.Tensor
    targets: Targets
    score: tf.Tensor
    geometry: tf.Tensor
    model_loss: tf.Tensor
    total_loss: tf.Tensor  # with weight decay
    statistics_updates: list[tf.Operation]


def build_towers(
    images: tf.Tensor, targets: Targets, devices: Sequence[str], settings: Settings, dtype: tf.DType
) -> list[Tower]:
    """Split a batch evenly between `devices`. The towers share their variables, which the first one makes."""
    shares = zip(*(tf.split(tensor, len(devices)) for tensor in (images, *targets)))
    towers = []
    for number, (device, (tower_images, *maps)) in enumerate(zip(devices, shares)):
        sharing = tf.variable_scope(tf.get_variable_scope(), reuse=number > 0, auxiliary_name_scope=False)
        with tf.device(device), tf.name_scope(f"tower_{number}") as scope, sharing:
            towers.append(_tower(tower_images, Targets(*maps), settings, dtype, scope))
    return towers


def mean_gradients(towers: Sequence[Tower], variables: Sequence[tf.Variable]) -> list[tf.Tensor]:
    each = [tf.gradients(tower.total_loss, variables, colocate_gradients_with_ops=True) for tower in towers]
    return [tf.add_n(list(gradients)) / len(towers) for gradients in zip(*each)]


def _tower(images: tf.Tensor, targets: Targets, settings: Settings, dtype: tf.DType, scope: str) -> Tower:
    score, geometry = model.model(
        images,
        settings.weight_decay,
        spec=settings.spec,
        freeze_backbone_statistics=settings.freeze_backbone_statistics,
        batch_norm_decay=settings.batch_norm_decay,
        dtype=dtype,
    )
    maps = (targets.score, score, targets.geometry, geometry)
    if settings.loss == "balanced":
        loss = model.balanced_loss(*maps, targets.score_weight, targets.geometry_weight)
    else:
        loss = model.loss(*maps, targets.training_mask)
    total_loss = loss + tf.losses.get_regularization_loss()
    return Tower(images, targets, score, geometry, loss, total_loss, tf.get_collection(tf.GraphKeys.UPDATE_OPS, scope))
