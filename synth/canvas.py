"""A picture that is being written on, and the outlines of its words so far."""

from __future__ import annotations

import math
from typing import NamedTuple, Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw

from east.geometry.quads import UNIT_SQUARE, as_points, rectangle
from synth.faces import Face

END_SLACK, SLACK = 0.08, 0.11  # font sizes between a word's ink and its label, as people leave it: along, and across
MIN_LABEL_ASPECT = 0.5  # a lone `1` gets a label this wide for its height, or its core would fall between the cells
MIN_LABEL_HEIGHT = 0.8  # font sizes. People draw a box round `on` nearly as high as one round `On`
DOT_ROWS = 9  # for each font size
LABEL_POINTS = 7  # on each of a curved word's long edges
MIN_CURVE = 0.2  # radians. A word that turns less is labelled as a quad

Colour = Sequence[int]


class Style(NamedTuple):
    face: Face
    size: float  # in pixels
    colour: Colour
    tracking: float = 0  # font sizes between letters
    is_dotted: bool = False  # as from a dot-matrix printer or an LED sign
    least_space: float = 0.28  # font sizes between words

    @property
    def space(self) -> float:
        return (
            max(self.face.font(self.size).getlength(" "), self.least_space * self.size) + 2 * self.tracking * self.size
        )

    def can_draw(self, text: str) -> bool:
        return set(text) <= self.face.characters

    def width_of(self, text: str) -> float:
        font = self.face.font(self.size)
        if not self.tracking:
            return font.getlength(text)
        return sum(font.getlength(letter) for letter in text) + (len(text) - 1) * self.tracking * self.size


class Label(NamedTuple):
    outline: np.ndarray  # clockwise from the word's own top left: its top edge, then its bottom edge
    text: str


class Canvas:
    def __init__(self, width: int, height: int, colour: Colour) -> None:
        self.image = Image.new("RGB", (width, height), tuple(colour))
        self.pen = ImageDraw.Draw(self.image)
        self.labels: list[Label] = []

    def write(self, text: str, x: float, baseline: float, style: Style) -> None:
        """Write one word from (x, baseline). One that the face cannot draw is left out."""
        ink, origin = _ink_of(text, style)
        corner = np.rint((x, baseline)).astype(int) - origin
        if ink.any():
            self._paint(ink, corner, style.colour)
            self.labels.append(Label(_label_round(ink, style.size) + corner, text))

    def write_stacked(self, text: str, x: float, top: float, style: Style, spacing: float = 1) -> None:
        """Write a word's letters one under another, `spacing` font sizes apart and centred on x, with one label."""
        first = len(self.labels)
        for row, letter in enumerate(text):
            self.write(letter, x - style.width_of(letter) / 2, top + (row * spacing + 0.85) * style.size, style)
        if len(self.labels) > first:
            corners = np.concatenate([label.outline for label in self.labels[first:]])
            self.labels[first:] = [Label(rectangle(*corners.min(axis=0), *corners.max(axis=0)), text)]

    def write_on_curve(
        self, words: Sequence[str], middle: complex, angle: float, curvature: float, style: Style
    ) -> None:
        """Write words along an arc whose middle is at x + iy, and runs at `angle` there. It arches if curvature > 0."""
        arc = _Arc(middle, np.exp(1j * angle), 1 / (curvature or 1e-6))
        x = -(sum(map(style.width_of, words)) + style.space * (len(words) - 1)) / 2
        for text in words:
            ink, origin = _ink_of(text, style)
            corner = complex(x, 0.35 * style.size) - complex(*origin)  # the arc runs through the letters' middles
            x += style.width_of(text) + style.space
            if not ink.any():
                continue
            top_left, top_right, bottom_right, bottom_left = _label_round(ink, style.size) @ (1, 1j) + corner
            count = LABEL_POINTS if abs((top_right - top_left) * curvature) > MIN_CURVE else 2
            edges = np.concatenate(
                [np.linspace(top_left, top_right, count), np.linspace(bottom_right, bottom_left, count)]
            )
            outline = as_points(arc.bend(edges))

            left, top = np.floor(outline.min(axis=0) - SLACK * style.size).astype(int)
            right, bottom = np.ceil(outline.max(axis=0) + SLACK * style.size).astype(int)
            # Each pixel's centre is taken back to the straight word, whose own pixels count from their centres too.
            pixels = np.arange(left, right) + 1j * np.arange(top, bottom)[:, None] + (0.5 + 0.5j)
            source = (arc.straighten(pixels) - corner - (0.5 + 0.5j)).astype(np.complex64)
            warped = cv2.remap(ink, source.real.copy(), source.imag.copy(), cv2.INTER_LINEAR)
            self._paint(warped, np.array([left, top]), style.colour)
            self.labels.append(Label(outline, text))

    def _paint(self, ink: np.ndarray, corner: np.ndarray, colour: Colour) -> None:
        self.image.paste(tuple(colour), tuple(corner.tolist()), Image.fromarray(ink))


class _Arc(NamedTuple):
    """Maps a straight line's points, x + iy from its middle, round a circle whose centre is `radius` below it."""

    middle: complex
    direction: complex
    radius: float

    def bend(self, points: np.ndarray) -> np.ndarray:
        # A point's x becomes an angle round the centre, and its y a change in its distance from it.
        from_centre = -1j * (self.radius - points.imag) * np.exp(1j * points.real / self.radius)
        return self.middle + self.direction * (from_centre + 1j * self.radius)

    def straighten(self, points: np.ndarray) -> np.ndarray:
        from_centre = (points - self.middle) / self.direction - 1j * self.radius
        relative = from_centre / (-1j * self.radius)  # which is 1 at the line's middle
        return self.radius * (np.angle(relative) + 1j * (1 - np.abs(relative)))


def _ink_of(text: str, style: Style) -> tuple[np.ndarray, np.ndarray]:
    """Return how much of each pixel a word covers, and where in that its baseline starts."""
    size, font = math.ceil(style.size), style.face.font(style.size)
    image = Image.new("L", (math.ceil(style.width_of(text)) + 2 * size, 3 * size))
    pen, x = ImageDraw.Draw(image), float(size)
    if style.can_draw(text):
        for piece in text if style.tracking else [text]:
            pen.text((x, 2 * size), piece, 255, font, anchor="ls")
            x += font.getlength(piece) + style.tracking * style.size
    ink = np.asarray(image)
    return _as_dots(ink, style.size / DOT_ROWS) if style.is_dotted else ink, np.array([size, 2 * size])


def _as_dots(ink: np.ndarray, pitch: float) -> np.ndarray:
    cells = cv2.resize(ink, None, fx=1 / pitch, fy=1 / pitch, interpolation=cv2.INTER_AREA)
    dots = np.zeros_like(ink)
    # OpenCV takes fractions of a pixel as sixteenths.
    for row, column in np.argwhere(cells > 0.35 * max(cells.max(), 1)):
        centre = (round(16 * ((column + 0.5) * pitch - 0.5)), round(16 * ((row + 0.5) * pitch - 0.5)))
        cv2.circle(dots, centre, round(16 * 0.36 * pitch), (255,), cv2.FILLED, cv2.LINE_AA, shift=4)
    return dots


def _label_round(ink: np.ndarray, size: float) -> np.ndarray:
    left, top, width, height = cv2.boundingRect(ink)
    label_height = max(height + 2 * SLACK * size, MIN_LABEL_HEIGHT * size)
    label_width = max(width + 2 * END_SLACK * size, MIN_LABEL_ASPECT * label_height)
    return (UNIT_SQUARE - 0.5) * (label_width, label_height) + (left + width / 2, top + height / 2)
