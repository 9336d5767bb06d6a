"""The label formats that have a text file for each image, and a line for each word.

To add one, write a function from a line to a `Word`, and enter it in `LINE_FORMATS`.
east/datasets/tool_formats.py has the formats of annotation tools.
"""

from __future__ import annotations

import csv
import re
from itertools import takewhile
from typing import Callable, NamedTuple

import numpy as np

from east.datasets.words import Word, as_coordinates
from east.geometry.quads import rectangle, rotated_rectangle

NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
EIGHT_NUMBERS = rf"{NUMBER}(?:\s*,\s*{NUMBER}){{7}}\s*"
DIFFICULT = r"[01](?:\.0*)?"
_GAP = r"(?:\s*,\s*|\s+)"
_RECTANGLE = rf"({NUMBER}){_GAP}({NUMBER}){_GAP}({NUMBER}){_GAP}({NUMBER})"
_MSRA = rf"{NUMBER}\s+{DIFFICULT}(?:\s+{NUMBER}){{5}}$"
_THOUSANDS = r"\d{1,3}(?:,\d{3})+(?!\d)[^,]*"  # such as 1,200,000km, which is text and not more vertices
# MLT's own scripts, then others that people add when they label in its format.
_MLT_SCRIPTS = (
    "Arabic|Bangla|Chinese|Hindi|Japanese|Korean|Latin|Mixed|None|Symbols|"
    "Armenian|Bengali|Burmese|Cyrillic|Devanagari|Ethiopic|Georgian|Greek|Gujarati|Gurmukhi|Han|Hangul|Hebrew|"
    "Kannada|Khmer|Lao|Malayalam|Myanmar|Odia|Oriya|Sinhala|Tamil|Telugu|Thai|Tibetan"
)


class LineFormat(NamedTuple):
    pattern: str  # a regular expression for the start of the lines that give this format away
    parse: Callable[[str], Word]  # raises a ValueError whose message completes "expected ..."
    protocol: str = "iou"  # the entry of east.evaluation.protocols.PROTOCOLS that scores it
    on_stored_pixels: bool = False  # whether its coordinates ignore the image's EXIF rotation
    min_share: float = 0.5  # of a set's lines, which must match `pattern` for the format to be recognised


def with_commas(line: str) -> str:
    """Rewrite a line with plain commas, if a spreadsheet saved it with tabs, semicolons or quoted numbers."""
    # The group is the separator after the first number, which must follow the next seven too.
    quad = re.match(rf'"?{NUMBER}"?([;\t]|(?<="),)(?:"?{NUMBER}"?(?:\1|$)){{7}}', line)
    if quad:
        return ",".join(next(csv.reader([line], delimiter=quad[1])))
    box = re.match(rf'"?{NUMBER}"?(;|(?<="),)(?:"?{NUMBER}"?(?:\1|$)){{3}}', line)
    fields = next(csv.reader([line], delimiter=box[1])) if box else []
    if box and not any(fields[5:]):
        return f'{",".join(fields[:4])},"{"".join(fields[4:])}"'
    return line


def is_header(line: str) -> bool:
    """Return whether a line names its columns, as in `x1,y1,x2,y2,x3,y3,x4,y4,text`."""
    names = re.split(r"\s*[,;\t]\s*|\s+", line.replace('"', "").lstrip("# "))
    coordinate = r"(?i).*[xy].*|left|top|right|bottom"
    return sum(bool(re.fullmatch(coordinate, name)) for name in names) >= 2 and not re.search(rf"\b{NUMBER}\b", line)


def split_quad(line: str) -> tuple[np.ndarray, str]:
    """Split `x1,y1,...,x4,y4[,rest]` into a quad and the rest."""
    match = re.fullmatch(rf"({EIGHT_NUMBERS})(?:,(.*))?", line)
    if not match:
        raise ValueError("8 numbers separated by commas")
    return as_coordinates(match[1].split(",")).reshape(4, 2), (match[2] or "").strip()


def split_rectangle(line: str) -> tuple[np.ndarray, str]:
    """Split `xmin ymin xmax ymax [rest]`, with spaces or commas, into a quad and the rest."""
    # A rest that starts with two more numbers is refused, as the line is then a quad's.
    match = re.fullmatch(rf"{_RECTANGLE}(?:{_GAP}(?!\s*{NUMBER}{_GAP}{NUMBER})(.*))?", line)
    if not match:
        raise ValueError('xmin ymin xmax ymax "text"')
    left, top, right, bottom = as_coordinates(match.groups()[:4])
    if right < left or bottom < top:
        raise ValueError("xmin ymin xmax ymax: two corners, not a corner and a size")
    return rectangle(left, top, right, bottom), (match[5] or "").strip()


def split_points(line: str) -> tuple[np.ndarray, list[str]]:
    """Split a line into as many (x, y) points as it starts with, and its other fields."""
    fields = line.split(",")
    count = len(list(takewhile(lambda field: re.fullmatch(NUMBER, field.strip()), fields))) // 2
    return as_coordinates(fields[: 2 * count]).reshape(-1, 2), fields[2 * count :]


def _are_near(points: np.ndarray, outline: np.ndarray) -> bool:
    """Return whether each point is within twice the outline's size of the one before, as a next vertex would be."""
    steps = np.diff(np.vstack([outline[-1:], points]), axis=0)
    return bool((np.linalg.norm(steps, axis=1) <= 2 * np.linalg.norm(np.ptp(outline, axis=0))).all())


def _unquoted(text: str) -> str:
    return re.sub(r'^"(.*)",*$', r"\1", text)


def _parse_icdar2013(line: str) -> Word:
    quad, text = split_rectangle(line)
    return Word(quad, _unquoted(text))


def _parse_icdar2015(line: str) -> Word:
    """Read a quad and its text, or a polygon where more vertices follow. Text such as `12,50` is not a vertex."""
    quad, rest = split_quad(line)
    try:
        points, fields = split_points(rest)
    except ValueError:  # they are too large to be coordinates
        return Word(quad, rest)
    if re.fullmatch(_THOUSANDS, rest) and not (len(points) >= 2 and _are_near(points, quad)):
        return Word(quad, rest)
    # Two more points and then a text are surely a polygon. With only one of those signs, the points must lie near.
    signs = [len(points) >= 2, bool(fields)]
    if len(points) and (all(signs) or (any(signs) and _are_near(points, quad))):
        return Word(np.vstack([quad, points]), ",".join(fields).strip())
    return Word(quad, rest)


def _parse_polygon(line: str) -> Word:
    points, fields = split_points(line)
    if len(points) >= 4:
        return _parse_icdar2015(line)
    if not len(points):
        raise ValueError("pairs of numbers separated by commas")
    return Word(points, ",".join(fields).strip())


def _parse_total_text(line: str) -> Word:
    """Read Total-Text's own `x: [[...]], y: [[...]], ornt: [u'c'], transcriptions: [u'...']`, or a plain polygon."""
    if not line.startswith("x:"):
        return _parse_polygon(line)
    match = re.fullmatch(r"x:\s*\[\[(.*)\]\],\s*y:\s*\[\[(.*)\]\],\s*ornt:(.*?),\s*transcriptions:\s*\[(.*)\]", line)
    xs, ys = (re.findall(NUMBER, match[group]) if match else [] for group in (1, 2))
    if not match or not xs or len(xs) != len(ys):
        raise ValueError("x: [[...]], y: [[...]], ornt: [...], transcriptions: [...]")
    text = re.sub(r"""^u?(['"])(.*)\1$""", r"\2", match[4].strip())
    return Word(as_coordinates([xs, ys]).T, text, dont_care="#" in match[3] or text == "#")


def _parse_mlt(line: str) -> Word:
    quad, rest = split_quad(line)
    match = re.fullmatch(r"[A-Za-z]+\s*,\s*(.*)", rest)
    if not match:
        raise ValueError("a script, a comma and the text after the coordinates")
    return Word(quad, match[1])


def _parse_rctw(line: str) -> Word:
    quad, rest = split_quad(line)
    match = re.fullmatch(rf"({DIFFICULT})\s*,\s*(.*)", rest)
    if not match:
        raise ValueError("0 or 1, a comma and the text after the coordinates")
    return Word(quad, _unquoted(match[2]), dont_care=float(match[1]) == 1)


def _parse_msra(line: str) -> Word:
    if not re.match(_MSRA, line):
        raise ValueError("index, 0 or 1, x, y, width, height and angle, separated by spaces")
    _, difficult, x, y, width, height, angle = as_coordinates(line.split())
    return Word(rotated_rectangle(x, y, width, height, angle), "", dont_care=difficult == 1)


# The first format that enough lines match wins. Specific ones come first: any MLT line is an ICDAR 2015 line too.
LINE_FORMATS = {
    "msra": LineFormat(_MSRA, _parse_msra, protocol="td500", on_stored_pixels=True),
    "icdar2013": LineFormat(rf"{_RECTANGLE}(?:$|{_GAP}[^-+.\d\s])", _parse_icdar2013, protocol="deteval"),
    "total_text": LineFormat(r"x:\s*\[\[", _parse_total_text, on_stored_pixels=True),
    "polygons": LineFormat(rf"{EIGHT_NUMBERS}(?:,\s*{NUMBER}\s*){{4}}", _parse_polygon, min_share=0.25),
    "rctw": LineFormat(rf"{EIGHT_NUMBERS},\s*{DIFFICULT}\s*,\s*[^\d\s]", _parse_rctw, protocol="rctw"),
    "mlt": LineFormat(rf"{EIGHT_NUMBERS},\s*(?i:{_MLT_SCRIPTS})\s*,", _parse_mlt, on_stored_pixels=True),
    "icdar2015": LineFormat(EIGHT_NUMBERS, _parse_icdar2015),
}
