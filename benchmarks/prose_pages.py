"""Rendered pages of prose, whose words and reading order are known."""

from __future__ import annotations

import math

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from east.geometry.quads import rectangle, rotation_matrix
from synth.signs import FONTS

MARGIN = 60
FACES = ("DejaVuSans.ttf", "DejaVuSerif.ttf", "STIXGeneral.ttf")
LINE_SPACING, GUTTER = 1.35, 1.5  # in font sizes
PARAGRAPH_END_ODDS = 0.15  # for each line
VOCABULARY = (
    "the of and to in is for on with that by this from at as are was an be or it not have which one all their there "
    "river market silver window orange public ticket garden coffee station morning journey quality bridge people "
    "London Monday Europe January because through between general history picture 2019 450 every small light paper"
)


def render_page(
    rng: np.random.Generator, columns: int, font_size: int, degrees: float = 0, size: tuple[int, int] = (1400, 1000)
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Return a page's RGB bytes, and its words' quads and texts in reading order. It is turned clockwise."""
    font = ImageFont.truetype(str(FONTS / rng.choice(FACES)), font_size)
    page = Image.new("RGB", size, "white")
    pen = ImageDraw.Draw(page)
    pitch = (page.width - 2 * MARGIN + GUTTER * font_size) / columns
    quads, texts = [], []
    for column in range(columns):
        left = MARGIN + column * pitch
        for y in np.arange(MARGIN, page.height - MARGIN, LINE_SPACING * font_size).tolist():
            length = pitch - GUTTER * font_size
            if rng.random() < PARAGRAPH_END_ODDS:
                length *= rng.uniform(0.3, 0.8)
            x, text = left, str(rng.choice(VOCABULARY.split()))
            while x + pen.textlength(text, font) <= left + length:
                pen.text((x, y), text, "black", font)
                quads.append(rectangle(*pen.textbbox((x, y), text, font)))
                texts.append(text)
                x += pen.textlength(f"{text} ", font)
                text = str(rng.choice(VOCABULARY.split()))

    rotation = rotation_matrix(math.radians(degrees))
    corners = rectangle(0, 0, *size) @ rotation
    shift, extent = -corners.min(axis=0), np.ceil(np.ptp(corners, axis=0)).astype(int).tolist()
    pixels = cv2.warpAffine(np.asarray(page), np.column_stack([rotation.T, shift]), extent, borderValue=(255, 255, 255))
    return pixels, np.array(quads) @ rotation + shift, texts
