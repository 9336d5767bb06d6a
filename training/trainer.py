"""The training graph and its session: start, step, save."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Callable, Sequence

import numpy as np

import model
from data_util import Batch
from east.errors import InputError
from east.network import SPEC_KEY
from icdar import Targets
from nets.tf import tf
from training.checkpoints import AVERAGE_SUFFIX, Checkpoint, assign
from training.devices import CPU, cpu_has_bfloat16, new_session
from training.inference import TensorFlowNetwork
from training.pretrained import starting_weights
from training.run_folder import CHECKPOINT_NAME
from training.schedule import learning_rate
from training.settings import Settings
from training.summaries import summarise
from training.towers import build_towers, mean_gradients

KEPT_CHECKPOINTS = 5


class Trainer:
    """One tower on each device. `network` detects with the moving averages, as a saved checkpoint would."""

    def __init__(self, settings: Settings, devices: Sequence[str]) -> None:
        self.settings = settings
        self.batch_size = settings.batch_size_per_gpu * len(devices)
        self.dtype = tf.bfloat16 if settings.bfloat16 and devices[0] == CPU and cpu_has_bfloat16() else tf.float32
        self.step = 0
        self.session = new_session(tf.Graph(), cpu_devices=len(devices))
        with self.session.graph.as_default():
            tf.set_random_seed(settings.seed)
            self._build(devices)

    def _build(self, devices: Sequence[str]) -> None:
        settings, side = self.settings, self.settings.input_size
        self._images = tf.placeholder(tf.uint8, [self.batch_size, side, side, 3])
        map_shapes = ([self.batch_size, side // 4, side // 4, channels] for channels in (1, 5, 1, 1, 1))
        self._targets = Targets(*(tf.placeholder(tf.float32, shape) for shape in map_shapes))
        self._rate = tf.placeholder(tf.float32, [])

        towers = build_towers(self._images, self._targets, devices, settings, self.dtype)
        self._model_variables = tf.global_variables()
        parts = {"conv1": settings.freeze_stem, "block1": settings.freeze_first_block}
        frozen = {part for part, is_frozen in parts.items() if is_frozen}
        self.trained = [
            variable for variable in tf.trainable_variables() if variable.op.name.split("/")[1] not in frozen
        ]
        self.gradients = mean_gradients(towers, self.trained)
        self._loss = tf.add_n([tower.model_loss for tower in towers]) / len(towers)

        self._global_step = tf.train.create_global_step()
        averages = tf.train.ExponentialMovingAverage(settings.moving_average_decay, self._global_step)
        with tf.control_dependencies([*self._apply_gradients(), *towers[0].statistics_updates]):
            next_step = self._global_step.assign_add(1)
        with tf.control_dependencies([next_step]):
            self._update = averages.apply(self.trained)
        self._summary = summarise(towers, self._rate)

        def read_average(getter: Callable, *args: Any, **kwargs: Any) -> tf.Variable:
            variable = getter(*args, **kwargs)
            average = averages.average(variable)
            return variable if average is None else average

        with tf.variable_scope(tf.get_variable_scope(), reuse=True, custom_getter=read_average):
            self.network = TensorFlowNetwork(self.session, settings.spec, self.dtype)

        self._state = tf.global_variables()
        tf.Variable(settings.spec.to_json(), trainable=False, name=SPEC_KEY)
        # A Saver prunes only what it wrote itself, so the checkpoints of a run that is resumed stay.
        self._saver = tf.train.Saver(max_to_keep=KEPT_CHECKPOINTS, save_relative_paths=True)
        self.session.run(tf.global_variables_initializer())

    def _apply_gradients(self) -> list[tf.Operation]:
        gradients = self.gradients
        if self.settings.max_gradient_norm:
            gradients, _ = tf.clip_by_global_norm(gradients, self.settings.max_gradient_norm)
        by_rate: dict[float, list[tuple[tf.Tensor, tf.Variable]]] = {}
        for gradient, variable in zip(gradients, self.trained):
            share = 1 if variable.op.name.startswith(model.MERGE_SCOPE) else self.settings.backbone_rate
            by_rate.setdefault(share, []).append((gradient, variable))
        # No weight may change while another tower is still reading it.
        with tf.control_dependencies(gradients):
            return [tf.train.AdamOptimizer(share * self._rate).apply_gradients(by_rate[share]) for share in by_rate]

    def start(self) -> None:
        """Load the pretrained weights, and start their moving averages at the same values."""
        weights = starting_weights(self.settings, self._model_variables)
        trained = [variable.op.name for variable in self.trained]
        averages = {name + AVERAGE_SUFFIX: weights[name] for name in trained if name in weights}
        assign(self.session, {**weights, **averages})

    def restore(self, folder: Path) -> None:
        """Go on from the latest checkpoint: its weights, moving averages, Adam's state and step."""
        checkpoint = Checkpoint(folder)
        checkpoint.require_text_scale(self.settings.text_scale)
        assign(self.session, checkpoint.values(self._state))
        self.step = int(self.session.run(self._global_step))

    def feed(self, batch: Batch) -> dict[tf.Tensor, Any]:
        rate = learning_rate(self.step, self.settings)
        return {self._images: batch.images, self._rate: rate, **dict(zip(self._targets, batch.targets))}

    def train_on(self, batch: Batch, with_summary: bool = False) -> tuple[float, bytes | None]:
        """Take one step. Gives the batch's loss before it, and a TensorBoard summary if asked."""
        fetches: list[Any] = [self._update, self._loss, self._summary if with_summary else []]
        _, loss, summary = self.session.run(fetches, self.feed(batch))
        self.step += 1
        if not np.isfinite(loss):
            raise InputError(f"the loss is {loss} at step {self.step}, which was not saved: lower --learning_rate")
        return float(loss), summary or None

    def save(self, folder: Path) -> str:
        with self.session.graph.as_default():
            return self._saver.save(self.session, str(folder / CHECKPOINT_NAME), self.step, write_meta_graph=False)
