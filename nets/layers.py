"""Layers with slim's variable names. slim's own batch norm does not run on current TensorFlow, so that is here.

Variables are always float32. Each layer computes in its input's type, which is how bfloat16 training works.
"""

from __future__ import annotations

from typing import Callable

from nets.tf import slim, tf

BATCH_NORM_EPSILON = 1e-5
BATCH_NORM_DECAY = 0.997


@slim.add_arg_scope
def conv_bn(
    inputs: tf.Tensor,
    channels: int,
    kernel: int,
    scope: str,
    stride: int = 1,
    relu: bool = True,
    coarse: tf.Tensor | None = None,
    is_training: bool = False,
    decay: float = BATCH_NORM_DECAY,
    regularizer: Callable | None = None,
) -> tf.Tensor:
    """Convolution, batch norm and ReLU.

    With `coarse`, a 1x1 convolution's input is concat([upsample(coarse), inputs]). Both steps are linear, so
    `coarse` is convolved first and upsampled after: the same result for a quarter of the work.
    """
    coarse_depth = 0 if coarse is None else int(coarse.shape[-1])
    depth = int(inputs.shape[-1])

    def convolve(weights: tf.Tensor) -> tf.Tensor:
        weights = tf.cast(weights, inputs.dtype)
        if coarse is None:
            return _conv_same(inputs, weights, stride)
        coarse_weights, weights = tf.split(weights, [coarse_depth, depth], axis=2)
        return upsample(_conv_same(coarse, coarse_weights, 1)) + _conv_same(inputs, weights, 1)

    with tf.variable_scope(scope):
        shape = [kernel, kernel, coarse_depth + depth, channels]
        weights = slim.model_variable("weights", shape, initializer=slim.xavier_initializer(), regularizer=regularizer)
        gamma, beta, mean, variance = _batch_norm_variables(channels)
        if is_training:
            outputs, batch_mean, batch_variance = tf.nn.fused_batch_norm(
                convolve(weights), gamma, beta, epsilon=BATCH_NORM_EPSILON
            )
            for moving, batch in ((mean, batch_mean), (variance, batch_variance)):
                tf.add_to_collection(tf.GraphKeys.UPDATE_OPS, moving.assign_sub((1 - decay) * (moving - batch)))
        else:
            # Fixed statistics fold into the weights, which are far smaller than the feature maps.
            scale = gamma * tf.rsqrt(variance + BATCH_NORM_EPSILON)
            outputs = tf.nn.bias_add(convolve(weights * scale), tf.cast(beta - mean * scale, inputs.dtype))
        return tf.nn.relu(outputs) if relu else outputs


def upsample(inputs: tf.Tensor) -> tf.Tensor:
    """Twice the height and width, with TensorFlow 1's bilinear sampling."""
    return tf.cast(tf.image.resize_bilinear(inputs, 2 * tf.shape(inputs)[1:3]), inputs.dtype)


def _conv_same(inputs: tf.Tensor, weights: tf.Tensor, stride: int) -> tf.Tensor:
    if stride == 1:
        return tf.nn.conv2d(inputs, weights, 1, "SAME")
    # SAME pads a strided convolution by an amount that depends on the input's size. slim's ResNet pads evenly.
    margin = [int(weights.shape[0]) // 2] * 2
    return tf.nn.conv2d(tf.pad(inputs, [[0, 0], margin, margin, [0, 0]]), weights, stride, "VALID")


def _batch_norm_variables(channels: int) -> list[tf.Variable]:
    ones, zeros = tf.ones_initializer(), tf.zeros_initializer()
    with tf.variable_scope("BatchNorm"):
        return [
            slim.model_variable("gamma", [channels], initializer=ones),
            slim.model_variable("beta", [channels], initializer=zeros),
            slim.model_variable("moving_mean", [channels], initializer=zeros, trainable=False),
            slim.model_variable("moving_variance", [channels], initializer=ones, trainable=False),
        ]
