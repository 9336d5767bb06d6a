"""Label files: ICDAR 2015, and ICDAR 2017's MLT and RCTW."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Sequence

import numpy as np

from east.errors import InputError
from east.geometry import clockwise
from east.textfiles import TextFile

DONT_CARE = "###"
MAX_COORDINATE = 1e6

_MLT_SCRIPTS = "Arabic|Bangla|Chinese|Hindi|Japanese|Korean|Latin|Mixed|None|Symbols"
# What follows the eight coordinates in each format, from the strictest to the one that fits anything.
FORMATS = {
    "rctw": re.compile(r'(?P<difficult>[01])\s*,\s*"(?P<text>.*)"'),
    "mlt": re.compile(rf"(?:{_MLT_SCRIPTS})\s*,\s*(?P<text>.*)", re.IGNORECASE),
    "icdar2015": re.compile(r"(?P<text>.*)"),
}


@dataclass(frozen=True)
class Words:
    """The labelled words of one image."""

    quads: np.ndarray  # (n, 4, 2), clockwise
    ignored: np.ndarray  # (n,) True for don't-care
    texts: tuple[str, ...]


def parse_quad(line: str, place: str) -> tuple[np.ndarray, str]:
    """Split `x1,y1,...,x4,y4[,rest]` into a clockwise quad and the rest."""
    fields = line.split(",", 8)
    try:
        quad = np.array([float(field) for field in fields[:8]]).reshape(4, 2)
    except ValueError as error:
        raise InputError(f"{place}: expected 8 numbers separated by commas, found {line[:80]!r}") from error
    if not (np.abs(quad) <= MAX_COORDINATE).all():
        raise InputError(f"{place}: coordinates must be numbers within ±{MAX_COORDINATE:,.0f}, found {line[:80]!r}")
    return clockwise(quad), "".join(fields[8:]).strip()


def parse_labels(files: Sequence[TextFile]) -> list[Words]:
    """The words in each file of one data set.

    The format is the strictest that most of the set's lines fit: one line alone can be ambiguous, as `Latin,jazz` is.
    """
    parsed = [[(place, *parse_quad(line, place)) for place, line in file.lines()] for file in files]
    tails = [tail for lines in parsed for _, _, tail in lines]
    fitting = (name for name, form in FORMATS.items() if 2 * sum(bool(form.fullmatch(t)) for t in tails) > len(tails))
    format_name = next(fitting, "icdar2015")
    return [_words(lines, format_name) for lines in parsed]


def _words(lines: Sequence[tuple[str, np.ndarray, str]], format_name: str) -> Words:
    quads, ignored, texts = [], [], []
    for place, quad, tail in lines:
        match = FORMATS[format_name].fullmatch(tail)
        if not match:
            raise InputError(f"{place}: the other labels are in {format_name} format, which {tail[:80]!r} does not fit")
        quads.append(quad)
        # Spreadsheets and CSV writers put quotes round the mark.
        ignored.append(match["text"].strip('"') == DONT_CARE or match.groupdict().get("difficult") == "1")
        texts.append(match["text"])
    return Words(np.array(quads).reshape(-1, 4, 2), np.array(ignored, bool), tuple(texts))
