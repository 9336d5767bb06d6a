"""Label files: ICDAR 2015, and ICDAR 2017's MLT and RCTW."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import NamedTuple, Sequence

import numpy as np

from east.errors import InputError
from east.geometry import clockwise
from east.textfiles import TextFile

DONT_CARE = "###"
MAX_COORDINATE = 1e6

_MLT_SCRIPTS = "Arabic|Bangla|Chinese|Hindi|Japanese|Korean|Latin|Mixed|None|Symbols"


class Format(NamedTuple):
    """Patterns for what follows a line's eight coordinates."""

    sign: str  # what gives the format away, which `1,200` alone does not
    fields: str  # how to read it


FORMATS = {
    "rctw": Format(r"[01] *, *\D", r'(?P<difficult>[01]) *, *(?P<quote>"?)(?P<text>.*)(?P=quote)'),
    "mlt": Format(rf"(?i)({_MLT_SCRIPTS}) *,", r"[A-Za-z]+ *, *(?P<text>.*)"),
    "icdar2015": Format("", r"(?P<text>.*)"),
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

    The format is the first that most of the set's lines fit: one line alone can be ambiguous, as `Latin,jazz` is.
    """
    parsed = [[(place, *parse_quad(line, place)) for place, line in file.lines()] for file in files]
    tails = [tail for lines in parsed for _, _, tail in lines]
    votes = {name: sum(bool(re.match(form.sign, tail)) for tail in tails) for name, form in FORMATS.items()}
    format_name = next(name for name in FORMATS if votes[name] > len(tails) / 2 or name == "icdar2015")
    return [_words(lines, format_name) for lines in parsed]


def _words(lines: Sequence[tuple[str, np.ndarray, str]], format_name: str) -> Words:
    quads, ignored, texts = [], [], []
    for place, quad, tail in lines:
        match = re.fullmatch(FORMATS[format_name].fields, tail)
        if not match:
            raise InputError(f"{place}: the other labels are in {format_name} format, which {tail[:80]!r} does not fit")
        quads.append(quad)
        # Spreadsheets and CSV writers put quotes round the mark, and pad its row with commas.
        ignored.append(match["text"].strip('", ') == DONT_CARE or match.groupdict().get("difficult") == "1")
        texts.append(match["text"])
    return Words(np.array(quads).reshape(-1, 4, 2), np.array(ignored, bool), tuple(texts))
