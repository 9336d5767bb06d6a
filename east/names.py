"""The names that tie an image to its labels and its results."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from pathlib import Path, PurePosixPath
from typing import Iterable, Mapping, Sequence, TypeVar

from east.errors import InputError
from east.textfiles import TextFile

LABEL_PREFIX = "gt_"
RESULT_PREFIX = "res_|task1_"

File = TypeVar("File")


def name_images(images: Sequence[Path], source: Path) -> dict[Path, PurePosixPath]:
    """Each image's path within `source`, less its suffix. Images that would then share a name keep their suffixes."""
    full = {image: PurePosixPath(image.name if image == source else image.relative_to(source)) for image in images}
    names = {image: name.with_suffix("") for image, name in full.items()}
    while True:  # again, as a.jpg's new name may be the one that a.jpg.png has
        uses = Counter(map(_folded, names.values()))
        clashing = [image for image, name in names.items() if uses[_folded(name)] > 1]
        if not clashing:
            return names
        for number, image in enumerate(clashing, 1):
            names[image] = full[image] if len(str(names[image])) < len(str(full[image])) else _add(names[image], number)


def by_image(
    files: Iterable[TextFile], prefix: str, images: Iterable[PurePosixPath] = ()
) -> dict[PurePosixPath, TextFile]:
    """Text files by their image's name. A plain `NAME.txt` gives way to `<prefix>NAME.txt` or `NAME.gt` beside it.

    What looks like a prefix stays where it is part of the name of one of `images`.
    """
    named, whole = {}, {image.name for image in images}
    stems = {
        file: file.name.stem if file.name.stem in whole else re.sub(f"^({prefix})", "", file.name.stem)
        for file in files
    }
    for file in sorted(stems, key=lambda file: file.name.suffix == ".gt" or stems[file] != file.name.stem):
        named[file.name.parent / stems[file]] = file
    return named


def pair(names: Sequence[PurePosixPath], files: Mapping[PurePosixPath, File]) -> list[File | None]:
    """The file for each name, if there is one. Folders and case need agree only where a name occurs more than once."""
    uses = Counter(_folded(name.name) for name in names)
    namesakes = defaultdict(list)
    for name, file in files.items():
        namesakes[_folded(name.name)].append(file)

    def find(name: PurePosixPath) -> File | None:
        if name in files or uses[_folded(name.name)] > 1:
            return files.get(name)
        candidates = namesakes[_folded(name.name)]
        if len(candidates) > 1:
            raise InputError(f"{candidates[0]} and {candidates[1]} could both belong to {name}: name one's folder")
        return candidates[0] if candidates else None

    return [find(name) for name in names]


def _folded(name: object) -> str:
    """Equal for names that macOS or Windows would take for one."""
    return unicodedata.normalize("NFC", str(name)).casefold()


def _add(name: PurePosixPath, number: int) -> PurePosixPath:
    return name.with_name(f"{name.name}~{number}")
