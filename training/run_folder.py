"""The folder that a run writes: finding checkpoints in it, and keeping other runs out. Needs no TensorFlow."""

from __future__ import annotations

import re
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from filelock import FileLock, Timeout

from east.errors import InputError
from east.output_folder import write_whole
from training.settings import SETTINGS_FILE, Settings

CHECKPOINT_NAME = "model.ckpt"


def checkpoints_in(folder: Path) -> list[Path]:
    """The prefixes of a folder's checkpoints, by step.

    TensorFlow's own `checkpoint` file is not used: argman's holds absolute paths, which break when a folder moves.
    """
    prefixes = [index.with_suffix("") for index in folder.glob("*.index")] + list(folder.glob("*.ckpt"))
    return sorted(prefixes, key=lambda prefix: ([int(step) for step in re.findall(r"-(\d+)$", prefix.name)], prefix))


def find_checkpoint(path: Path) -> Path:
    """The prefix meant by a folder, a prefix, or one of a checkpoint's files."""
    if path.is_dir():
        prefixes = checkpoints_in(path)
        if not prefixes:
            raise InputError(f"{path}: no checkpoint in this folder")
        return prefixes[-1]
    prefix = Path(re.sub(r"\.(index|meta|data-\d+-of-\d+)$", "", str(path)))
    if not prefix.is_file() and not Path(f"{prefix}.index").is_file():
        raise InputError(f"{path}: no such checkpoint")
    return prefix


def check_usable(folder: Path, restore: bool) -> None:
    """Refuse to start over another run's checkpoints, or to resume where no run began."""
    if not restore and checkpoints_in(folder):
        raise InputError(
            f"{folder}: already holds a run's checkpoints. Go on with --restore, or choose another --checkpoint_path"
        )
    if restore and not checkpoints_in(folder) and not (folder / SETTINGS_FILE).exists():
        raise InputError(f"{folder}: no run to restore in this folder. Leave out --restore to start one")


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Make the folder and hold it, as two runs at once would replace each other's checkpoints."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".lock", timeout=0):
            yield
    except Timeout as error:
        raise InputError(f"{folder}: another run is training in this folder now") from error


def save_settings(folder: Path, settings: Settings) -> None:
    write_whole(folder / SETTINGS_FILE, settings.to_toml().encode())
