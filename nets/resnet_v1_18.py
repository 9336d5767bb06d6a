"""Narrow ResNet-18s (He et al. 2015), for speed: every layer, with some of its channels."""

from __future__ import annotations

from typing import Iterator

import numpy as np

from nets.layers import conv_bn, from_torch_conv_bn
from nets.tf import slim, tf

# Each block's channels, of ImageNet's 64, 128, 256 and 512.
WIDTHS = {"resnet_v1_18_half": (32, 64, 128, 256), "resnet_v1_18_thin": (32, 96, 160, 256)}
UNITS = (1, 2)


def resnet_v1_18(name: str, images: tf.Tensor) -> list[tf.Tensor]:
    """The output of each block."""
    widths = WIDTHS[name]
    with tf.variable_scope(name):
        net = slim.max_pool2d(conv_bn(images, widths[0], 7, "conv1", stride=2), 3, 2, "SAME", scope="pool1")
        taps = []
        for block, width in enumerate(widths, 1):
            for unit in UNITS:
                with tf.variable_scope(f"block{block}/unit_{unit}"):
                    net = _unit(net, width, stride=2 if block > 1 and unit == 1 else 1)
            taps.append(net)
    return taps


def _unit(inputs: tf.Tensor, width: int, stride: int) -> tf.Tensor:
    shortcut = conv_bn(inputs, width, 1, "shortcut", stride=stride, relu=False) if stride > 1 else inputs
    residual = conv_bn(inputs, width, 3, "conv1", stride=stride)
    return tf.nn.relu(shortcut + conv_bn(residual, width, 3, "conv2", relu=False))


def from_torch(name: str, theirs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The channels of torchvision's ResNet-18 that its batch norms scale up the most (Liu et al. 2017).

    The statistics still count on the others, so do not freeze them.
    """
    weights = {}
    for scope, conv, norm, inputs, outputs in _kept_channels(WIDTHS[name], theirs):
        for variable, value in from_torch_conv_bn(theirs, conv, norm).items():
            weights[f"{name}/{scope}/{variable}"] = (value[:, :, inputs] if value.ndim > 1 else value)[..., outputs]
    return weights


def _kept_channels(
    widths: tuple[int, ...], theirs: dict[str, np.ndarray]
) -> Iterator[tuple[str, str, str, np.ndarray, np.ndarray]]:
    """For each layer: our scope, their convolution and batch norm, and the input and output channels to keep."""

    def strongest(count: int, *norms: str) -> np.ndarray:
        return np.argsort(-np.sum([np.abs(theirs[f"{norm}.weight"]) for norm in norms], axis=0), kind="stable")[:count]

    inputs = np.arange(3)
    for block, width in enumerate(widths, 1):
        first = f"layer{block}.0.downsample"
        scope, conv, norm = (f"block{block}/unit_1/shortcut", f"{first}.0", f"{first}.1")
        if block == 1:
            scope, conv, norm = "conv1", "conv1", "bn1"
        # The layers whose outputs are added together must keep the same channels.
        summed = strongest(width, norm, *(f"layer{block}.{unit - 1}.bn2" for unit in UNITS))
        yield scope, conv, norm, inputs, summed
        inputs = summed if block == 1 else inputs
        for unit in UNITS:
            ours, layer = f"block{block}/unit_{unit}", f"layer{block}.{unit - 1}"
            inner = strongest(width, f"{layer}.bn1")
            yield f"{ours}/conv1", f"{layer}.conv1", f"{layer}.bn1", inputs, inner
            yield f"{ours}/conv2", f"{layer}.conv2", f"{layer}.bn2", inner, summed
            inputs = summed
