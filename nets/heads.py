"""The last layers: from merged features to the score map and each kind of geometry map."""

from __future__ import annotations

import math

import numpy as np

from nets.layers import xavier
from nets.tf import slim, tf

# argman's names, where he has the head.
SCORE, DISTANCES, ANGLE, VERTICES, END_CODES, END_VERTICES = SCOPES = (
    *("Conv_7", "Conv_8", "Conv_9"),
    *("vertices", "end_codes", "end_vertices"),
)
TEXT_PRIOR = 0.05
TYPICAL_REACH = (36, 14)  # from a word's centre to its side and to its top
_MAX_ARGUMENT = math.asinh(32)


def score(features: tf.Tensor) -> tf.Tensor:
    return tf.sigmoid(_linear(features, 1, SCORE))


def rbox(features: tf.Tensor, text_scale: int) -> tf.Tensor:
    distances = tf.sigmoid(_linear(features, 4, DISTANCES)) * text_scale
    angle = (tf.sigmoid(_linear(features, 1, ANGLE)) - 0.5) * (math.pi / 2)
    return tf.concat([distances, angle], axis=-1)


def quad(features: tf.Tensor, text_scale: int) -> tf.Tensor:
    return _offsets(_linear(features, 8, VERTICES), text_scale)


def ends(features: tf.Tensor, text_scale: int) -> tf.Tensor:
    codes = tf.sigmoid(_linear(features, 2, END_CODES))
    return tf.concat([codes, _offsets(_linear(features, 4, END_VERTICES), text_scale)], axis=-1)


def prior_biases(text_scale: int) -> dict[str, np.ndarray]:
    """By scope: biases that predict background and a small upright word. At zero, RBOX's word is 512 pixels square."""
    x, y = TYPICAL_REACH
    shares = {SCORE: [TEXT_PRIOR], DISTANCES: np.minimum(np.array([y, x, y, x]) / text_scale, 0.5), ANGLE: [0.5]}
    biases = {scope: np.log(np.divide(share, np.subtract(1, share))) for scope, share in shares.items()}
    return {**biases, VERTICES: np.arcsinh(np.array([-x, -y, x, -y, x, y, -x, y]) * 32 / text_scale)}


def _linear(features: tf.Tensor, channels: int, scope: str) -> tf.Tensor:
    with tf.variable_scope(scope) as own:
        return slim.conv2d(features, channels, 1, activation_fn=None, weights_initializer=xavier(), scope=own)


def _offsets(outputs: tf.Tensor, text_scale: int) -> tf.Tensor:
    """Within ±text_scale. Like RBOX's sigmoid, sinh is fine near zero and coarse far off."""
    return text_scale / 32 * tf.sinh(_MAX_ARGUMENT * tf.tanh(outputs / _MAX_ARGUMENT))
