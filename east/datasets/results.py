"""Result files: one line for each detection."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np

from east.datasets.label_formats import NUMBER, split_points, split_quad, split_rectangle
from east.errors import InputError, Problem, raise_errors
from east.geometry.boxes import Boxes
from east.geometry.quads import clockwise, min_area_rectangle
from east.io.text_files import TextFile


class ResultStyle(NamedTuple):
    upright: bool = False  # xmin,ymin,xmax,ymax instead of a quad
    confidences: bool = False  # in a last column


def format_result(found: Boxes, style: ResultStyle) -> bytes:
    """Return a result file's content, from rounded detections."""
    lines = []
    for outline, score in zip(found.outlines, found.scores):
        fields = [str(value) for value in (_box(outline) if style.upright else outline.ravel().tolist())]
        if style.confidences:
            fields.append(f"{score:.6f}")
        lines.append(",".join(fields) + "\n")
    return "".join(lines).encode()


def _box(outline: np.ndarray) -> list[int]:
    return [*outline.min(axis=0).tolist(), *outline.max(axis=0).tolist()]


def parse_result(file: TextFile | None) -> Boxes:
    """Read a result file's quads, polygons or upright rectangles, in order. Scores are NaN where it gives none."""
    problems: list[Problem] = []
    lines = file.lines(problems) if file else []
    raise_errors(problems)
    quads, scores, curves = [], [], {}
    for number, line in enumerate(lines):
        try:
            outline, rest = _split_outline(line.text)
        except ValueError as expected:
            raise InputError(f"{line.place}: expected {expected}, found {line.text[:80]!r}") from expected
        confidence = re.match(rf"({NUMBER})\s*(,|$)", rest)
        if len(outline) > 4:
            curves[number] = outline
        quads.append(min_area_rectangle(outline) if len(outline) > 4 else clockwise(outline))
        scores.append(float(confidence[1]) if confidence else np.nan)
    return Boxes(np.array(quads).reshape(-1, 4, 2), np.array(scores), curves)


def _split_outline(line: str) -> tuple[np.ndarray, str]:
    if re.fullmatch(rf"{NUMBER}(\s*,\s*{NUMBER}){{3,4}}", line):
        return split_rectangle(line)
    # A polygon has six vertices or more, and then at most a confidence. Other numbers after a quad are its text.
    quad, rest = split_quad(line)
    starts_with_confidence = re.match(r"[01]\.\d", rest)
    if re.fullmatch(rf"{NUMBER}(\s*,\s*{NUMBER}){{3,}}", rest) and not starts_with_confidence:
        points, others = split_points(line)
        return points, ",".join(others).strip()
    return quad, rest
