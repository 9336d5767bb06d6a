"""multigpu_train.py's flags.

Later sources win: argman's defaults, the pretrained model's own settings or a resumed run's, a recipe, then flags.
"""

from __future__ import annotations

import argparse
import os
import sys
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, Sequence

from east.errors import InputError
from east.flags import add_switch, gpu_list
from east.options import with_options
from training.settings import SETTINGS_FILE, Settings, read_toml, split_paths
from training.weights import is_shipped

RECIPES = {path.stem: path for path in sorted((Path(__file__).resolve().parent.parent / "recipes").rglob("*.toml"))}
WORD_SAMPLING_ONLY = (
    "mine_steps",
    "mine_at_start",
    "hard_negatives_path",
    "min_zoom",
    "max_zoom",
    "max_tilt",
    "tilted_share",
    "recoloured_share",
    "rendered_share",
    "rendered_lines",
)


def parse_flags(argv: Sequence[str] | None, description: str | None) -> tuple[Settings, Path, bool]:
    """The resolved settings, the run's folder, and whether to resume the run in it."""
    flags = _parse(sys.argv[1:] if argv is None else argv, description)
    folder, restore, recipe = flags.pop("checkpoint_path"), flags.pop("restore", False), flags.pop("recipe", None)
    # Absolute, so that resuming and exporting find them from any working directory.
    for name in ("training_data_path", "gt_path", "hard_negatives_path", "teacher"):
        if flags.get(name) and (name != "teacher" or not is_shipped(flags[name])):
            paths = split_paths(flags[name])
            flags[name] = ",".join(path and os.path.abspath(os.path.expanduser(path)) for path in paths)

    is_resumed = restore and (folder / SETTINGS_FILE).exists()
    if not is_resumed and not recipe and is_shipped(flags.get("pretrained_model_path", "")):
        recipe = "finetune"

    def resolve(settings: Settings) -> Settings:
        return (with_recipe(settings, recipe) if recipe else settings).updated(flags, "the command line")

    settings = resolve(Settings.of_run(folder) if is_resumed else Settings())
    if not is_resumed and settings.pretrained_model_path not in ("imagenet", "none"):
        settings = resolve(_settings_of(settings.pretrained_model_path))
    _check_together(settings)
    return settings, folder, restore


def _parse(argv: Sequence[str], description: str | None) -> dict[str, Any]:
    """Only the flags that were given, and the folder."""
    parser = argparse.ArgumentParser(description=description, argument_default=argparse.SUPPRESS, allow_abbrev=False)
    parser.add_argument("--checkpoint_path", type=Path, default=Path("runs/east"), help="the run's folder (runs/east)")
    add_switch(parser, "--restore", "go on with the run in that folder, with its settings")
    parser.add_argument("--recipe", help=f"a TOML file of settings, or one of: {', '.join(RECIPES)}")
    for setting in fields(Settings):
        rule = setting.metadata["rule"] if {"-h", "--help"} & set(argv) else None  # wording one may load TensorFlow
        text = setting.metadata["help"] + (f"; {rule.wording}" if rule else "") + f" (default: {setting.default!r})"
        if isinstance(setting.default, bool):
            add_switch(parser, f"--{setting.name}", text)
        else:
            parser.add_argument(f"--{setting.name}", type=type(setting.default), help=text, metavar="")
    return vars(parser.parse_args(argv))


def with_recipe(settings: Settings, name: str, extenders: Sequence[Path] = ()) -> Settings:
    """A recipe's `extends` names another, whose values come first."""
    path = _find_recipe(name, extenders[-1].parent if extenders else Path())
    if path.resolve() in map(Path.resolve, extenders):
        raise InputError(f"{path}: extends itself")
    values = read_toml(path)
    if "extends" in values:
        settings = with_recipe(settings, str(values.pop("extends")), [*extenders, path])
    return settings.updated(values, path)


def _settings_of(model: str) -> Settings:
    """The defaults, with a pretrained model's architecture and thresholds."""
    from training.checkpoints import Checkpoint

    known = {setting.name for setting in fields(Settings)}
    return Settings().updated({k: v for k, v in asdict(Checkpoint(model).spec).items() if k in known}, model)


def _check_together(settings: Settings) -> None:
    gpu_list(settings.gpu_list)
    with_options(settings.spec, {})
    if not settings.training_data_path:
        raise InputError("name the folder of training images with --training_data_path")
    if settings.min_zoom > settings.max_zoom:
        raise InputError("--min_zoom is above --max_zoom")
    if settings.either_rbox and settings.geometry != "RBOX":
        raise InputError(f"{settings.geometry} has no angle: set --either_rbox=False")
    if settings.loss == "advanced_east" and settings.geometry != "ENDS":
        raise InputError("--loss=advanced_east is for AdvancedEAST's heads: add --geometry=ENDS --decoder=ends")
    if settings.rendered_lines and not settings.rendered_share:
        raise InputError("--rendered_lines needs a --rendered_share above 0")
    for name in WORD_SAMPLING_ONLY if settings.sampling != "words" else ():
        if getattr(settings, name) != getattr(Settings, name):
            raise InputError(f"only --sampling=words uses {name}: choose it, or set --{name}={getattr(Settings, name)}")


def _find_recipe(name: str, folder: Path) -> Path:
    path = RECIPES.get(name, folder / name)
    if not path.is_file():
        raise InputError(f"the recipe {name} is neither a file nor one of {', '.join(RECIPES)}")
    return path
