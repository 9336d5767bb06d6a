"""Finding font files, and which characters each can draw."""

from __future__ import annotations

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Sequence

from fontTools.ttLib import TTFont
from PIL import ImageFont

from east.errors import InputError
from east.io.files import walk_files

FONT_SUFFIXES = (".ttf", ".otf", ".ttc")
# These put pictures or fragments at the codes of letters, or are too faint to read once they are blurred.
NOT_FOR_TEXT = (
    r"(?i)symbol|dingbat|D050000L|weather|emoji|math|initials|display$|^STIX(Non|Size)|^cm(ex|mi|sy)|last ?resort"
    r"|thin|hairline"
)
# The designs that most documents are set in, or that copy them: Arial, Times, Courier and the like.
COMMON = {"Liberation", "Nimbus", "Courier", "FreeMono", "Carlito", "CMU", "Roboto", "DejaVu", "Noto Sans"}
# Designs that are kept for validation, so that a model can be tried on fonts that it never saw. Each script has one.
HELD_OUT = {
    *("Cabin", "Comic", "Fira", "Kaushan", "Lato", "Quicksand", "Vollkorn"),
    *("Garuda", "Mitra", "NanumMyeongjo", "Sarai", "Scheherazade", "WenQuanYi"),
}


class Face(NamedTuple):
    path: Path
    family: str
    characters: frozenset[str]

    @property
    def is_seven_segment(self) -> bool:
        return self.family.startswith("DSEG")

    @property
    def design(self) -> str:
        """The family's first word, which its widths, weights and scripts share. Noto's two designs are told apart."""
        return " ".join(self.family.split()[: 2 if self.family.startswith("Noto") else 1])

    @property
    def is_held_out(self) -> bool:
        return self.design in HELD_OUT

    def font(self, size: float) -> ImageFont.FreeTypeFont:
        return _font(self.path, max(round(size), 1))


def find_faces(sources: Sequence[Path]) -> list[Face]:
    """Read the font files, and those in the folders. Of a collection, only the first face is taken."""
    paths = []
    for source in sources:
        if not source.exists():
            raise InputError(f"{source}: no such font or folder")
        files = walk_files(source) if source.is_dir() else [source]
        paths += [path for path in files if path == source or path.suffix.lower() in FONT_SUFFIXES]
    faces = [_read_face(path) for path in sorted(paths, key=lambda path: path.name)]
    return [face for face in faces if face.path in sources or not re.search(NOT_FOR_TEXT, face.family)]


def _read_face(path: Path) -> Face:
    try:
        with TTFont(path, fontNumber=0, lazy=True) as font:
            return Face(
                path, font["name"].getBestFamilyName() or path.stem, frozenset(map(chr, font.getBestCmap() or ()))
            )
    except Exception as error:  # fontTools raises whatever its parsers happen to
        raise InputError(f"{path}: cannot be read as a font ({error})") from error


@lru_cache(128)
def _font(path: Path, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(str(path), size)
