"""The weights that a new run starts from."""

from __future__ import annotations

from typing import Sequence

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

import model
from east.errors import InputError
from nets import BACKBONES, heads
from nets.tf import tf
from training.checkpoints import Checkpoint
from training.settings import Settings
from training.widening import widened


def starting_weights(settings: Settings, variables: Sequence[tf.Variable]) -> dict[str, np.ndarray]:
    """Values, by name, for those of the model's `variables` that do not start at random."""
    weights = _head_priors(variables, settings.text_scale) if settings.start_heads_at_prior else {}
    if settings.pretrained_model_path == "imagenet":
        weights.update(_imagenet(settings.backbone))
    elif settings.pretrained_model_path != "none":
        weights.update(_from_checkpoint(Checkpoint(settings.pretrained_model_path), settings, variables))
    return weights


def _from_checkpoint(source: Checkpoint, settings: Settings, variables: Sequence[tf.Variable]) -> dict[str, np.ndarray]:
    """The whole backbone, and as many of the later layers as mean the same in both models."""
    same = {name for name, value in settings.spec.architecture.items() if source.spec.architecture[name] == value}
    is_doubled = BACKBONES[settings.backbone].doubles == source.spec.backbone
    same_branch = source.is_east and "merge_width" in same and ("backbone" in same or is_doubled)
    same_heads = same_branch and "context" in same and not settings.new_heads
    if same_heads and "text_scale" not in same:
        raise InputError(f"{source.prefix}: its distances need --text_scale={source.spec.text_scale}, or --new_heads")

    def is_taken(name: str) -> bool:
        scope, layer, *_ = name.split("/")
        return scope != model.MERGE_SCOPE or (name in source and (same_heads if layer in heads.SCOPES else same_branch))

    taken = [variable for variable in variables if is_taken(variable.op.name)]
    if is_doubled:
        rng = np.random.default_rng(settings.seed)
        values = {v.op.name: widened(source.value(v.op.name, averaged=True), v.shape.as_list(), rng) for v in taken}
    else:
        values = source.values(taken, averaged=True)
    if len(taken) < len(variables):
        print(f"{source.prefix} gives the backbone{' and merge branch' * same_branch}. The other layers start afresh.")
    return values


def _imagenet(name: str) -> dict[str, np.ndarray]:
    backbone = BACKBONES[name]
    if not backbone.imagenet or not backbone.from_torch:
        raise InputError(f"{name} has no ImageNet weights: give --pretrained_model_path=none, and maybe a --teacher")
    try:
        return backbone.from_torch(load_file(hf_hub_download(backbone.imagenet, "model.safetensors")))
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot download {backbone.imagenet} from Hugging Face ({error}). "
            "To train offline, give --pretrained_model_path a slim or EAST checkpoint"
        ) from error


def _head_priors(variables: Sequence[tf.Variable], text_scale: int) -> dict[str, np.ndarray]:
    biases, weights = heads.prior_biases(text_scale), {}
    for variable in variables:
        *_, head, kind = variable.op.name.split("/")
        if head in biases and kind == "biases":
            weights[variable.op.name] = biases[head]
        elif head in heads.SCOPES and head != heads.SCORE:
            weights[variable.op.name] = np.zeros(variable.shape.as_list())
    return weights
