"""A labelled set of rendered pictures. Each depends only on the seed and its own number, given the same fonts."""

from __future__ import annotations

import io
from collections import Counter
from pathlib import Path, PurePosixPath
from typing import NamedTuple, Sequence

import numpy as np
import regex
from PIL import Image, features

from east.errors import InputError, Problem, raise_errors
from east.io.output_folder import atomic_write
from east.io.text_files import TextFile
from synth.faces import Face
from synth.languages import LANGUAGES, Language, common_words, script_of, with_faces
from synth.pictures import KINDS, render_picture

JPEG_QUALITIES = (50, 96)
UNSPACED_WORD = r"\X{1,3}"  # up to three letters, each with its marks


class RenderedSet(NamedTuple):
    folder: Path
    seed: int
    kinds: Sequence[str]
    languages: Sequence[Language]
    display_faces: Sequence[Face]

    def write(self, number: int) -> int:
        """Write one picture and its labels, and return the number of its words."""
        rng = np.random.default_rng([self.seed, number])
        kind = self.kinds[_choose([KINDS[name].share for name in self.kinds], rng)]
        language = self.languages[_choose([language.share for language in self.languages], rng)]
        pixels, labels = render_picture(KINDS[kind], language, self.display_faces, rng)

        jpeg = io.BytesIO()
        Image.fromarray(pixels).save(jpeg, "JPEG", quality=int(rng.integers(*JPEG_QUALITIES)))
        rows = [",".join([*(f"{value:.1f}" for value in outline.flat), text]) for outline, text in labels]
        # The labels go first, so that a stop leaves no image without them.
        atomic_write(self.folder / f"gt_{kind}_{number}.txt", "".join(f"{row}\n" for row in rows).encode())
        atomic_write(self.folder / f"{kind}_{number}.jpg", jpeg.getvalue())
        return len(labels)


def usable_languages(faces: Sequence[Face], word_file: Path | None) -> dict[str, Language]:
    """Return the built-in languages that some face can draw, or else the one of the user's own words."""
    if word_file:
        wanted = {word_file.name: _language_of(word_file)}
    else:
        wanted = {code: language._replace(words=common_words(code)) for code, language in LANGUAGES.items()}
    equipped = {name: with_faces(language, faces) for name, language in wanted.items()}
    usable = {name: language for name, language in equipped.items() if language.faces}
    if not usable:
        raise InputError(f"none of the {len(faces)} fonts can draw {word_file or 'any of the built-in languages'}")
    if not features.check("raqm") and any(language.is_shaped for language in usable.values()):
        raise InputError("Pillow needs FriBiDi to join Arabic and Indic letters: install it (apt install libfribidi0)")
    return usable


def _language_of(word_file: Path) -> Language:
    problems: list[Problem] = []
    lines = TextFile(word_file.parent, PurePosixPath(word_file.name), word_file.read_bytes()).lines(problems)
    raise_errors(problems)
    words = [word for line in lines for word in line.text.split()]
    if not words:
        raise InputError(f"{word_file}: has no words")
    scripts = Counter(script_of(letter) for word in words for letter in word if letter.isalpha())
    language = Language(scripts.most_common(1)[0][0] if scripts else "LATIN", share=1)
    if not language.has_spaces:  # so a whole paragraph has come as one word, which would fit in no line
        words = [piece for word in words for piece in regex.findall(UNSPACED_WORD, word)]
    return language._replace(words=[word for word, _ in Counter(words).most_common()])


def _choose(shares: Sequence[float], rng: np.random.Generator) -> int:
    return int(rng.choice(len(shares), p=np.divide(shares, sum(shares))))
