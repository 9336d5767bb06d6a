"""Layers with slim's variable names. slim's own batch norm does not run on current TensorFlow, so that is here.

Variables are always float32. Each layer computes in its input's type, which is how bfloat16 training works.
"""

from __future__ import annotations

import zlib
from typing import Callable

import numpy as np

from nets.tf import slim, tf

BATCH_NORM_EPSILON = 1e-5
BATCH_NORM_DECAY = 0.997
IMAGENET_DEVIATIONS = 255 * np.array([0.229, 0.224, 0.225], np.float32)


@slim.add_arg_scope
def conv_bn(
    inputs: tf.Tensor,
    channels: int,
    kernel: int,
    scope: str,
    stride: int = 1,
    relu: bool = True,
    mirrored: bool = False,
    coarse: tf.Tensor | None = None,
    is_training: bool = False,
    decay: float = BATCH_NORM_DECAY,
    regularizer: Callable | None = None,
) -> tf.Tensor:
    """Convolution, batch norm and ReLU.

    `mirrored` makes it a C.ReLU, of twice the channels: each is normalised, then scaled and shifted as x and as -x.

    With `coarse`, a 1x1 convolution's input is concat([upsample(coarse), inputs]). Both steps are linear, so
    `coarse` is convolved first and upsampled after: the same result for a quarter of the work.
    """
    coarse_depth = 0 if coarse is None else int(coarse.shape[-1])
    depth = int(inputs.shape[-1])

    def convolve(weights: tf.Tensor, biases: tf.Tensor | None = None) -> tf.Tensor:
        weights = tf.cast(weights, inputs.dtype)
        if coarse is not None:
            coarse_weights, weights = tf.split(weights, [coarse_depth, depth], axis=2)
        outputs = _conv_same(inputs, weights, stride)
        if biases is not None:  # straight after the convolution, which a runtime fuses it with
            outputs = tf.nn.bias_add(outputs, tf.cast(biases, inputs.dtype))
        return outputs if coarse is None else upsample(_conv_same(coarse, coarse_weights, 1)) + outputs

    with tf.variable_scope(scope):
        shape = [kernel, kernel, coarse_depth + depth, channels]
        weights = slim.model_variable("weights", shape, initializer=xavier(), regularizer=regularizer)
        gamma, beta, mean, variance = _batch_norm_variables(channels, 2 * channels if mirrored else channels)
        if is_training:
            affine = (tf.ones([channels]), tf.zeros([channels])) if mirrored else (gamma, beta)
            outputs, batch_mean, batch_variance = tf.nn.fused_batch_norm(
                convolve(weights), *affine, epsilon=BATCH_NORM_EPSILON
            )
            if mirrored:
                outputs = tf.nn.bias_add(_mirror(outputs) * tf.cast(gamma, inputs.dtype), tf.cast(beta, inputs.dtype))
            for moving, batch in ((mean, batch_mean), (variance, batch_variance)):
                tf.add_to_collection(tf.GraphKeys.UPDATE_OPS, moving.assign_sub((1 - decay) * (moving - batch)))
        else:
            if mirrored:
                weights, mean, variance = _mirror(weights), _mirror(mean), tf.concat([variance, variance], axis=0)
            # Fixed statistics fold into the weights, which are far smaller than the feature maps.
            scale = gamma * tf.rsqrt(variance + BATCH_NORM_EPSILON)
            outputs = convolve(weights * scale, beta - mean * scale)
        return tf.nn.relu(outputs) if relu else outputs


@slim.add_arg_scope
def conv_bias(
    inputs: tf.Tensor, channels: int, kernel: int, scope: str, relu: bool = True, regularizer: Callable | None = None
) -> tf.Tensor:
    with tf.variable_scope(scope):
        shape, initializer = (
            [kernel, kernel, int(inputs.shape[-1]), channels],
            slim.variance_scaling_initializer(seed=_seed()),
        )
        weights = slim.model_variable("weights", shape, initializer=initializer, regularizer=regularizer)
        biases = slim.model_variable("biases", [channels], initializer=tf.zeros_initializer())
        outputs = tf.nn.bias_add(_conv_same(inputs, tf.cast(weights, inputs.dtype), 1), tf.cast(biases, inputs.dtype))
        return tf.nn.relu(outputs) if relu else outputs


def xavier() -> Callable:
    """Random starting weights, for a variable in the current scope."""
    return slim.xavier_initializer(seed=_seed())


def from_torch_kernel(kernel: np.ndarray) -> np.ndarray:
    """torchvision's kernel in TensorFlow's layout. One that reads the image takes over the scaling of its input."""
    kernel = kernel.transpose(2, 3, 1, 0)
    return kernel / IMAGENET_DEVIATIONS[:, None] if kernel.shape[2] == 3 else kernel


def from_torch_conv_bn(theirs: dict[str, np.ndarray], conv: str, norm: str) -> dict[str, np.ndarray]:
    """The variables of one `conv_bn`, from torchvision's layers of these names."""
    names = {"gamma": "weight", "beta": "bias", "moving_mean": "running_mean", "moving_variance": "running_var"}
    statistics = {f"BatchNorm/{ours}": theirs[f"{norm}.{name}"] for ours, name in names.items()}
    return {"weights": from_torch_kernel(theirs[f"{conv}.weight"]), **statistics}


def upsample(inputs: tf.Tensor) -> tf.Tensor:
    """Twice the height and width, with TensorFlow 1's bilinear sampling."""
    return tf.cast(tf.image.resize_bilinear(inputs, 2 * tf.shape(inputs)[1:3]), inputs.dtype)


def _conv_same(inputs: tf.Tensor, weights: tf.Tensor, stride: int) -> tf.Tensor:
    if stride == 1:
        return tf.nn.conv2d(inputs, weights, 1, "SAME")
    if int(weights.shape[0]) == 1:
        return tf.nn.conv2d(inputs, weights, stride, "VALID")
    # SAME pads a strided convolution by an amount that depends on the input's size. slim's ResNet pads evenly.
    margin = [int(weights.shape[0]) // 2] * 2
    return tf.nn.conv2d(tf.pad(inputs, [[0, 0], margin, margin, [0, 0]]), weights, stride, "VALID")


def _seed() -> int | None:
    """In a seeded graph, one for the current scope. TensorFlow 1's own depends on how many ops came before."""
    return None if tf.get_default_graph().seed is None else zlib.crc32(tf.get_variable_scope().name.encode())


def _mirror(values: tf.Tensor) -> tf.Tensor:
    return tf.concat([values, tf.negative(values)], axis=-1)


def _batch_norm_variables(channels: int, outputs: int) -> list[tf.Variable]:
    ones, zeros = tf.ones_initializer(), tf.zeros_initializer()
    with tf.variable_scope("BatchNorm"):
        return [
            slim.model_variable("gamma", [outputs], initializer=ones),
            slim.model_variable("beta", [outputs], initializer=zeros),
            slim.model_variable("moving_mean", [channels], initializer=zeros, trainable=False),
            slim.model_variable("moving_variance", [channels], initializer=ones, trainable=False),
        ]
