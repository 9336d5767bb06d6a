"""VGG16 (Simonyan and Zisserman 2015), with slim's variable names."""

from __future__ import annotations

import numpy as np

from nets.layers import conv_bias, from_torch_kernel
from nets.tf import slim, tf

# Channels and convolutions of each stage.
STAGES = ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3))


def vgg16(images: tf.Tensor) -> list[tf.Tensor]:
    """pool2 to pool5."""
    net, pools = images, []
    with tf.variable_scope("vgg_16"):
        for stage, (channels, count) in enumerate(STAGES, 1):
            for number in range(1, count + 1):
                net = conv_bias(net, channels, 3, f"conv{stage}/conv{stage}_{number}")
            net = slim.max_pool2d(net, 2, scope=f"pool{stage}")
            pools.append(net)
    return pools[1:]


def from_torch(theirs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    ours, layer = {}, 0
    for stage, (_, count) in enumerate(STAGES, 1):
        for number in range(1, count + 1):
            scope = f"vgg_16/conv{stage}/conv{stage}_{number}"
            ours[f"{scope}/weights"] = from_torch_kernel(theirs[f"features.{layer}.weight"])
            ours[f"{scope}/biases"] = theirs[f"features.{layer}.bias"]
            layer += 2  # torchvision numbers the ReLUs
        layer += 1  # and the pools
    return ours
