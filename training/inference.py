"""TensorFlow networks for a Detector: a checkpoint's, or that of a run in progress."""

from __future__ import annotations

from pathlib import Path

import numpy as np

import model
from east.network import Network
from east.spec import ModelSpec
from nets.tf import tf
from training.checkpoints import Checkpoint, assign
from training.devices import new_session


class TensorFlowNetwork(Network):
    """Adds the inference graph to a session's own, under the current variable scope."""

    def __init__(self, session: tf.Session, spec: ModelSpec, dtype: tf.DType = tf.float32) -> None:
        self.session, self.spec = session, spec
        self.images = tf.placeholder(tf.uint8, [1, None, None, 3], "images")
        score, geometry = model.model(self.images, weight_decay=0, is_training=False, spec=spec, dtype=dtype)
        self.maps = [tf.identity(score, "score"), tf.identity(geometry, "geometry")]

    @classmethod
    def from_checkpoint(cls, path: Path) -> TensorFlowNetwork:
        """The network with a checkpoint's moving averages."""
        checkpoint = Checkpoint(path)
        with tf.Graph().as_default() as graph:
            network = cls(new_session(graph), checkpoint.spec)
            assign(network.session, checkpoint.values(tf.global_variables(), averaged=True))
        return network

    def __call__(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        score, geometry = self.session.run(self.maps, {self.images: image[None]})
        return score[0, :, :, 0], geometry[0]

    def frozen_graph(self) -> tf.GraphDef:
        """The inference graph alone, with its weights as constants."""
        outputs = [tensor.op.name for tensor in self.maps]
        return tf.graph_util.convert_variables_to_constants(self.session, self.session.graph.as_graph_def(), outputs)
