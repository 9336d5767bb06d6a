"""PVANet (Kim et al. 2016), the EAST paper's backbone: C.ReLU stages, then Inception ones."""

from __future__ import annotations

from functools import partial
from typing import Callable, Sequence

from nets.layers import conv_bn
from nets.tf import slim, tf


def pvanet(images: tf.Tensor, widen: int = 1) -> list[tf.Tensor]:
    """conv2 to conv5. PVANet2x has `widen` 2."""

    def conv(inputs: tf.Tensor, channels: int, kernel: int, scope: str, **options: int) -> tf.Tensor:
        return conv_bn(inputs, widen * channels, kernel, scope, **options)

    # The body of each stage's first unit and of its others, then its units, channels and stride.
    stages = (
        (partial(_crelu, 24), partial(_crelu, 24), 3, 64, 1),
        (partial(_crelu, 48), partial(_crelu, 48), 4, 128, 2),
        (partial(_inception, (48, 128), (24, 48, 48)), partial(_inception, (64, 128), (24, 48, 48)), 4, 256, 2),
        (partial(_inception, (96, 192), (32, 64, 64)), partial(_inception, (96, 192), (32, 64, 64)), 4, 384, 2),
    )
    with tf.variable_scope("pvanet"):
        net = slim.max_pool2d(conv(images, 16, 7, "conv1", stride=2, mirrored=True), 3, 2, "SAME", scope="pool1")
        taps = []
        for stage, (first_body, body, units, channels, stride) in enumerate(stages, 2):
            with tf.variable_scope(f"conv{stage}/unit_1"):
                shortcut = conv(net, channels, 1, "shortcut", stride=stride, relu=False)
                net = shortcut + conv(first_body(net, conv, stride), channels, 1, "out", relu=False)
            for unit in range(2, units + 1):
                with tf.variable_scope(f"conv{stage}/unit_{unit}"):
                    net += conv(body(net, conv, 1), channels, 1, "out", relu=False)
            taps.append(net)
    return taps


def _crelu(width: int, inputs: tf.Tensor, conv: Callable, stride: int) -> tf.Tensor:
    return conv(conv(inputs, width, 1, "reduce", stride=stride), width, 3, "crelu", mirrored=True)


def _inception(near: Sequence[int], far: Sequence[int], inputs: tf.Tensor, conv: Callable, stride: int) -> tf.Tensor:
    """Branches that see 1, 3 and 5 cells, each a 1x1 convolution and then 3x3 ones."""
    branches = []
    for number, (first, *rest) in enumerate([(64,), near, far]):
        net = conv(inputs, first, 1, f"branch{number}/reduce", stride=stride)
        for layer, channels in enumerate(rest, 1):
            net = conv(net, channels, 3, f"branch{number}/conv{layer}")
        branches.append(net)
    if stride > 1:
        branches.append(conv(slim.max_pool2d(inputs, 3, stride, "SAME"), 128, 1, "pooled"))
    return tf.concat(branches, axis=-1)
