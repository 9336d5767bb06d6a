"""Reading TensorFlow checkpoints: ours, argman's and slim's."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Iterable, Mapping

import numpy as np

from east.errors import InputError
from east.network import SPEC_KEY
from east.spec import ModelSpec
from nets.tf import tf
from training.run_folder import find_checkpoint

AVERAGE_SUFFIX = "/ExponentialMovingAverage"


class Checkpoint:
    """The checkpoint at a prefix such as `run/model.ckpt-1000`, or the latest in a folder."""

    def __init__(self, path: Path) -> None:
        self.prefix = find_checkpoint(path)
        try:
            self._reader = tf.train.NewCheckpointReader(str(self.prefix))
        except (tf.errors.OpError, RuntimeError, ValueError) as error:
            raise InputError(f"{self.prefix}: cannot be read as a TensorFlow checkpoint") from error
        self._shapes = self._reader.get_variable_to_shape_map()
        self.spec = ModelSpec.from_json(self._read(SPEC_KEY), self.prefix) if SPEC_KEY in self else ModelSpec()

    def __contains__(self, name: str) -> bool:
        return name in self._shapes

    def require_text_scale(self, text_scale: int) -> None:
        """Refuse to train this checkpoint's distance head at another scale."""
        if self.spec.text_scale != text_scale:
            raise InputError(f"{self.prefix}: its distances need --text_scale={self.spec.text_scale}")

    def values(self, variables: Iterable[tf.Variable], averaged: bool = False) -> dict[str, np.ndarray]:
        """Each variable's saved value, by name. With `averaged`, its moving average wherever one was kept."""
        values = {}
        for variable in variables:
            name, shape = variable.op.name, variable.shape.as_list()
            if self._shapes.get(name) != shape:
                raise InputError(f"{self.prefix}: does not fit this model, as it has no {name} of shape {shape}")
            values[name] = self._read(name + AVERAGE_SUFFIX if averaged and name + AVERAGE_SUFFIX in self else name)
        return values

    def _read(self, name: str) -> Any:
        try:
            return self._reader.get_tensor(name)
        except (tf.errors.OpError, IndexError, RuntimeError) as error:
            raise InputError(f"{self.prefix}: its .data file is missing or damaged") from error


def assign(session: tf.Session, values: Mapping[str, np.ndarray]) -> None:
    """Set the named variables, by feeding their initialisers: this adds nothing to the graph."""
    variables = {variable.op.name: variable for variable in session.graph.get_collection(tf.GraphKeys.GLOBAL_VARIABLES)}
    feed = {variables[name].initializer.inputs[1]: value for name, value in values.items()}
    session.run([variables[name].initializer for name in values], feed)
