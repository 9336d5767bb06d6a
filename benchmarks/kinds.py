"""Rendered tests, each of one kind of text that scene-text models miss. They use only the held-out fonts."""

from __future__ import annotations

import math
from functools import partial
from pathlib import Path
from typing import Callable, Iterator, NamedTuple, Sequence

import numpy as np
from PIL import Image

from benchmarks.inputs import A4_AT_300_DPI, PHONE_SIZE
from east.datasets.dataset import Sample
from east.datasets.words import Word, Words
from synth import boards, documents, languages
from synth.canvas import Canvas, Label
from synth.faces import Face
from synth.pictures import Part
from synth.sets import usable_languages
from synth.writer import Area, Writer

VALIDATION_SEED, TEST_SEED = 2027, 2028
LOOK_ALIKES = {"Lato"}  # held out, but training's Carlito has the same letter shapes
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


class Kind(NamedTuple):
    part: Part
    language: str = "en"
    size: tuple[int, int] = (900, 600)
    font_sizes: tuple[int, int] = (14, 32)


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
    _on_a_panel(writer, area._replace(bottom=area.centre.imag), part)


def _footnote(writer: Writer, area: Area) -> None:
    documents.paragraphs(writer, area._replace(top=area.bottom - 6 * writer.size))


def _toolbars(writer: Writer, area: Area) -> None:
    for top in np.linspace(area.top, area.bottom - 100, 6):
        documents.buttons(writer, area._replace(top=top, bottom=top + 100))


def _distant_sign(writer: Writer, area: Area) -> None:
    writer.fill(area, writer.colour(writer.rng.uniform(60, 200)))
    width, height = 8 * writer.size, 4 * writer.size
    left, top = writer.rng.uniform((area.left, area.top), (area.right - width, area.bottom - height))
    writer.fill(Area(left, top, left + width, top + height), writer.colour(writer.rng.uniform(0, 255), 60))
    style = writer.style()
    for row in (0.42, 0.82):
        writer.line([_plain_word(writer)], left, left + width, top + row * height, style, 0.5)


KINDS = {
    "lone digits": Kind(partial(_apart, text=_digit, length=0.6)),
    "digits in a table": Kind(_table_of_digits),
    "negative amounts": Kind(partial(_apart, text=_negative_amount, length=4)),
    "prose": Kind(documents.paragraphs),
    "charts": Kind(documents.chart),
    "forms": Kind(documents.form),
    "buttons": Kind(documents.buttons),
    "stacked letters": Kind(partial(_on_a_panel, part=boards.stacked)),
    "curved words": Kind(partial(_on_a_panel, part=boards.arched)),
    "words at any angle": Kind(partial(_apart, text=_plain_word, length=5, is_turned=True)),
    "a word, cropped tight": Kind(partial(_one_word, text=_plain_word, sizes=(16, 120))),
    "a tiny number, cropped tight": Kind(partial(_one_word, text=_small_number, sizes=(12, 20))),
    **{name: Kind(_headlines_or_prose, code) for code, name in SCRIPTS.items()},
    NO_TEXT: Kind(boards.pattern),
    # The next three show whether the scout loses text that is small for its picture.
    "5- to 7-point print at 300 dpi": Kind(_footnote, size=A4_AT_300_DPI, font_sizes=(21, 29)),
    "a long screenshot": Kind(_toolbars, size=(1280, 5000), font_sizes=(11, 15)),
    "a distant sign in 12 megapixels": Kind(_distant_sign, size=PHONE_SIZE, font_sizes=(18, 36)),
    "vertical Chinese": Kind(partial(_on_a_panel, part=boards.stacked), "zh"),
    "receipts": Kind(documents.receipt, size=(500, 900), font_sizes=(14, 24)),
    "dot-matrix signs": Kind(boards.display),
}


def render_kinds(faces: Sequence[Face], folder: Path, count: int, seed: int) -> Iterator[tuple[str, list[Sample]]]:
    """Write `count` pictures of each kind to a folder, and yield each kind's name with its pictures."""
    usable = usable_languages([face for face in faces if face.is_held_out and face.design not in LOOK_ALIKES], None)
    for kind_number, (name, kind) in enumerate(KINDS.items()):
        samples = []
        for number in range(count if kind.language in usable else 0):
            rng = np.random.default_rng([seed, kind_number, number])
            writer = Writer(Canvas(*kind.size, (255, 255, 255)), usable[kind.language], [], rng)
            writer.size = writer.log_uniform(*kind.font_sizes)
            kind.part(writer, Area(0, 0, *kind.size).inset(20))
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
