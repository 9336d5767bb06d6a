"""Backbones. Each takes mean-subtracted images and gives feature maps at strides 4, 8, 16 and 32."""

from nets.resnet_v1 import resnet_v1_50, resnet_v1_50_deep_taps

BACKBONES = {"resnet_v1_50": resnet_v1_50, "resnet_v1_50_deep_taps": resnet_v1_50_deep_taps}
