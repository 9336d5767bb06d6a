"""multigpu_train.py's flags, and the recipes that stand for sets of them.

Later sources win: argman's defaults, the pretrained model's own settings or a resumed run's, a recipe, then flags.
"""

from __future__ import annotations

import argparse
import os
from dataclasses import Field, asdict, fields, replace
from itertools import groupby
from pathlib import Path
from typing import Any, Collection, Sequence

import model
from data_util import SAMPLERS
from east.cli.flags import FlagGroup, add_switch, parse_gpu_list
from east.datasets.validation_split import HOLD_OUT_RULES
from east.detection.options import one_of, with_options
from east.errors import InputError
from model_io.checkpoints import Checkpoint
from model_io.npz_weights import is_shipped
from nets import BACKBONES
from settings import RECIPE_FOLDER, SETTINGS_FILE, WORD_CROPS, Settings, read_toml, split_paths
from training.losses import LOSSES, SCORE_LOSSES
from training.schedule import SCHEDULES

RECIPES = {path.stem: path for path in sorted(RECIPE_FOLDER.rglob("*.toml"))}

PATH_SETTINGS = (
    "training_data_path",
    "gt_path",
    "validation_data_path",
    "validation_gt_path",
    "hard_negatives_path",
    "teacher",
)
# The settings that name an entry of a table.
TABLES: dict[str, Collection[str]] = {
    "backbone": BACKBONES,
    "context": model.CONTEXTS,
    "geometry": model.GEOMETRIES,
    "sampling": SAMPLERS,
    "loss": LOSSES,
    "score_loss": SCORE_LOSSES,
    "schedule": SCHEDULES,
    "hold_out": HOLD_OUT_RULES,
}


def parse_flags(argv: Sequence[str] | None, description: str | None) -> tuple[Settings, Path, bool]:
    """Return the resolved settings, the run's folder, and whether to resume the run in it."""
    flags = vars(_parser(description).parse_args(argv))
    folder = flags.pop("checkpoint_path")
    restore = flags.pop("restore", False)
    recipe = flags.pop("recipe", None)
    _make_paths_absolute(flags)

    if restore and (folder / SETTINGS_FILE).exists():
        # A run that saved no hold_out began under the numbered rule, and has trained on all the other images.
        saved = _updated(Settings(hold_out="numbered"), read_toml(folder / SETTINGS_FILE), folder / SETTINGS_FILE)
        settings = _resolve(saved, recipe, flags)
        if not settings.pretrained_model_path:  # the recipe was named again, but not the model that it started from
            settings = replace(settings, pretrained_model_path=saved.pretrained_model_path)
        for name, value in asdict(settings).items():
            if value != getattr(saved, name):
                print(f"The resumed run changes {name} from {getattr(saved, name)!r} to {value!r}.")
    else:
        settings = _settings_for_new_run(recipe, flags)
    _check_combinations(settings)
    return settings, folder, restore


def with_recipe(settings: Settings, name: str, extended_by: Sequence[Path] = ()) -> Settings:
    """Apply a recipe. Its `extends` may name another, whose values come first."""
    path = _find_recipe(name, extended_by[-1].parent if extended_by else Path())
    if path.resolve() in [other.resolve() for other in extended_by]:
        raise InputError(f"{path}: extends itself")
    values = read_toml(path)
    if "extends" in values:
        settings = with_recipe(settings, str(values.pop("extends")), [*extended_by, path])
    return _updated(settings, values, path)


def _parser(description: str | None) -> argparse.ArgumentParser:
    """Return a parser whose result holds only the flags that were given, and the folder."""
    parser = argparse.ArgumentParser(
        usage="%(prog)s --training_data_path FOLDERS [flags]",
        description=description,
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )
    run = parser.add_argument_group("the run")
    run.add_argument(
        "--checkpoint_path",
        type=Path,
        default=Path("runs/east"),
        metavar="FOLDER",
        help="the folder that the run writes to (default: runs/east)",
    )
    add_switch(run, "--restore", "go on with the run in that folder, with its saved settings")
    run.add_argument("--recipe", help=f"take settings from a TOML file, or from one of: {', '.join(RECIPES)}")
    for title, settings in groupby(fields(Settings), lambda setting: setting.metadata["group"]):
        group = parser.add_argument_group(title)
        for setting in settings:
            _add_setting(group, setting)
    return parser


def _add_setting(group: FlagGroup, setting: Field) -> None:
    text = setting.metadata["help"]
    rule = one_of(TABLES[setting.name]) if setting.name in TABLES else setting.metadata["rule"]
    if rule:
        text += f"; {rule.description}"
    if setting.default != "":
        text += f" (default: {setting.default})"
    if isinstance(setting.default, bool):
        add_switch(group, f"--{setting.name}", text)
    else:
        placeholder = setting.metadata["placeholder"]
        group.add_argument(f"--{setting.name}", type=type(setting.default), metavar=placeholder, help=text)


def _make_paths_absolute(flags: dict[str, Any]) -> None:
    """Do this so that resuming and exporting find the paths from any working directory."""
    for name in PATH_SETTINGS:
        if not flags.get(name) or (name == "teacher" and is_shipped(flags[name])):
            continue
        paths = split_paths(flags[name])
        flags[name] = ",".join(os.path.abspath(os.path.expanduser(path)) if path else "" for path in paths)


def _settings_for_new_run(recipe: str | None, flags: dict[str, Any]) -> Settings:
    if not recipe and is_shipped(flags.get("pretrained_model_path", "")):
        recipe = "finetune"
    settings = _resolve(Settings(), recipe, flags)
    start = settings.pretrained_model_path
    if not start and recipe:
        raise InputError(
            f"the recipe {recipe} goes on from a trained model, which {_find_recipe(recipe, Path())} describes. "
            "Name that model with --pretrained_model_path"
        )
    if not start:
        raise InputError("--pretrained_model_path is empty: give a checkpoint, 'imagenet' or 'none'")
    if start in ("imagenet", "none"):
        return settings
    # The pretrained model's architecture and thresholds replace the defaults, and the other sources apply on top.
    known = {setting.name for setting in fields(Settings)}
    inherited = {name: value for name, value in asdict(Checkpoint(start).spec).items() if name in known}
    if inherited["decoder"] == "curves" and settings.geometry != "RBOX":
        inherited["decoder"] = "position"  # the same decoder without the curves, which only RBOX can describe
    return _resolve(_updated(Settings(), inherited, start), recipe, flags)


def _resolve(settings: Settings, recipe: str | None, flags: dict[str, Any]) -> Settings:
    if recipe:
        settings = with_recipe(settings, recipe)
    return _updated(settings, flags, "the command line")


def _updated(settings: Settings, values: dict[str, Any], source: object) -> Settings:
    """Do as `Settings.updated`, and also check the names against their tables, which settings.py cannot see."""
    settings = settings.updated(values, source)
    for name, table in TABLES.items():
        value = getattr(settings, name)
        if value not in table and value != getattr(Settings, name):
            raise InputError(f"{source}: {name} must be {one_of(table).description}, not {value!r}")
    return settings


def _check_combinations(settings: Settings) -> None:
    parse_gpu_list(settings.gpu_list)
    with_options(settings.spec, {})  # which checks that the decoder can read the geometry
    if not settings.training_data_path:
        raise InputError("name the folder of training images with --training_data_path")
    if settings.validation_gt_path and not settings.validation_data_path:
        raise InputError("--validation_gt_path needs the folder of its images, in --validation_data_path")
    if settings.validation_data_path and not settings.validate_steps:
        raise InputError("--validation_data_path needs a --validate_steps above 0")
    if settings.min_zoom > settings.max_zoom:
        raise InputError("--min_zoom is above --max_zoom")
    if (settings.min_word_height or settings.max_word_height) and not (
        0 < settings.min_word_height < settings.max_word_height
    ):
        raise InputError("--min_word_height must be above 0, and below --max_word_height")
    if settings.data_shares and len(settings.data_shares.split(",")) != len(settings.data_sets):
        raise InputError(f"--data_shares={settings.data_shares} needs one number for each training folder")
    if settings.either_rbox and settings.geometry != "RBOX":
        raise InputError(f"{settings.geometry} has no angle: set --either_rbox=False")
    if settings.loss == "advanced_east" and settings.geometry != "ENDS":
        raise InputError("--loss=advanced_east is for AdvancedEAST's heads: add --geometry=ENDS --decoder=ends")
    if settings.loss != "argman" and settings.dice_weight != Settings.dice_weight:
        raise InputError(f"only --loss=argman uses dice_weight: choose it, or set --dice_weight={Settings.dice_weight}")
    if settings.rendered_lines and not settings.rendered_share:
        raise InputError("--rendered_lines needs a --rendered_share above 0")
    if settings.sampling != "words":
        for setting in fields(Settings):
            name, default = setting.name, setting.default
            if setting.metadata["group"] == WORD_CROPS and getattr(settings, name) != default:
                raise InputError(f"only --sampling=words uses {name}: choose it, or set --{name}={default}")


def _find_recipe(name: str, folder: Path) -> Path:
    path = RECIPES.get(name, folder / name)
    if not path.is_file():
        raise InputError(f"the recipe {name} is neither a file nor one of {', '.join(RECIPES)}")
    return path
