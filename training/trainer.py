"""The training graph and its session: start, step, save."""

from __future__ import annotations

import io
import re
from pathlib import Path
from typing import Any, Callable, NamedTuple, Sequence

import numpy as np

import model
from data_util import Batch
from east.errors import InputError
from east.network import SPEC_KEY
from icdar import Targets
from nets import BACKBONES
from nets.tf import tf
from training.checkpoints import AVERAGE_SUFFIX, Checkpoint, assign
from training.cluster import ONE_HOST, Cluster
from training.collective import connect
from training.devices import CPU, cpu_has_bfloat16
from training.inference import TensorFlowNetwork
from training.pretrained import starting_weights
from training.schedule import learning_rate
from training.settings import Settings
from training.summaries import summarise
from training.towers import build_towers, mean_gradients


class Step(NamedTuple):
    loss: float  # before the update, over all hosts
    summary: bytes | None
    is_last: bool  # whether any host was asked to stop


class Trainer:
    """One tower on each of this host's devices. `network` detects with the moving averages, as a checkpoint would."""

    def __init__(self, settings: Settings, devices: Sequence[str], cluster: Cluster = ONE_HOST) -> None:
        self.settings, self.devices = settings, devices
        self.dtype = tf.bfloat16 if settings.bfloat16 and devices[0] == CPU and cpu_has_bfloat16() else tf.float32
        self.step = 0
        self.is_sound = True  # False once a step has failed, after which the weights are not to be saved
        self.hosts = connect(cluster, cpu_devices=len(devices))
        self.session = self.hosts.session
        with self.session.graph.as_default():
            tf.set_random_seed(settings.seed)
            self._build()

    def _build(self) -> None:
        settings, side, count = self.settings, self.settings.input_size, self.settings.batch_size_per_gpu
        count *= len(self.devices)
        self._images = tf.placeholder(tf.uint8, [count, side, side, 3])
        map_shapes = ([count, side // 4, side // 4, channels] for channels in Targets.channels(settings.geometry))
        self._targets = Targets(*(tf.placeholder(tf.float32, shape) for shape in map_shapes))
        self._rate, self._seed = tf.placeholder(tf.float32, []), tf.placeholder(tf.int64, [])
        self._stopping = tf.placeholder_with_default(0.0, [])

        towers = build_towers(self._images, self._targets, self._seed, self.devices, settings, self.dtype)
        self._model_variables = tf.global_variables()
        backbone = BACKBONES[settings.backbone]
        frozen = [backbone.stem] * settings.freeze_stem + [backbone.first_block] * settings.freeze_first_block
        self.trained = [v for v in tf.trainable_variables() if v.op.name.split("/")[1] not in frozen]
        self.gradients = mean_gradients(towers, self.trained)
        with tf.control_dependencies(towers[0].statistics_updates):
            own_loss = tf.add_n([tower.model_loss for tower in towers]) / len(towers)

        accumulated = self._accumulated([own_loss, *self.gradients])
        self._any_stopping, self._loss, *gradients = self.hosts.mean([self._stopping, *accumulated])
        self._norm = tf.global_norm(gradients)
        self._global_step = tf.train.create_global_step()
        averages = tf.train.ExponentialMovingAverage(settings.moving_average_decay, self._global_step)
        with tf.control_dependencies(self._apply(gradients)):
            next_step = self._global_step.assign_add(1)
        with tf.control_dependencies([next_step]):
            self._update = averages.apply(self.trained)
        self._summary = summarise(towers, self._rate, settings.geometry)

        def read_average(getter: Callable, *args: Any, **kwargs: Any) -> tf.Variable:
            variable = getter(*args, **kwargs)
            average = averages.average(variable)
            return variable if average is None else average

        with tf.variable_scope(tf.get_variable_scope(), reuse=True, custom_getter=read_average):
            self.network = TensorFlowNetwork(self.session, settings.spec, self.dtype)

        self._state = {variable.op.name: variable for variable in tf.global_variables()}
        tf.Variable(settings.spec.to_json(), trainable=False, name=SPEC_KEY)
        self._saver = tf.train.Saver(max_to_keep=None)
        self.session.run([tf.global_variables_initializer(), tf.local_variables_initializer()])

    def _accumulated(self, tensors: list[tf.Tensor]) -> list[tf.Tensor]:
        """Each tensor's mean over a step's batches: `_accumulate` runs on all but the last, and this on that."""
        if self.settings.accumulate_batches == 1:
            return tensors
        local = [tf.GraphKeys.LOCAL_VARIABLES]
        sums = [tf.Variable(tf.zeros(tensor.shape), trainable=False, collections=local) for tensor in tensors]
        self._accumulate = tf.group([total.assign_add(tensor) for total, tensor in zip(sums, tensors)])
        self._clear = tf.variables_initializer(sums)
        return [(total + tensor) / self.settings.accumulate_batches for total, tensor in zip(sums, tensors)]

    def _apply(self, gradients: list[tf.Tensor]) -> list[tf.Operation]:
        if self.settings.max_gradient_norm:
            gradients, _ = tf.clip_by_global_norm(gradients, self.settings.max_gradient_norm, self._norm)
        by_rate: dict[float, list[tuple[tf.Tensor, tf.Variable]]] = {}
        for gradient, variable in zip(gradients, self.trained):
            share = 1 if variable.op.name.startswith(model.MERGE_SCOPE) else self.settings.backbone_rate
            by_rate.setdefault(share, []).append((gradient, variable))
        # No weight may change while another tower is still reading it.
        with tf.control_dependencies([self._loss, *gradients]):
            return [tf.train.AdamOptimizer(share * self._rate).apply_gradients(by_rate[share]) for share in by_rate]

    def start(self) -> None:
        """Load the pretrained weights, and start their moving averages at the same values."""
        weights = starting_weights(self.settings, self._model_variables)
        averages = {name + AVERAGE_SUFFIX: weights[name] for name in weights if name + AVERAGE_SUFFIX in self._state}
        assign(self.session, {**weights, **averages})

    def restore(self, folder: Path) -> None:
        """Go on from the latest checkpoint: its weights, moving averages, Adam's state and step."""
        checkpoint = Checkpoint(folder)
        checkpoint.require_architecture(self.settings.spec)
        assign(self.session, checkpoint.values(self._state.values()))
        self.step = int(self.session.run(self._global_step))

    def follow_chief(self) -> None:
        """Give every host the chief's state, so that only the chief needs the run's folder."""
        cluster, state = self.hosts.cluster, io.BytesIO()
        if cluster.size > 1 and cluster.is_chief:
            np.savez(state, **self.session.run(self._state))
        shared = self.hosts.share(state.getvalue())
        if not cluster.is_chief:
            assign(self.session, dict(np.load(io.BytesIO(shared))))
            self.step = int(self.session.run(self._global_step))

    def feed(self, batch: Batch) -> dict[tf.Tensor, Any]:
        inputs = {self._images: batch.images, **dict(zip(self._targets, batch.targets))}
        return {**inputs, self._rate: learning_rate(self.step, self.settings), self._seed: batch.seed}

    def train_on(self, batches: Sequence[Batch], with_summary: bool = False, stopping: bool = False) -> Step:
        """Take one step, on this host's `accumulate_batches` batches."""
        self.is_sound = False
        for batch in batches[:-1]:
            self.session.run(self._accumulate, self.feed(batch))
        summary: Any = self._summary if with_summary else []
        fetches = [self._loss, self._norm, self._any_stopping, summary, self._update]
        feed = {**self.feed(batches[-1]), self._stopping: stopping}
        loss, norm, any_stopping, summary, _ = self.hosts.run(fetches, feed)
        if len(batches) > 1:
            self.session.run(self._clear)
        self.step += 1
        if not np.isfinite([loss, norm]).all():
            images = ", ".join(sorted({str(path) for batch in batches for path in batch.sources}))
            raise InputError(
                f"at step {self.step} the loss is {loss:g} and the gradient's norm {norm:g}. Nothing of it was saved. "
                f"Lower --learning_rate, or look at the labels of this batch: {images}"
            )
        self.is_sound = True
        return Step(float(loss), summary or None, bool(any_stopping))

    def write(self, prefix: Path) -> None:
        """Write a checkpoint's files."""
        try:
            with self.session.graph.as_default():
                self._saver.save(self.session, str(prefix), write_meta_graph=False, write_state=False)
        except tf.errors.OpError as error:
            raise OSError(re.sub(r"(?s).*; ([^\n]+).*", r"\1", error.message)) from error  # the system's own words
        saved = Checkpoint(prefix)
        for name in self._state:
            if not np.isfinite(saved.value(name)).all():
                self.is_sound = False
                raise InputError(f"{name} is not finite, so step {self.step} was not saved: lower --learning_rate")
