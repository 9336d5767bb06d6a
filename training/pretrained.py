"""The weights that a new run starts from."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Sequence

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

import model
from east.errors import InputError
from east.spec import ModelSpec
from nets.resnet_v1 import BLOCKS
from nets.tf import tf
from training.checkpoints import Checkpoint
from training.settings import Settings

IMAGENET_REPOSITORY = "timm/resnet50.tv_in1k"
IMAGENET_DEVIATIONS = 255 * np.array([0.229, 0.224, 0.225], np.float32)
BATCH_NORM_NAMES = {"gamma": "weight", "beta": "bias", "moving_mean": "running_mean", "moving_variance": "running_var"}

TEXT_PRIOR = 0.05
TYPICAL_DISTANCES = (14, 36, 14, 36)


def starting_weights(settings: Settings, variables: Sequence[tf.Variable]) -> dict[str, np.ndarray]:
    """Values, by name, for those of the model's `variables` that do not start at random."""
    weights = _head_priors(settings.spec) if settings.start_heads_at_prior else {}
    if settings.pretrained_model_path == "imagenet":
        weights.update(to_slim_layout(_download_imagenet()))
    elif settings.pretrained_model_path != "none":
        checkpoint = Checkpoint(Path(settings.pretrained_model_path))
        has_branch = f"{model.MERGE_SCOPE}/Conv/weights" in checkpoint  # slim's have the backbone alone
        if not has_branch or checkpoint.spec.architecture != settings.spec.architecture:
            print(f"Taking only the backbone from {checkpoint.prefix}: the merge branch and heads start afresh.")
            variables = [variable for variable in variables if not variable.op.name.startswith(model.MERGE_SCOPE)]
        else:
            checkpoint.require_text_scale(settings.text_scale)
        weights.update(checkpoint.values(variables, averaged=True))
    return weights


def to_slim_layout(torch_weights: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """torchvision's ResNet-50 under slim's names. Its strides sit elsewhere, which fine-tuning soon absorbs."""
    layers = {"conv1": ("conv1", "bn1")}
    for block, (_, units, _) in enumerate(BLOCKS, 1):
        first = f"layer{block}.0.downsample"
        layers[f"block{block}/unit_1/bottleneck_v1/shortcut"] = (f"{first}.0", f"{first}.1")
        for unit in range(units):
            for n in (1, 2, 3):
                theirs = f"layer{block}.{unit}"
                layers[f"block{block}/unit_{unit + 1}/bottleneck_v1/conv{n}"] = (f"{theirs}.conv{n}", f"{theirs}.bn{n}")

    weights = {}
    for scope, (conv, norm) in layers.items():
        weights[f"resnet_v1_50/{scope}/weights"] = torch_weights[f"{conv}.weight"].transpose(2, 3, 1, 0)
        for ours, theirs in BATCH_NORM_NAMES.items():
            weights[f"resnet_v1_50/{scope}/BatchNorm/{ours}"] = torch_weights[f"{norm}.{theirs}"]
    # torchvision divides its input by the deviations, and slim does not.
    weights["resnet_v1_50/conv1/weights"] = weights["resnet_v1_50/conv1/weights"] / IMAGENET_DEVIATIONS[:, None]
    return weights


def _download_imagenet() -> dict[str, np.ndarray]:
    try:
        return load_file(hf_hub_download(IMAGENET_REPOSITORY, "model.safetensors"))
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot download {IMAGENET_REPOSITORY} from Hugging Face ({error}). "
            "To train offline, give --pretrained_model_path a slim or EAST checkpoint"
        ) from error


def _head_priors(spec: ModelSpec) -> dict[str, np.ndarray]:
    """Heads that first predict background and a small upright word. At zero they predict text 512 pixels square."""
    shares = {
        model.SCORE_HEAD: [TEXT_PRIOR],
        model.DISTANCE_HEAD: [min(distance / spec.text_scale, 0.5) for distance in TYPICAL_DISTANCES],
        model.ANGLE_HEAD: [0.5],
    }
    weights = {}
    for head, outputs in shares.items():
        weights[f"{model.MERGE_SCOPE}/{head}/biases"] = np.array([math.log(p / (1 - p)) for p in outputs])
        if head != model.SCORE_HEAD:
            weights[f"{model.MERGE_SCOPE}/{head}/weights"] = np.zeros((1, 1, spec.merge_width, len(outputs)))
    return weights
