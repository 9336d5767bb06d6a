"""Signs and displays, and patterns that only look like text. Each function fills one area."""

from __future__ import annotations

import math

import numpy as np

from synth import languages
from synth.canvas import Style
from synth.languages import pick
from synth.writer import MIN_FONT_SIZE, Area, Writer, fitting, line_width

MAX_FONT_SIZE = 260  # whose capitals are about 200 pixels high
TRIAL_SIZE = 40


def _sign_style(writer: Writer) -> Style:
    tracking = 0 if writer.language.is_shaped else pick([0, 0, 0.05, 0.12, 0.25], writer.rng)
    return writer.style()._replace(size=TRIAL_SIZE, tracking=tracking)


def _sized_to(words: list[str], style: Style, width: float, largest: float) -> Style:
    """Return the style at the size at which the words are a little under `width` long, if that is not too large."""
    size = 0.92 * style.size * width / max(line_width(words, style), 1)
    return style._replace(size=max(min(size, largest, MAX_FONT_SIZE), MIN_FONT_SIZE))


def headlines(writer: Writer, area: Area) -> None:
    top = area.top
    while area.bottom - top > 2 * MIN_FONT_SIZE and writer.chance(0.9):
        words = [writer.figure()] if writer.chance(0.25) else writer.phrase()
        style = _sized_to(
            words, _sign_style(writer), writer.rng.uniform(0.5, 1) * area.width, (area.bottom - top) / 1.5
        )
        writer.line(words, area.left, area.right, top + 1.05 * style.size, style, 0.5)
        top += 1.5 * style.size


def arched(writer: Writer, area: Area) -> None:
    """Write a logo: words round the top of a circle, others round its bottom, and perhaps one in the middle."""
    rng, radius = writer.rng, 0.4 * min(area.width, area.height)
    turn = rng.normal(0, 0.25)
    for side in (1, -1)[: rng.integers(1, 3)]:
        words, length = writer.phrase(2), rng.uniform(1.2, 2.7) * radius
        style = _sized_to(words, _sign_style(writer), length, 0.38 * radius)
        middle = area.centre - 1j * side * radius * np.exp(1j * turn)
        writer.canvas.write_on_curve(
            _visual_order(writer, fitting(words, style, length)), middle, turn, side / radius, style
        )
    if writer.chance(0.6):
        words = writer.phrase(1)
        style = _sized_to(words, _sign_style(writer), 1.1 * radius, 0.5 * radius)
        writer.canvas.write_on_curve(fitting(words, style, 1.1 * radius), area.centre, turn, 0, style)


def slanted(writer: Writer, area: Area) -> None:
    """Write one line at any angle, straight or gently curved."""
    words, length = writer.phrase(), 0.8 * min(area.width, area.height)
    style = _sized_to(words, _sign_style(writer), length, length / 4)
    angle = pick([math.pi / 2, -math.pi / 2, writer.rng.uniform(-1.4, 1.4)], writer.rng)
    curvature = pick([0, writer.rng.uniform(-1.5, 1.5)], writer.rng) / length
    writer.canvas.write_on_curve(
        _visual_order(writer, fitting(words, style, length)), area.centre, angle, curvature, style
    )


def scattered(writer: Writer, area: Area) -> None:
    """Write single words and figures far apart, as on a map, a drawing or a slide."""
    rng, pitch = writer.rng, writer.size * writer.rng.uniform(5, 9)
    is_turned = writer.chance(0.4)
    for y in np.arange(area.top + pitch / 2, area.bottom - pitch / 2, pitch):
        for x in np.arange(area.left + pitch / 2, area.right - pitch / 2, pitch):
            style = writer.style(rng.uniform(0.8, 1.4))
            words = fitting([writer.figure()] if writer.chance(0.6) else writer.phrase(1), style, 0.8 * pitch)
            middle = complex(*rng.uniform(-0.1, 0.1, 2)) * pitch + complex(x, y)
            if writer.chance(0.2):
                _icon(writer, middle, style.size * rng.uniform(0.4, 1))
            elif writer.chance(0.8):
                writer.canvas.write_on_curve(words, middle, rng.uniform(-math.pi, math.pi) * is_turned, 0, style)


def _icon(writer: Writer, centre: complex, radius: float) -> None:
    """Draw a star, an arrow or some other blot, which gets no label."""
    rng, count = writer.rng, 2 * int(writer.rng.integers(2, 7))
    radii = radius * np.tile([1, rng.uniform(0.3, 1)], count // 2) * rng.uniform(pick([0.5, 1], rng), 1, count)
    points = centre + radii * np.exp(2j * math.pi * (np.arange(count) / count + rng.random()))
    colour = tuple(writer.ink())
    fill = colour if writer.chance(0.6) else None
    writer.canvas.pen.polygon(list(zip(points.real, points.imag)), fill, colour)


def stacked(writer: Writer, area: Area) -> None:
    """Write columns of upright letters, as on a hotel's sign or in vertical Chinese."""
    if writer.language.is_shaped:
        return slanted(writer, area)
    size = max(min(area.height / writer.rng.uniform(5, 12), area.width / 1.5), MIN_FONT_SIZE)
    style = writer.style()._replace(size=size)
    spacing = writer.rng.uniform(0.9, 1.25)
    for x in np.arange(area.right - 0.75 * size, area.left + 0.7 * size, -writer.rng.uniform(1.5, 2.5) * size)[:6]:
        word = max((writer.word().upper() for _ in range(3)), key=len)[: int(area.height / size / max(spacing, 1))]
        if style.can_draw(word):
            writer.canvas.write_stacked(word, x, area.top, style, spacing)


def display(writer: Writer, area: Area) -> None:
    """Draw a clock's or a meter's seven-segment digits, or a bus's dot-matrix sign."""
    rng = writer.rng
    writer.fill(area, writer.colour(rng.uniform(0, 40) if writer.chance(0.7) else rng.uniform(150, 200), 10))
    if writer.display_faces and writer.chance(0.5):
        hours, minutes = rng.integers(24), rng.integers(60)
        words = [
            pick(
                [
                    f"{hours}:{minutes:02}",
                    f"{hours}.{minutes}",
                    languages.lone_character(rng),
                    str(rng.integers(10**5)),
                ],
                rng,
            )
        ]
        style = Style(pick(writer.display_faces, rng), TRIAL_SIZE, writer.ink())
    else:
        words = [writer.figure()] if writer.chance(0.3) else writer.phrase(2)
        style = writer.style()._replace(size=TRIAL_SIZE)
    style = _sized_to(words, style, 0.9 * area.width, area.height / 1.7)
    has_simple_letters = writer.language.script in ("LATIN", "CYRILLIC") and not style.face.is_seven_segment
    style = style._replace(is_dotted=has_simple_letters and style.size > 24)
    writer.line(words, area.left, area.right, area.centre.imag + 0.4 * style.size, style, 0.5)


def pattern(writer: Writer, area: Area) -> None:
    """Draw rows of rings, windows, bars or other marks, which get no label."""
    rng, pen, colour = writer.rng, writer.canvas.pen, tuple(writer.ink())
    height = min(writer.log_uniform(8, 90), area.height / 1.2)
    kind = pick(["rings", "windows", "barcode", "fence", "polygons", "zigzag"], rng)
    is_bars = kind in ("barcode", "fence")
    width = height * (rng.uniform(0.03, 0.14) if is_bars else pick([1, rng.uniform(0.6, 1.3)], rng))
    thickness, pitch = max(1, round(height * rng.uniform(0.04, 0.16))), width * rng.uniform(1.15, 1.8) + 1
    if kind == "fence":
        pitch *= rng.uniform(1, 3)
    fill, sides = colour if writer.chance(0.4) else None, int(rng.integers(3, 7))
    for y in np.arange(area.top, area.bottom - height, height * rng.uniform(1.25, 3)):
        xs = np.arange(area.left, area.left + rng.uniform(0.5, 1) * area.width - width, pitch)
        for x in xs:
            if kind == "rings":
                pen.ellipse([x, y, x + width, y + height], fill, colour, thickness)
            elif kind == "windows":
                pen.rectangle([x, y, x + width, y + height], fill, colour, thickness)
            elif kind == "polygons":
                pen.regular_polygon((x + width / 2, y + height / 2, min(width, height) / 2), sides, 0, fill, colour)
            elif kind == "zigzag":
                pen.line([x, y + height, x + pitch / 2, y, x + pitch, y + height], colour, thickness)
            else:
                pen.rectangle([x, y, x + width * (rng.random() if kind == "barcode" else 0.6), y + height], colour)
        if kind == "fence" and len(xs) and writer.chance(0.5):
            pen.line([xs[0], y + height / 4, xs[-1], y + height / 4], colour, thickness)


def _visual_order(writer: Writer, words: list[str]) -> list[str]:
    return words[::-1] if writer.language.is_right_to_left else words
