"""Backbones. Each takes mean-subtracted images and gives feature maps at strides 4, 8, 16 and 32."""

from __future__ import annotations

from functools import partial
from typing import Callable, NamedTuple

from nets import pvanet, resnet_v1, resnet_v1_18, vgg
from nets.tf import tf


class Backbone(NamedTuple):
    build: Callable[[tf.Tensor], list[tf.Tensor]]
    stem: str  # the scopes, within the backbone's own, that --freeze_stem and --freeze_first_block hold still
    first_block: str
    imagenet: str | None = None  # the Hugging Face repository of its ImageNet weights
    from_torch: Callable[[dict], dict] | None = None  # gives those weights our names and layout
    doubles: str | None = None  # the backbone of half its width, whose weights it can start from


def _resnet_18(name: str) -> Backbone:
    build, from_torch = partial(resnet_v1_18.resnet_v1_18, name), partial(resnet_v1_18.from_torch, name)
    return Backbone(build, "conv1", "block1", "timm/resnet18.tv_in1k", from_torch)


_RESNET_50 = ("conv1", "block1", "timm/resnet50.tv_in1k", resnet_v1.from_torch)

BACKBONES = {
    "resnet_v1_50": Backbone(resnet_v1.resnet_v1_50, *_RESNET_50),
    "resnet_v1_50_deep_taps": Backbone(resnet_v1.resnet_v1_50_deep_taps, *_RESNET_50),
    **{name: _resnet_18(name) for name in resnet_v1_18.WIDTHS},
    "vgg16": Backbone(vgg.vgg16, "conv1", "conv2", "timm/vgg16.tv_in1k", vgg.from_torch),
    "pvanet": Backbone(pvanet.pvanet, "conv1", "conv2"),
    "pvanet2x": Backbone(partial(pvanet.pvanet, widen=2), "conv1", "conv2", doubles="pvanet"),
}
