"""What rendered pages say: real words in nine scripts, numbers, prices, dates and lone characters."""

from __future__ import annotations

import string
import unicodedata
from typing import NamedTuple, Sequence, TypeVar

import numpy as np

from synth.faces import Face

VOCABULARY_SIZE = 8000
MIN_COVERED_SHARE = 0.97  # of a language's words, for a face to be used for it

Item = TypeVar("Item")


class Language(NamedTuple):
    script: str  # how the Unicode names of its letters begin
    share: float
    words: Sequence[str] = ()  # commonest first
    faces: Sequence[Face] = ()
    lists_stems: bool = False  # whether `words` are stems and endings, which are written together

    @property
    def is_right_to_left(self) -> bool:
        return self.script in ("ARABIC", "HEBREW")

    @property
    def has_spaces(self) -> bool:
        return self.script not in ("CJK", "HIRAGANA", "KATAKANA", "THAI")

    @property
    def is_shaped(self) -> bool:
        """Whether its letters join or combine, so that they cannot be drawn one by one."""
        return self.script not in ("LATIN", "CYRILLIC", "GREEK", "CJK", "HIRAGANA", "KATAKANA", "HANGUL")


LANGUAGES = {
    "en": Language("LATIN", 0.48),
    "de": Language("LATIN", 0.04),
    "fr": Language("LATIN", 0.04),
    "es": Language("LATIN", 0.03),
    "ru": Language("CYRILLIC", 0.04),
    "ar": Language("ARABIC", 0.07),
    "bn": Language("BENGALI", 0.04),
    "hi": Language("DEVANAGARI", 0.04),
    "th": Language("THAI", 0.04),
    "zh": Language("CJK", 0.08),
    "ja": Language("HIRAGANA", 0.05),
    "ko": Language("HANGUL", 0.05, lists_stems=True),
}


def pick(items: Sequence[Item], rng: np.random.Generator) -> Item:
    return items[int(rng.integers(len(items)))]


def common_words(code: str) -> list[str]:
    if code == "th":  # which wordfreq does not have
        return _thai_syllables()
    from wordfreq import top_n_list

    scripts = {LANGUAGES[code].script, *(("CJK", "KATAKANA") if code == "ja" else ())}
    return [word for word in top_n_list(code, VOCABULARY_SIZE) if {script_of(letter) for letter in word} <= scripts]


def script_of(letter: str) -> str:
    return unicodedata.name(letter, "UNKNOWN").split()[0]


def with_faces(language: Language, faces: Sequence[Face]) -> Language:
    """Give a language the faces that can draw nearly all of its words."""
    sample = [set(word) for word in language.words[:: 1 + len(language.words) // 300]]
    able = [face for face in faces if np.mean([word <= face.characters for word in sample]) >= MIN_COVERED_SHARE]
    return language._replace(faces=[face for face in able if not face.is_seven_segment])


def random_word(language: Language, rng: np.random.Generator) -> str:
    """Return what one label holds: a word, or a run of them in a script that has no spaces."""
    count = 1 if language.has_spaces else rng.integers(1, 6)
    if language.lists_stems:
        count = rng.integers(1, 4)
    # Ranks that are even on a log scale follow Zipf's law. The offset keeps `the` and `of` from filling the page.
    ranks = 4 * (1 + len(language.words) / 4) ** rng.random(count) - 4
    return "".join(language.words[int(rank)] for rank in ranks)


def lone_character(rng: np.random.Generator) -> str:
    return pick(string.digits * 8 + string.ascii_uppercase + "abcdknxy&&#$%+=--*", rng)


def list_mark(rng: np.random.Generator) -> str:
    """Return what numbers an item in a list, or initials."""
    marks = [pick("123456789abcABCDEJMRS", rng) for _ in range(2)]
    return pick(["{}.", "{}.", "{}.", "{})", "({})", "{}.{}."], rng).format(*marks)


def number(rng: np.random.Generator) -> str:
    value = 10 ** rng.uniform(0, 6)
    return pick(
        [f"{value:.0f}", f"{value:,.0f}", f"{value / 1000:.2f}", f"-{value % 100:.1f}", f"{value % 100:.0f}%"], rng
    )


def price(rng: np.random.Generator) -> str:
    amount = f"{10 ** rng.uniform(-0.5, 3.3):.2f}"
    return pick([amount, amount, amount.replace(".", ","), f"${amount}", f"£{amount}", f"{amount}€", f"-{amount}"], rng)


def date_or_time(rng: np.random.Generator) -> str:
    year, month, day, hour, minute = rng.integers([1960, 1, 1, 0, 0], [2040, 13, 29, 24, 60])
    dates = [f"{day:02}/{month:02}/{year}", f"{year}-{month:02}-{day:02}", f"{day}.{month}.{year % 100:02}"]
    dates.append(f"{month}/{day}/{year % 100:02}")
    return pick([*dates, f"{hour:02}:{minute:02}"], rng)


def reference(rng: np.random.Generator) -> str:
    letters = "".join(pick(string.ascii_uppercase, rng) for _ in range(rng.integers(1, 4)))
    return f"{letters}{pick(['', '-', '/'], rng)}{rng.integers(10 ** rng.integers(2, 8))}"


def small_number(rng: np.random.Generator) -> str:
    return str(rng.integers(100))


FIGURES = (lone_character, lone_character, small_number, number, number, price, date_or_time, reference, list_mark)


def _thai_syllables() -> list[str]:
    """Return well-formed syllables, with vowels before, above, below and after their consonants."""
    consonants, finals = "กขคงจชซดตถทนบปผพฟมยรลวสหอ", "กงดนบมยว"
    patterns = (
        "{0}า",
        "{0}ี",
        "{0}ู่",
        "{0}ำ",
        "ไ{0}้",
        "{0}ั{1}",
        "{0}ิ{1}",
        "{0}ุ{1}",
        "เ{0}{1}",
        "แ{0}{1}",
        "โ{0}{1}",
        "{0}้า{1}",
    )
    syllables = sorted({pattern.format(first, last) for pattern in patterns for first in consonants for last in finals})
    return [syllables[index] for index in np.random.default_rng(0).permutation(len(syllables))]
