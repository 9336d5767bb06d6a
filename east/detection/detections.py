"""What a Detector returns."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Callable, Iterator, overload

import numpy as np

from east.detection.direction import find_directions
from east.errors import InputError
from east.geometry.boxes import Boxes
from east.geometry.curves import curve_starting_along, select_curves
from east.geometry.quads import starting_along, trim_to_image
from east.io.drawing import cut_out, draw_outlines, unroll
from east.io.images import image_size
from east.io.sources import ImageSource, as_rgb
from east.layout.crop_outlines import crop_outlines
from east.layout.reading_order import Layout, find_layout


@dataclass(frozen=True, eq=False)
class Detection:
    quad: np.ndarray  # (4, 2) x, y pixels, clockwise
    confidence: float
    polygon: np.ndarray  # (n, 2): an outline that follows a curved word, or else the quad

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Detection):
            return NotImplemented
        return self.confidence == other.confidence and np.array_equal(self.polygon, other.polygon)


@dataclass(frozen=True, eq=False)
class Detections(Boxes):
    """The words in one image, most confident first, or its lines.

    >>> from east import Detector
    >>> photo = "demo_images/shop_fronts.jpg"
    >>> words = Detector("fast")(photo)
    >>> words[0].quad.shape, len(words[words.scores > 0.9]) <= len(words)
    ((4, 2), True)
    >>> len(words.lines().crops(photo)) == len(words.to_dict()["lines"])
    True
    """

    image_size: tuple[int, int] | None = None  # width and height
    directions: np.ndarray | None = None  # from each box's own left to its own right, as x + iy, if they are known
    layout: Layout | None = field(default=None, repr=False)  # kept once the words are in reading order

    @overload
    def __getitem__(self, index: int) -> Detection: ...

    @overload
    def __getitem__(self, index: slice | np.ndarray) -> Detections: ...

    def __getitem__(self, index: Any) -> Detection | Detections:
        if isinstance(index, (int, np.integer)):
            quad = self.quads[index]
            return Detection(quad, float(self.scores[index]), self.curves.get(int(index) % len(self), quad))
        return self.select(index)

    def __iter__(self) -> Iterator[Detection]:
        return map(Detection, self.quads, self.scores.tolist(), self.outlines)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Detections) and list(self) == list(other)

    def select(self, chosen: np.ndarray | slice) -> Detections:
        directions = None if self.directions is None else self.directions[chosen]
        return replace(super().select(chosen), directions=directions, layout=None)

    def moved(self, move: Callable[[np.ndarray], np.ndarray]) -> Detections:
        return replace(super().moved(move), directions=None, layout=None)

    def with_directions(self, pixels: np.ndarray) -> Detections:
        """Look at which way up each word is, in the RGB array that it was found in."""
        return replace(self, directions=find_directions(pixels, self), layout=None)

    def oriented(self) -> Detections:
        """Start each outline at its word's own top left, however the word is turned."""
        directions = self.directions
        if directions is None:  # a lone `1` is as thin as a word on its side, so each box goes by its line
            layout, directions = self._find_layout(), np.ones(len(self), complex)
            for line, direction in zip(layout.lines, layout.directions):
                directions[line] = direction
        curves = {number: curve_starting_along(curve, directions[number]) for number, curve in self.curves.items()}
        return replace(self, quads=starting_along(self.quads, directions), curves=curves)

    def in_reading_order(self) -> Detections:
        """Sort the words by block, then by line, then by their place in the line. Each is oriented."""
        layout = self._find_layout()
        words = self.select(np.array([word for line in layout.lines for word in line], int))
        return replace(words, layout=layout.renumbered()).oriented()

    def lines(self) -> Detections:
        """Return an oriented box for each line, in reading order. Its confidence is the mean of its words'."""
        return self._lines_of(self._find_layout())

    def crops(self, image: ImageSource) -> list[np.ndarray]:
        """Cut each box out as an RGB array for an OCR engine: flat, the right way up, and with a margin."""
        pixels, boxes = self._pixels_of(image), self.oriented()
        quads = trim_to_image(crop_outlines(boxes.quads), image_size(pixels))
        return [
            unroll(pixels, boxes.curves[number]) if number in boxes.curves else cut_out(pixels, quad)
            for number, quad in enumerate(quads)
        ]

    def draw(self, image: ImageSource) -> np.ndarray:
        """Return a copy of the image as an RGB array, with the boxes outlined."""
        return draw_outlines(self._pixels_of(image), self.outlines)

    def to_dict(self, upright: bool = False) -> dict[str, Any]:
        """Return what `--json` writes: the image's size, the words, and the lines with the indices of their words."""
        layout = self._find_layout()
        words, lines = _entries(self, upright), _entries(self._lines_of(layout), upright)
        for line, members in zip(lines, layout.lines):
            line["words"] = members
        width, height = self.image_size or (None, None)
        return {"width": width, "height": height, "words": words, "lines": lines}

    def _find_layout(self) -> Layout:
        return self.layout or find_layout(self.quads, self.directions)

    def _lines_of(self, layout: Layout) -> Detections:
        scores = self.scores.tolist()
        means = [sum(scores[word] for word in line) / len(line) for line in layout.lines]
        lone_words = np.array([line[0] if len(line) == 1 else -1 for line in layout.lines], int)
        curves = select_curves(self.curves, lone_words)
        return Detections(layout.quads, np.array(means), curves, self.image_size, layout.directions).oriented()

    def _pixels_of(self, image: ImageSource) -> np.ndarray:
        pixels = as_rgb(image)
        size = pixels.shape[1::-1]
        if self.image_size and size != self.image_size:
            raise InputError("these boxes are from an image of {}x{}, not {}x{}".format(*self.image_size, *size))
        return pixels


def _entries(boxes: Boxes, upright: bool) -> list[dict[str, Any]]:
    boxes = (boxes.upright() if upright else boxes).rounded()
    corners = boxes.upright().quads[:, ::2].reshape(-1, 4)
    rows = zip(boxes.quads.tolist(), boxes.outlines, corners.tolist(), boxes.scores.tolist())
    return [
        {"quad": quad, "polygon": outline.tolist(), "box": box, "confidence": round(score, 6)}
        for quad, outline, box, score in rows
    ]
