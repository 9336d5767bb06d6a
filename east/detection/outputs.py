"""The files that detection makes for one picture."""

from __future__ import annotations

import json
from typing import NamedTuple

import numpy as np

from east.datasets.results import ResultStyle, format_result
from east.detection.detections import Detections
from east.io.drawing import encode_png, jpeg_with_outlines
from east.io.images import CROP_SUFFIX, PICTURE_SUFFIX


class Outputs(NamedTuple):
    """Which files a picture gets, and what their boxes are."""

    style: ResultStyle = ResultStyle()
    lines: bool = False  # a box for each line, instead of each word
    polygons: bool = False  # a curved word's outline in the result file, instead of its quad
    reading_order: bool = False
    picture: bool = True
    json: bool = False
    crops: bool = False

    @property
    def kind(self) -> str:
        return "line" if self.lines else "word"

    @property
    def needs_directions(self) -> bool:
        return self.lines or self.reading_order or self.json or self.crops

    @property
    def suffixes(self) -> list[str]:
        """The suffixes of the files, other than the crops."""
        suffixes = [".txt"]
        if self.picture:
            suffixes.append(PICTURE_SUFFIX)
        if self.json:
            suffixes.append(".json")
        return suffixes


def make_files(words: Detections, image: np.ndarray, outputs: Outputs) -> tuple[Detections, dict[str, bytes]]:
    """Return the boxes as the result file has them, and each file's content by its suffix."""
    if outputs.reading_order or outputs.lines:
        words = words.in_reading_order()
    elif outputs.crops:
        words = words.oriented()
    boxes = words.lines() if outputs.lines else words
    drawn = (boxes.upright() if outputs.style.upright else boxes).rounded()
    written = drawn if outputs.polygons else drawn.without_curves()

    files = {".txt": format_result(written, outputs.style)}
    if outputs.json:
        files[".json"] = json.dumps(words.to_dict(outputs.style.upright)).encode()
    if outputs.picture:
        files[PICTURE_SUFFIX] = jpeg_with_outlines(image, drawn.outlines)
    if outputs.crops:
        for number, crop in enumerate(boxes.crops(image), 1):
            files[CROP_SUFFIX.format(kind=outputs.kind, number=number)] = encode_png(crop)
    return written, files
