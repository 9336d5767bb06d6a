"""Reading checkpoints: ours, argman's, slim's, and the trainable form that export.py writes."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Iterable, Mapping

import numpy as np

from east.errors import InputError
from east.network import SPEC_KEY
from east.spec import ModelSpec
from nets.tf import tf
from training.run_folder import find_checkpoint
from training.weights import SHIPPED_WEIGHTS, SUFFIX, WeightsReader, is_shipped

AVERAGE_SUFFIX = "/ExponentialMovingAverage"


class Checkpoint:
    """One at a prefix such as `run/model.ckpt-1000`, the latest in a folder, or a shipped model's weights."""

    def __init__(self, path: str | Path) -> None:
        self.prefix = SHIPPED_WEIGHTS[str(path)] if is_shipped(path) else find_checkpoint(Path(path))
        try:
            is_packed = self.prefix.suffix == SUFFIX
            self._reader = WeightsReader(self.prefix) if is_packed else tf.train.NewCheckpointReader(str(self.prefix))
        except (tf.errors.OpError, RuntimeError, ValueError) as error:
            raise InputError(f"{self.prefix}: cannot be read as a TensorFlow checkpoint or .npz weights") from error
        self._shapes = self._reader.get_variable_to_shape_map()
        self.spec = ModelSpec.from_json(self.value(SPEC_KEY), self.prefix) if SPEC_KEY in self else ModelSpec()
        self.is_east = "feature_fusion/Conv/weights" in self  # slim's have a backbone alone

    def __contains__(self, name: str) -> bool:
        return name in self._shapes

    def require_architecture(self, spec: ModelSpec) -> None:
        ours, wanted = self.spec.architecture, spec.architecture
        differences = [f"--{name}={ours[name]}, not {wanted[name]}" for name in ours if ours[name] != wanted[name]]
        if differences:
            raise InputError(f"{self.prefix}: cannot be resumed as another model. It has {'; '.join(differences)}")

    def values(self, variables: Iterable[tf.Variable], averaged: bool = False) -> dict[str, np.ndarray]:
        """Each variable's saved value, by name."""
        values = {}
        for variable in variables:
            name, shape = variable.op.name, variable.shape.as_list()
            if self._shapes.get(name) != shape:
                raise InputError(f"{self.prefix}: does not fit this model, as it has no {name} of shape {shape}")
            values[name] = self.value(name, averaged)
        return values

    def value(self, name: str, averaged: bool = False) -> Any:
        """With `averaged`, the moving average, if one was kept."""
        try:
            return self._reader.get_tensor(name + AVERAGE_SUFFIX * (averaged and name + AVERAGE_SUFFIX in self))
        except (tf.errors.OpError, IndexError, RuntimeError) as error:
            raise InputError(f"{self.prefix}: its .data file is missing or damaged") from error


def assign(session: tf.Session, values: Mapping[str, np.ndarray]) -> None:
    """Set the named variables, by feeding their initialisers: this adds nothing to the graph."""
    variables = {variable.op.name: variable for variable in session.graph.get_collection(tf.GraphKeys.GLOBAL_VARIABLES)}
    feed = {variables[name].initializer.inputs[1]: value for name, value in values.items()}
    session.run([variables[name].initializer for name in values], feed)
