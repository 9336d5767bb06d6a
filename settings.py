"""A training run's settings, and the values that each may take. training/flags.py makes a flag of each."""

from __future__ import annotations

import json
import math
import os
from dataclasses import asdict, dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

import tomli

from east.datasets.dataset import LabelSource
from east.datasets.labels import FORMAT_NAMES
from east.datasets.orientation import COORDINATES
from east.detection.options import OPTIONS, SHARE, Rule
from east.errors import InputError
from east.spec import ModelSpec

RECIPE_FOLDER = Path(__file__).resolve().parent / "recipes"
SETTINGS_FILE = "settings.toml"
WORD_CROPS = "word crops (--sampling=words)"

POSITIVE = Rule(lambda value: 0 < value < math.inf, "above 0")
NOT_NEGATIVE = Rule(lambda value: 0 <= value < math.inf, "0 or more")
SHARES = Rule(lambda text: not text or all(map(_is_positive_number, text.split(","))), "numbers above 0")
CROP_SIDE = Rule(lambda side: side > 0 and side % 32 == 0, "a multiple of 32")


def _is_positive_number(text: str) -> bool:
    try:
        return POSITIVE.allows(float(text))
    except ValueError:
        return False


def _setting(group: str, default: Any, help: str, rule: Rule | None = None, placeholder: str = "") -> Any:
    placeholder = placeholder or {int: "N", float: "X"}.get(type(default), "NAME")
    return field(default=default, metadata={"group": group, "help": help, "rule": rule, "placeholder": placeholder})


# One of these for each group of flags in --help.
_data = partial(_setting, "data")
_network = partial(_setting, "the network")
_start = partial(_setting, "starting weights")
_detection = partial(_setting, "detection options, which are saved with the model")
_crops = partial(_setting, "crops and batches")
_word_crops = partial(_setting, WORD_CROPS)
_loss = partial(_setting, "the loss")
_optimiser = partial(_setting, "the optimiser")
_hardware = partial(_setting, "hardware")
_output = partial(_setting, "saving and validation")
_unused = partial(_setting, "argman's other flags, which are accepted and have no effect")


@dataclass(frozen=True)
class Settings:
    """Every flag of multigpu_train.py that a recipe can set. The defaults are argman's recipe."""

    training_data_path: str = _data("", "the folder of images, or several with commas between", None, "FOLDERS")
    gt_path: str = _data("", "each folder's labels, if they are not beside the images", None, "LABELS")
    label_format: str = _data(
        "", f"each folder's format, if it is not recognised: {', '.join(FORMAT_NAMES)}", None, "NAMES"
    )
    label_coordinates: str = _data(
        "",
        "whether the labels of a photo with an EXIF rotation lie on it as it is 'shown', or on its 'stored' pixels; "
        "one value for all folders, or one for each",
        None,
        "NAMES",
    )

    backbone: str = _network(ModelSpec.backbone, "the network under the merge branch")
    merge_width: int = _network(ModelSpec.merge_width, "the channels of the merge branch's last stage", POSITIVE)
    context: str = _network(ModelSpec.context, "a layer between the merge branch and the heads")
    geometry: str = _network(ModelSpec.geometry, "how the network describes boxes")
    text_scale: int = _network(ModelSpec.text_scale, "the greatest distance from a pixel to its word's edge", POSITIVE)

    # A recipe that goes on from an earlier run leaves this empty, so that the run has to be named.
    pretrained_model_path: str = _start(
        "imagenet", "start from a checkpoint, 'accurate', 'fast', 'imagenet' or 'none'", None, "MODEL"
    )
    new_heads: bool = _start(False, "do not take the heads from the pretrained model")
    start_heads_at_prior: bool = _start(False, "start new heads at 'background' and at a typical word's size")

    scales: str = _detection(ModelSpec.scales, *OPTIONS["scales"])
    decoder: str = _detection(ModelSpec.decoder, *OPTIONS["decoder"])
    score_threshold: float = _detection(ModelSpec.score_threshold, *OPTIONS["score_threshold"])
    min_confidence: float = _detection(ModelSpec.min_confidence, *OPTIONS["min_confidence"])

    sampling: str = _crops("argman", "how crops are chosen")
    input_size: int = _crops(512, "the side of a crop, in pixels", CROP_SIDE)
    batch_size_per_gpu: int = _crops(14, "the number of crops for each tower", POSITIVE)
    accumulate_batches: int = _crops(1, "average the gradients of this many batches in each step", POSITIVE)
    min_text_size: int = _crops(10, "do not learn from words with a side shorter than this", NOT_NEGATIVE)
    min_crop_side_ratio: float = _crops(0.1, "the least side of argman's crops, over the image's", SHARE)
    seed: int = _crops(0, "the seed for the crops and for the random starting weights", NOT_NEGATIVE)

    data_shares: str = _word_crops(
        "", "each training folder's share of the crops, such as 2,1; by default, its images' share", SHARES, "SHARES"
    )
    min_word_height: int = _word_crops(0, "zoom so that a crop's word is at least so many pixels high", NOT_NEGATIVE)
    max_word_height: int = _word_crops(0, "and at most so many; 0 zooms whatever the word's size", NOT_NEGATIVE)
    min_zoom: float = _word_crops(0.7, "the least scale of a crop", POSITIVE)
    max_zoom: float = _word_crops(1.75, "the greatest scale of a crop", POSITIVE)
    tilted_share: float = _word_crops(0.0, "the share of crops that are turned far from level", SHARE)
    max_tilt: float = _word_crops(40.0, "the most by which those are turned", NOT_NEGATIVE, "DEGREES")
    turned_share: float = _word_crops(0.0, "the share of crops that are also put on a side or upside down", SHARE)
    pasted_share: float = _word_crops(0.0, "the share of crops that get a word from another crop", SHARE)
    recoloured_share: float = _word_crops(0.0, "the share of crops whose hues are changed", SHARE)
    rendered_share: float = _word_crops(0.0, "the share of crops that get a rendered sign", SHARE)
    rendered_lines: bool = _word_crops(False, "render long lines that are each one box, instead of signs of words")
    mine_steps: int = _word_crops(0, "the steps between searches for hard negatives, or 0 for none", NOT_NEGATIVE)
    mine_at_start: bool = _word_crops(False, "search before the first step too, for a model that detects already")
    mine_in_int8: bool = _word_crops(False, "search with an int8 copy of the model, which is quicker on a CPU")
    hard_negatives_path: str = _word_crops("", "start with what another run found in the same images", None, "FILE")

    loss: str = _loss("argman", "how the score and geometry losses are added up")
    dice_weight: float = _loss(0.01, "the weight of the dice term in argman's loss", POSITIVE)
    score_loss: str = _loss("", "use this score loss in place of the loss's own")
    favour_small_words: bool = _loss(False, "in the balanced loss, give small words more weight, and large ones less")
    crowd_size: int = _loss(0, "in the balanced loss, the most words that a crop counts as, unless 0", NOT_NEGATIVE)
    either_rbox: bool = _loss(False, "for a box near 45°, accept either of its upper edges as the top")
    teacher: str = _loss("", "also learn to predict this checkpoint's features", None, "MODEL")
    weight_decay: float = _loss(1e-5, "the L2 penalty on convolution weights", NOT_NEGATIVE)

    max_steps: int = _optimiser(100000, "the run's total number of steps", POSITIVE)
    learning_rate: float = _optimiser(1e-4, "Adam's peak learning rate", POSITIVE)
    schedule: str = _optimiser("staircase", "how the learning rate falls")
    warmup_steps: int = _optimiser(0, "the steps over which the learning rate rises", NOT_NEGATIVE)
    backbone_rate: float = _optimiser(1.0, "the backbone's learning rate, over that of the other layers", POSITIVE)
    freeze_stem: bool = _optimiser(False, "do not train the backbone's first convolution")
    freeze_first_block: bool = _optimiser(False, "do not train the backbone's first block")
    freeze_backbone_statistics: bool = _optimiser(False, "keep the backbone's pretrained batch-norm statistics")
    max_gradient_norm: float = _optimiser(0.0, "clip the gradients to this norm, unless it is 0", NOT_NEGATIVE)
    moving_average_decay: float = _optimiser(0.997, "the decay of the averaged weights, which detection uses", SHARE)
    batch_norm_decay: float = _optimiser(0.997, "the decay of batch norm's moving statistics", SHARE)

    gpu_list: str = _hardware("0", "the GPUs to train on, such as 0,1; leave it empty for the CPU", None, "GPUS")
    bfloat16: bool = _hardware(False, "compute in bfloat16 where the CPU and TensorFlow can")
    num_readers: int = _hardware(16, "the processes that make batches; at most one for each core", NOT_NEGATIVE)
    image_cache_mb: int = _hardware(1024, "the memory for decoded images, over all readers", NOT_NEGATIVE, "MB")

    save_checkpoint_steps: int = _output(1000, "the steps between checkpoints", POSITIVE)
    save_summary_steps: int = _output(100, "the steps between TensorBoard summaries", POSITIVE)
    validate_steps: int = _output(1000, "the steps between validations, or 0 to hold no images out", NOT_NEGATIVE)

    hold_out: str = _output("auto", "how validation images are chosen from the training folders")
    validation_data_path: str = _output("", "validate on this folder of images instead", None, "FOLDER")
    validation_gt_path: str = _output("", "its labels, if they are not beside the images", None, "LABELS")

    max_image_large_side: int = _unused(1280, "crops are cut from images of any size")
    max_text_size: int = _unused(800, "words of any size are learnt from")

    @property
    def spec(self) -> ModelSpec:
        """The settings that are saved with the model."""
        own = asdict(self)
        return ModelSpec(**{setting.name: own[setting.name] for setting in fields(ModelSpec) if setting.name in own})

    @property
    def common_to_hosts(self) -> dict[str, Any]:
        """The settings that must be the same on every host of a run."""
        may_differ = ("teacher", "gpu_list", "num_readers", "image_cache_mb")
        values = asdict(self).items()
        return {name: value for name, value in values if name not in may_differ and not name.endswith("_path")}

    @property
    def data_sets(self) -> list[tuple[Path, LabelSource]]:
        """Each folder of images, with what the settings say about its labels."""
        folders = split_paths(self.training_data_path)
        gt_paths = split_paths(self.gt_path) if self.gt_path else [""] * len(folders)
        formats = self.label_format.split(",") if self.label_format else [""] * len(folders)
        coordinates = self.label_coordinates.split(",")
        if len(coordinates) == 1:
            coordinates *= len(folders)
        if not len(folders) == len(gt_paths) == len(formats) == len(coordinates) or not all(folders):
            raise InputError("--gt_path and the --label_ flags need one entry, maybe empty, for each training folder")
        if not set(formats) <= {"", *FORMAT_NAMES}:
            raise InputError(f"label_format must be one of {', '.join(FORMAT_NAMES)}, not {self.label_format!r}")
        if not set(coordinates) <= {"", *COORDINATES}:
            raise InputError(f"label_coordinates must be shown or stored, not {self.label_coordinates!r}")
        return [
            (Path(folder), LabelSource(Path(gt_path) if gt_path else None, label_format or None, where or None))
            for folder, gt_path, label_format, where in zip(folders, gt_paths, formats, coordinates)
        ]

    def updated(self, values: dict[str, Any], source: object) -> Settings:
        """Return a copy with `values` in place, each checked. An error names `source`."""
        known = {setting.name: setting for setting in fields(self)}
        for name, value in values.items():
            if name not in known:
                raise InputError(f"{source}: there is no setting called {name}")
            expected_type, rule = type(known[name].default), known[name].metadata["rule"]
            is_whole_float = expected_type is float and type(value) is int
            if type(value) is not expected_type and not is_whole_float:
                raise InputError(f"{source}: {name} must be of type {expected_type.__name__}, not {value!r}")
            if rule and not rule.allows(value):
                raise InputError(f"{source}: {name} must be {rule.description}, not {value!r}")
        return replace(self, **values)

    @classmethod
    def of_run(cls, folder: Path) -> Settings:
        """Read the settings that a run saved in its folder."""
        return cls().updated(read_toml(folder / SETTINGS_FILE), folder / SETTINGS_FILE)

    def to_toml(self) -> str:
        # JSON writes these strings, numbers and booleans just as TOML does.
        return "".join(f"{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in asdict(self).items())


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomli.loads(path.read_text("utf-8-sig"))
    except (tomli.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: {error}") from error


def split_paths(paths: str) -> list[str]:
    """Split a list of paths at its commas, unless they are part of one path."""
    return [paths] if os.path.exists(paths) else paths.split(",")
