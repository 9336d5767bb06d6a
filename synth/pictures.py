"""Whole rendered pictures: the table of kinds, and how each is put together from parts."""

from __future__ import annotations

from typing import Callable, NamedTuple, Sequence

import cv2
import numpy as np

from synth import boards, documents, faults
from synth.canvas import Canvas, Label
from synth.faces import Face
from synth.languages import Language, pick
from synth.writer import Area, Writer

Part = Callable[[Writer, Area], None]
Fault = Callable[[np.ndarray, float, np.random.Generator], "tuple[np.ndarray, np.ndarray]"]


class Kind(NamedTuple):
    share: float
    parts: Sequence[Part]  # each area gets one of these
    faults: Sequence[Fault]  # and the whole picture one of these
    font_sizes: tuple[float, float] = (11, 44)
    most_splits: int = 2  # each halves every area
    has_panels: bool = False  # whether each area has a colour of its own


_PAPER = (faults.scanner, faults.scanner, faults.camera, faults.screenshot)
_SIGNS = (faults.camera, faults.camera, faults.screenshot)
_SCREEN_PARTS = (documents.paragraphs, documents.buttons, documents.buttons, documents.table, boards.headlines)

KINDS = {
    "page": Kind(0.15, [documents.paragraphs] * 6 + [documents.table, boards.pattern], _PAPER),
    "table": Kind(0.1, [documents.table], _PAPER, most_splits=1),
    "form": Kind(0.12, [documents.form] * 3 + [documents.table, documents.paragraphs], _PAPER, most_splits=1),
    "chart": Kind(0.07, [documents.chart], _PAPER, (11, 28)),
    "screen": Kind(0.1, _SCREEN_PARTS, [faults.screenshot] * 4 + [faults.camera], (11, 32), 3, has_panels=True),
    "receipt": Kind(0.08, [documents.receipt], [faults.thermal_printer], (16, 70), most_splits=0),
    "sign": Kind(
        0.1, [boards.headlines] * 3 + [boards.slanted, boards.pattern], _SIGNS, most_splits=3, has_panels=True
    ),
    "curved": Kind(0.09, [boards.arched, boards.arched, boards.slanted], _SIGNS, has_panels=True),
    "scattered": Kind(0.06, [boards.scattered], _PAPER, (12, 70), most_splits=1),
    "stacked": Kind(0.05, [boards.stacked], _SIGNS, has_panels=True),
    "display": Kind(0.04, [boards.display], _SIGNS, most_splits=3, has_panels=True),
    "pattern": Kind(0.04, [boards.pattern], _SIGNS, has_panels=True),
}


def render_picture(
    kind: Kind, language: Language, display_faces: Sequence[Face], rng: np.random.Generator
) -> tuple[np.ndarray, list[Label]]:
    """Return a picture's RGB bytes, and its words."""
    width, height = rng.integers(700, 1200, 2).tolist()
    writer = Writer(Canvas(width, height, (255, 255, 255)), language, display_faces, rng)
    writer.size = writer.log_uniform(*kind.font_sizes)
    whole = Area(0, 0, width, height)
    writer.fill(whole, writer.colour(min(rng.uniform(215, 290), 255), 8))

    for area in _split(whole.inset(rng.uniform(4, 40)), int(rng.integers(kind.most_splits + 1)), rng):
        if kind.has_panels:
            is_pale = writer.chance(0.4)
            writer.fill(area, writer.colour(rng.uniform(215 if is_pale else 5, 255), 60), pick([0, 14], rng))
        pick(kind.parts, rng)(writer, area.inset(rng.uniform(0.5, 1.2) * writer.size))

    pixels, homography = pick(kind.faults, rng)(np.asarray(writer.canvas.image), writer.size, rng)
    labels = [
        Label(cv2.perspectiveTransform(each.outline[None], homography)[0], each.text) for each in writer.canvas.labels
    ]
    return pixels, labels


def _split(area: Area, times: int, rng: np.random.Generator) -> list[Area]:
    """Cut an area in two across its longer side, more or less, and then each part again."""
    if not times:
        return [area]
    share = rng.uniform(0.35, 0.65)
    if area.width > area.height * rng.uniform(0.7, 1.4):
        cut = area.left + share * area.width
        halves = area._replace(right=cut), area._replace(left=cut)
    else:
        cut = area.top + share * area.height
        halves = area._replace(bottom=cut), area._replace(top=cut)
    return [part for half in halves for part in _split(half, times - 1, rng)]
