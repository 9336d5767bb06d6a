"""Rendered signs to paste into training crops: crisp, large, close-set and Chinese text."""

from __future__ import annotations

import importlib.util
import math
from functools import lru_cache
from pathlib import Path
from typing import Callable, NamedTuple

import cv2
import matplotlib
import numpy as np
import shapely
from PIL import Image, ImageDraw, ImageFont

from east.errors import InputError
from east.geometry.quads import rectangle, rotation_matrix
from east.io.images import image_size

# Fonts from Python packages, so that every machine renders the same signs.
FONTS = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
FACES = (
    *(f"DejaVuSans{style}" for style in ("", "-Bold", "-Oblique", "-BoldOblique", "Mono", "Mono-Bold")),
    *(f"DejaVuSerif{style}" for style in ("", "-Bold", "-Italic", "-BoldItalic")),
    *(f"STIXGeneral{style}" for style in ("", "Bol", "Italic", "BolIta")),
    *("cmss10", "cmb10", "cmtt10"),
)
# The 2,900 commonest kanji. ICDAR 2015 labels only Latin words, and a model that sees no others passes them by.
IDEOGRAPHS = "".join(bytes([row, cell]).decode("euc_jp") for row in range(0xB0, 0xCF) for cell in range(0xA1, 0xFF))
IDEOGRAPH_SHARE, ANY_ANGLE_SHARE = 0.4, 0.25
CONSONANTS, VOWELS = "bccddfghhjkllmmnnppqrrrsssttttvwxyz", "aaeeeiioou"
FONT_SIZES = (14, 130)
MIN_RENDERED_SIZE = 28  # smaller text is drawn at this size and shrunk, as a lens would
PLACEMENT_TRIES = 6
BOARD_SHARE = 0.5
BUSY_BACKGROUND = 50  # the spread of levels above which no ink stands out everywhere


class Sign(NamedTuple):
    ink: np.ndarray  # (height, width) bytes: how much of each pixel the letters cover
    quads: np.ndarray  # (n, 4, 2), one for each word


def paste_sign(image: np.ndarray, taken: np.ndarray, angle: float, rng: np.random.Generator) -> np.ndarray:
    """Draw a random sign on `image`, clear of the `taken` quads. Return its words' quads, or none if it had no room."""
    size = math.exp(rng.uniform(*np.log(FONT_SIZES)))
    rendered_size = max(round(size), MIN_RENDERED_SIZE)
    room = image.shape[1] / size  # in letter heights
    write = random_script(rng)
    if rng.random() < ANY_ANGLE_SHARE:
        angle = rng.uniform(-math.pi / 2, math.pi / 2)
    line_count = 1 + rng.binomial(3, min(0.35, room / 40))  # smaller text has more lines
    lines = [write(room * rng.uniform(0.8, 1.8), rng) for _ in range(line_count)]
    sign = render(lines, rendered_size, rng)

    corners = rectangle(0, 0, *sign.ink.shape[::-1])
    stretch = size / rendered_size * np.array([math.exp(rng.normal(-0.12, 0.2)), 1])
    outline = (corners - corners.mean(axis=0)) * stretch
    outline *= 1 + rng.normal(0, 0.05, (4, 2))  # seen from the side
    outline = outline @ rotation_matrix(-angle)
    extent = image_size(image)
    margin = np.minimum(0.9 * np.abs(outline).max(axis=0), extent / 2)
    for centre in rng.uniform(margin, extent - margin, (PLACEMENT_TRIES, 2)):
        if not shapely.intersects(shapely.polygons(outline + centre), shapely.polygons(taken)).any():
            homography = cv2.getPerspectiveTransform(corners.astype(np.float32), (outline + centre).astype(np.float32))
            paint_at_random(image, sign, homography, size, rng)
            return cv2.perspectiveTransform(sign.quads, homography)
    return np.empty((0, 4, 2))


def render(lines: list[list[str]], size: int, rng: np.random.Generator) -> Sign:
    """Render lines of words in a random face, weight and spacing, with a margin for a board."""
    is_latin = lines[0][0].isascii()
    font = _font(FONTS / f"{FACES[rng.integers(len(FACES))]}.ttf" if is_latin else _ideograph_font(), size)
    stroke = int(size * rng.choice([0, 0, 0.02, 0.04]))
    letter_gaps = [-0.02, 0, 0, 0.04, 0.1, 0.25] if is_latin else [0, 0, 0.1, 0.3, 0.6]
    tracking = size * float(rng.choice(letter_gaps)) + 2 * stroke
    space = size * rng.uniform(0.28, 0.6) + 1.5 * max(tracking, 0)
    leading = size * rng.uniform(1.05, 1.6)
    margin = size * rng.uniform(0.25, 0.9)
    slack = size * rng.uniform(0.05, 0.12)  # between the ink and its label, as people leave it

    def width_of(word: str) -> float:
        return sum(font.getlength(letter) + tracking for letter in word) - tracking

    widths = [sum(width_of(word) + space for word in line) - space for line in lines]
    canvas = Image.new("L", (round(max(widths) + 2 * margin), round((len(lines) - 1) * leading + size + 2 * margin)))
    draw, quads = ImageDraw.Draw(canvas), []
    for row, (line, width) in enumerate(zip(lines, widths)):
        x, baseline = (canvas.width - width) / 2, round(margin + 0.8 * size + row * leading)
        for word in line:
            _, top, _, bottom = font.getbbox(word, anchor="ls", stroke_width=stroke)
            left, right = x - stroke, x + width_of(word) + stroke
            quads.append(rectangle(left - slack, baseline + top - slack, right + slack, baseline + bottom + slack))
            for letter in word:
                draw.text((round(x), baseline), letter, 255, font, anchor="ls", stroke_width=stroke)
                x += font.getlength(letter) + tracking
            x += space - tracking
    ink = np.asarray(canvas)
    if not is_latin:  # there is one face, so vary it: serif and brush styles have heavier uprights
        ink = cv2.dilate(ink, np.ones((1, 1 + int(size * rng.uniform(0, 0.06))), np.uint8))
    return Sign(ink, np.array(quads))


def paint_at_random(
    image: np.ndarray, sign: Sign, homography: np.ndarray, text_height: float, rng: np.random.Generator
) -> None:
    """Paint a sign on a board or straight on the image, with as much blur as text of this height can bear."""
    board_opacity = rng.uniform(0.75, 1) if rng.random() < BOARD_SHARE else 0
    blur = rng.uniform(0.2, min(1.6, text_height / 16))
    paint(image, sign, homography, blur, rng, board_opacity)


def paint(
    image: np.ndarray, sign: Sign, homography: np.ndarray, blur: float, rng: np.random.Generator, board_opacity: float
) -> None:
    """Blend a sign into `image` through a homography, in colours that stand out from what lies under it."""
    layers = np.dstack([np.full_like(sign.ink, 255), sign.ink])
    layers = cv2.GaussianBlur(cv2.warpPerspective(layers, homography, image.shape[1::-1]), (0, 0), blur)
    left, top, width, height = cv2.boundingRect(layers[..., 0].copy())
    window = np.s_[top : top + height, left : left + width]
    board, ink = np.split(layers[window].astype(np.float32) / 255, 2, axis=-1)
    pixels = image[window].astype(np.float32)
    if not pixels.size:
        return
    if pixels[board[..., 0] > 0].std() > BUSY_BACKGROUND:
        board_opacity = max(board_opacity, 0.7)
    pixels += board * board_opacity * (_colour(rng.uniform(10, 250), rng) - pixels)
    background = float((pixels * board).mean() / board.mean())
    lighter = rng.uniform(90, 165) > background
    contrast = rng.uniform(70, 200)
    pixels += ink * (_colour(background + contrast if lighter else background - contrast, rng) - pixels)
    image[window] = np.clip(pixels + board * rng.normal(0, rng.uniform(0, 4), board.shape), 0, 255)


def random_script(rng: np.random.Generator) -> Callable[[float, np.random.Generator], list[str]]:
    """Choose a function that writes random words, up to about so many letters in all."""
    return _random_ideographs if rng.random() < IDEOGRAPH_SHARE else _random_words


def _random_words(letters: float, rng: np.random.Generator) -> list[str]:
    """Write pronounceable nonsense and numbers, about `letters` long in all."""
    case = (str.upper, str.upper, str.title, str.title, str.lower)[rng.integers(5)]
    words: list[str] = []
    while not words or (sum(map(len, words)) + 3 < letters and rng.random() < 0.75):
        length = int(np.clip(rng.gamma(3, 2), 2, max(letters, 3)))
        alphabets = ("0123456789",) * 2 if rng.random() < 0.08 else (CONSONANTS, VOWELS)
        # Consonants and vowels take turns, with one letter in five out of turn.
        word = ""
        for place in range(length):
            is_out_of_turn = rng.random() < 0.2
            alphabet = alphabets[(place + 1) % 2] if is_out_of_turn else alphabets[place % 2]
            word += alphabet[rng.integers(len(alphabet))]
        words.append(case(word))
    return words


def _random_ideographs(letters: float, rng: np.random.Generator) -> list[str]:
    """Write one run of characters, each as wide as two letters."""
    count = np.clip(int(letters / 2), 2, 2 + rng.integers(11))
    return ["".join(IDEOGRAPHS[index] for index in rng.integers(len(IDEOGRAPHS), size=count))]


def _colour(brightness: float, rng: np.random.Generator) -> np.ndarray:
    tint = rng.normal(0, rng.choice([6, 50]), 3)
    return np.clip(brightness + tint - tint.mean(), 0, 255).astype(np.float32)


@lru_cache(maxsize=1)
def _ideograph_font() -> Path:
    package = importlib.util.find_spec("matplotlib_fontja")  # importing it would change matplotlib's own font
    if not package or not package.origin:
        raise InputError("rendered signs need matplotlib-fontja's font: pip install -r requirements.txt")
    return Path(package.origin).with_name("fonts") / "ipaexg.ttf"


@lru_cache(maxsize=256)
def _font(path: Path, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(str(path), size, layout_engine=ImageFont.Layout.BASIC)
