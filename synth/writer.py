"""Random words and styles in one language, set in lines on a canvas."""

from __future__ import annotations

import math
from typing import Callable, NamedTuple, Sequence

import numpy as np

from synth import languages
from synth.canvas import Canvas, Colour, Style
from synth.faces import COMMON, Face
from synth.languages import Language, pick

MIN_FONT_SIZE = 10  # whose capitals get labels of about 8 pixels
MIN_CONTRAST = 90  # levels of brightness between ink and paper
FIGURE_SHARE = 0.1  # of the words in running text
COMMON_DESIGN_SHARE = 0.4
PUNCTUATED = (*["{},", "{}."] * 5, "{}:", "{};", "{}?", "({})", '"{}"', "{}-{}", "{}-{}", "{}/{}", "{}@{}.com")
CASES = (str.lower, str.title, str.upper)


class Area(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def centre(self) -> complex:
        return complex(self.left + self.right, self.top + self.bottom) / 2

    def inset(self, margin: float) -> Area:
        margin = min(margin, self.width / 4, self.height / 4)
        return Area(self.left + margin, self.top + margin, self.right - margin, self.bottom - margin)


class Writer:
    """`paper` is the colour under the next text, and `size` the font size of the picture's ordinary text."""

    def __init__(
        self, canvas: Canvas, language: Language, display_faces: Sequence[Face], rng: np.random.Generator
    ) -> None:
        self.canvas, self.language, self.display_faces, self.rng = canvas, language, display_faces, rng
        self.paper: Colour = (255, 255, 255)
        self.size = 16.0

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def log_uniform(self, low: float, high: float) -> float:
        return math.exp(self.rng.uniform(math.log(low), math.log(high)))

    def colour(self, brightness: float, tint: float = 45) -> Colour:
        offsets = self.rng.normal(0, pick([3, tint], self.rng), 3)
        # The weights are how bright each channel looks, so the tint leaves the contrast in grey as it is.
        return tuple(np.clip(brightness + offsets - offsets @ (0.3, 0.59, 0.11), 0, 255).astype(int).tolist())

    def ink(self) -> Colour:
        """Return a colour that stands out from the paper."""
        paper = float(np.dot(self.paper, (0.3, 0.59, 0.11)))
        if paper > 127:
            return self.colour((paper - MIN_CONTRAST) * self.rng.random() ** 2)
        return self.colour(255 - (255 - paper - MIN_CONTRAST) * self.rng.random() ** 2)

    def fill(self, area: Area, colour: Colour, radius: float = 0) -> None:
        """Paint an area, which becomes the paper."""
        self.canvas.pen.rounded_rectangle(area, min(radius, area.height / 3, area.width / 3), tuple(colour))
        self.paper = colour

    def style(self, scale: float = 1) -> Style:
        # A design is chosen first, or those with dozens of weights would crowd the others out.
        designs = {face.design for face in self.language.faces}
        if designs & COMMON and self.chance(COMMON_DESIGN_SHARE):
            designs &= COMMON
        design = pick(sorted(designs), self.rng)
        face = pick([face for face in self.language.faces if face.design == design], self.rng)
        style = Style(face, max(scale * self.size, MIN_FONT_SIZE), self.ink())
        # A script with no spaces is only parted by a gap as wide as a character.
        return style if self.language.has_spaces else style._replace(least_space=1)

    def word(self) -> str:
        return languages.random_word(self.language, self.rng)

    def figure(self) -> str:
        return pick(languages.FIGURES, self.rng)(self.rng)

    def phrase(self, most_words: int = 3) -> list[str]:
        case = pick(CASES, self.rng)
        return [case(self.word()) for _ in range(self.rng.integers(1, most_words + 1))]

    def prose_word(self) -> str:
        if self.chance(FIGURE_SHARE):
            return self.figure()
        word = self.word().title() if self.chance(0.15) else self.word()
        if self.language.script in ("LATIN", "CYRILLIC") and self.chance(0.17):
            return pick(PUNCTUATED, self.rng).format(word, self.word())
        return word

    def line(
        self, words: Sequence[str], left: float, right: float, baseline: float, style: Style, align: float = 0
    ) -> float:
        """Write as many of the words as fit, and return their width. `align` runs from 0 for left to 1 for right."""
        words = fitting(words, style, right - left)
        width = line_width(words, style)
        x = left + align * (right - left - width)
        for word in reversed(words) if self.language.is_right_to_left else words:
            self.canvas.write(word, x, baseline, style)
            x += style.width_of(word) + style.space
        return width

    def column_of_cells(self) -> Callable[[], list[str]]:
        """Choose what one column of a table holds."""
        if self.chance(0.3):
            return self.phrase
        figure = pick(languages.FIGURES, self.rng)
        return lambda: [figure(self.rng)]


def line_width(words: Sequence[str], style: Style) -> float:
    return sum(map(style.width_of, words)) + style.space * max(len(words) - 1, 0)


def fitting(words: Sequence[str], style: Style, width: float) -> list[str]:
    """Return the first words that fit in a width, less any that the face cannot draw."""
    kept, used = [], -style.space
    for word in filter(style.can_draw, words):
        used += style.space + style.width_of(word)
        if used > width:
            break
        kept.append(word)
    return kept
