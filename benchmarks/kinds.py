"""Rendered tests, each of one kind of text that scene-text models miss. They use only the held-out fonts."""

from __future__ import annotations

import math
from functools import partial
from pathlib import Path
from typing import Callable, Iterator, Sequence

import numpy as np
from PIL import Image

from east.datasets.dataset import Sample
from east.datasets.words import Word, Words
from synth import boards, documents, languages
from synth.canvas import Canvas, Label
from synth.faces import Face
from synth.pictures import Part
from synth.sets import usable_languages
from synth.writer import Area, Writer

WIDTH, HEIGHT = 900, 600
SEED = 2027
NO_TEXT = "patterns with no text"
SCRIPTS = {
    "ar": "Arabic",
    "bn": "Bangla",
    "zh": "Chinese",
    "ru": "Cyrillic",
    "hi": "Devanagari",
    "ja": "Japanese",
    "ko": "Korean",
    "th": "Thai",
}


def _apart(writer: Writer, area: Area, text: Callable[[Writer], str], length: float, is_turned: bool = False) -> None:
    """Write texts of up to `length` font sizes on a grid, with room round each."""
    size = writer.log_uniform(16, 130 / math.sqrt(length + 1))
    style = writer.style()._replace(size=size)
    pitch_x, pitch_y = (length + 2) * size, (length + 1 if is_turned else 3) * size
    for y in np.arange(area.top + pitch_y / 2, area.bottom - pitch_y / 2, pitch_y)[:5]:
        for x in np.arange(area.left + pitch_x / 2, area.right - pitch_x / 2, pitch_x)[:5]:
            angle = writer.rng.uniform(-math.pi, math.pi) if is_turned else 0
            writer.canvas.write_on_curve([text(writer)], complex(x, y), angle, 0, style)


def _digit(writer: Writer) -> str:
    return str(writer.rng.integers(10))


def _small_number(writer: Writer) -> str:
    return languages.small_number(writer.rng)


def _negative_amount(writer: Writer) -> str:
    return f"-{10 ** writer.rng.uniform(0, 2.5):.2f}"


def _plain_word(writer: Writer) -> str:
    word = languages.pick([word for word in writer.language.words[:2000] if 4 <= len(word) <= 7], writer.rng)
    return word.upper() if writer.chance(0.4) else word.title()


def _table_of_digits(writer: Writer, area: Area) -> None:
    style = writer.style()
    width, height = 4 * style.size, 2.2 * style.size
    for top in np.arange(area.top, area.bottom - height, height)[:6]:
        for left in np.arange(area.left, area.right - width, width)[:6]:
            writer.canvas.pen.rectangle([left, top, left + width, top + height], outline=tuple(style.colour))
            writer.line([_digit(writer)], left, left + width, top + 1.45 * style.size, style, 0.5)


def _one_word(writer: Writer, area: Area, text: Callable[[Writer], str], sizes: tuple[int, int]) -> None:
    writer.canvas.write(text(writer), 100, 300, writer.style()._replace(size=writer.log_uniform(*sizes)))


def _on_a_panel(writer: Writer, area: Area, part: Part) -> None:
    writer.fill(area, writer.colour(writer.rng.uniform(0, 255), 60))
    part(writer, area.inset(15))


def _headlines_or_prose(writer: Writer, area: Area) -> None:
    part = boards.headlines if writer.chance(0.5) else documents.paragraphs
    _on_a_panel(writer, area._replace(bottom=HEIGHT / 2), part)


LATIN_KINDS: dict[str, Part] = {
    "lone digits": partial(_apart, text=_digit, length=0.6),
    "digits in a table": _table_of_digits,
    "negative amounts": partial(_apart, text=_negative_amount, length=4),
    "prose": documents.paragraphs,
    "charts": documents.chart,
    "forms": documents.form,
    "buttons": documents.buttons,
    "stacked letters": partial(_on_a_panel, part=boards.stacked),
    "curved words": partial(_on_a_panel, part=boards.arched),
    "words at any angle": partial(_apart, text=_plain_word, length=5, is_turned=True),
    "a word, cropped tight": partial(_one_word, text=_plain_word, sizes=(16, 120)),
    "a tiny number, cropped tight": partial(_one_word, text=_small_number, sizes=(12, 20)),
}


def render_kinds(faces: Sequence[Face], folder: Path, count: int) -> Iterator[tuple[str, list[Sample]]]:
    """Write `count` pictures of each kind to a folder, and yield each kind's name with its pictures."""
    usable = usable_languages([face for face in faces if face.is_held_out], None)
    kinds = [(name, part, "en") for name, part in LATIN_KINDS.items()]
    kinds += [(name, _headlines_or_prose, code) for code, name in SCRIPTS.items()]
    for kind_number, (name, part, code) in enumerate([*kinds, (NO_TEXT, boards.pattern, "en")]):
        samples = []
        for number in range(count if code in usable else 0):
            rng = np.random.default_rng([SEED, kind_number, number])
            writer = Writer(Canvas(WIDTH, HEIGHT, (255, 255, 255)), usable[code], [], rng)
            writer.size = writer.log_uniform(14, 32)
            part(writer, Area(0, 0, WIDTH, HEIGHT).inset(20))
            image, labels = writer.canvas.image, writer.canvas.labels
            if name.endswith("cropped tight"):
                image, labels = _crop_to_label(image, labels[0])
            path = folder / f"{kind_number}_{number}.png"
            image.save(path, compress_level=1)
            samples.append(Sample(path, Words.collect([(path.name, Word(*label)) for label in labels], [])))
        yield name, samples


def _crop_to_label(image: Image.Image, label: Label) -> tuple[Image.Image, list[Label]]:
    left, top, right, bottom = np.rint(label.outline[::2]).ravel().tolist()
    return image.crop((left, top, right, bottom)), [label._replace(outline=label.outline - (left, top))]
