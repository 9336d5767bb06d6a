"""The parts of a page or a screen. Each function fills one area."""

from __future__ import annotations

import math

import numpy as np

from synth import languages
from synth.canvas import Style
from synth.languages import pick
from synth.writer import Area, Writer, fitting, line_width

LINE_ROOM = (1.1, 0.45)  # font sizes that a line needs above and below its baseline


def baselines(area: Area, size: float, spacing: float) -> list[float]:
    return np.arange(area.top + LINE_ROOM[0] * size, area.bottom - LINE_ROOM[1] * size, spacing * size).tolist()


def _rule_width(writer: Writer) -> int:
    return max(1, round(writer.size * writer.log_uniform(0.03, 0.16)))


def paragraphs(writer: Writer, area: Area) -> None:
    rng, style = writer.rng, writer.style()
    align = 1 if writer.language.is_right_to_left else pick([0, 0, 0, 0.5], rng)
    heading = writer.style(rng.uniform(1.2, 2.6))
    if writer.chance(0.6) and area.height > 4 * heading.size:
        writer.line(writer.phrase(5), area.left, area.right, area.top + heading.size, heading, align)
        area = area._replace(top=area.top + 1.6 * heading.size)
    spacing = rng.uniform(1.05, 1.7) + 0.4 * writer.language.is_shaped
    is_upper_case = pick([False, False, False, False, True], rng)
    has_bullets = not align and writer.chance(0.15)
    for baseline in baselines(area, style.size, spacing):
        left = area.left
        if has_bullets:
            dot = Area(left, baseline - 0.5 * style.size, left + 0.3 * style.size, baseline - 0.2 * style.size)
            writer.canvas.pen.ellipse(dot, tuple(style.colour))
            left += style.size
        count = math.ceil(area.width / style.size * (rng.uniform(0, 0.25) if writer.chance(0.15) else 0.6))
        words = [writer.prose_word() for _ in range(count)]
        if is_upper_case:
            words = [word.upper() for word in words]
        width = writer.line(words, left, area.right, baseline, style, align)
        if not align and writer.chance(0.07):
            y = baseline + 0.14 * style.size
            writer.canvas.pen.line([left, y, left + width, y], tuple(style.colour), _rule_width(writer))


def table(writer: Writer, area: Area) -> None:
    rng, style, pen = writer.rng, writer.style(), writer.canvas.pen
    heading = writer.style()
    count = int(np.clip(area.width / style.size / rng.uniform(3, 10), 1, 12))
    shares = rng.uniform(0.5, 1.5, count)
    edges = area.left + area.width * np.append(0, np.cumsum(shares)) / shares.sum()
    columns = [(writer.column_of_cells(), pick([0, 0.5, 1], rng)) for _ in range(count)]
    spacing, padding = rng.uniform(1.25, 2.8), rng.uniform(0.15, 0.7) * style.size
    has_rules, has_uprights, rule_colour = writer.chance(0.6), writer.chance(0.45), tuple(writer.ink())
    rule_width = _rule_width(writer)
    for row, baseline in enumerate(baselines(area.inset(0.5 * style.size), style.size, spacing)):
        top, bottom = baseline - (0.35 + spacing / 2) * style.size, baseline + (spacing / 2 - 0.35) * style.size
        if has_rules or row == 0:
            pen.line([area.left, bottom, area.right, bottom], rule_colour, rule_width)
        for left, right, (cell, align) in zip(edges, edges[1:], columns):
            if has_uprights:
                pen.line([right, top, right, bottom], rule_colour, rule_width)
            if row == 0:
                writer.line(writer.phrase(2), left + padding, right - padding, baseline, heading, align)
            elif writer.chance(0.93):
                writer.line(cell(), left + padding, right - padding, baseline, style, align)


def form(writer: Writer, area: Area) -> None:
    rng, printed, pen = writer.rng, writer.style(), writer.canvas.pen
    typed, size, colour = writer.style(rng.uniform(0.9, 1.15)), printed.size, tuple(printed.colour)
    rule_width = _rule_width(writer)
    for baseline in baselines(area, size, rng.uniform(1.7, 3.2)):
        edges = np.linspace(area.left, area.right, 2 + rng.integers(1 + int(area.width / size / 22)))
        for left, right in zip(edges, edges[1:] - size):
            if writer.chance(0.2):  # a box to tick, which is no text
                pen.rectangle([left, baseline - 0.8 * size, left + 0.8 * size, baseline], None, colour, rule_width)
                writer.line(writer.phrase(), left + 1.4 * size, right, baseline, printed)
                continue
            *name, last = writer.phrase()
            start = left + writer.line([*name, f"{last}:"], left, right, baseline, printed) + 0.6 * size
            if start + 2 * size > right:
                continue
            _field(writer, Area(start, baseline - 1.2 * size, right, baseline + 0.5 * size), printed, typed, rule_width)


def _field(writer: Writer, box: Area, printed: Style, typed: Style, rule_width: int) -> None:
    """Draw where an answer goes, and perhaps the answer, which may sit badly on its line."""
    pen, size, colour = writer.canvas.pen, printed.size, tuple(printed.colour)
    baseline = box.bottom - size * writer.rng.uniform(0.3, 0.65)
    line_y = box.bottom - 0.35 * size
    kind = pick(["line", "line", "line", "dots", "box", "box", "comb", "bare"], writer.rng)
    if kind == "comb":  # a square for each character
        for x in np.arange(box.left, box.right - box.height, box.height)[:10]:
            pen.rectangle([x, box.top, x + box.height, box.bottom], None, colour, rule_width)
            if writer.chance(0.7):
                writer.line([languages.lone_character(writer.rng)], x, x + box.height, line_y - size / 6, typed, 0.5)
        return
    if kind == "box":
        pen.rectangle(box, None, colour, rule_width)
    elif kind == "line":
        pen.line([box.left, line_y, box.right, line_y], colour, rule_width)
    elif kind == "dots":
        for x in np.arange(box.left, box.right, 0.35 * size):
            pen.ellipse([x, line_y - 0.12 * size, x + 0.12 * size, line_y], colour)
    if writer.chance(0.8):
        writer.line(writer.column_of_cells()(), box.left + 0.4 * size, box.right, baseline, typed)


def chart(writer: Writer, area: Area) -> None:
    rng, style, pen = writer.rng, writer.style(0.9), writer.canvas.pen
    size, colour = style.size, tuple(style.colour)
    plot = Area(area.left + 6 * size, area.top + 2.4 * size, area.right - size, area.bottom - 2.2 * size)
    if min(plot.width, plot.height) < 5 * size:
        return
    writer.line(writer.phrase(4), plot.left, plot.right, area.top + 1.2 * size, style, 0.5)
    axis_name = fitting(writer.phrase(2), style, plot.height)
    writer.canvas.write_on_curve(axis_name, complex(area.left + size, plot.centre.imag), -math.pi / 2, 0, style)

    step, first, has_grid = pick([0.1, 0.5, 1, 1, 1, 2, 5, 10, 50], rng), pick([0, 0, -2], rng), writer.chance(0.4)
    for number, y in enumerate(np.arange(plot.bottom, plot.top, -rng.uniform(1.8, 4) * size), first):
        pen.line([plot.left - 0.3 * size, y, plot.right if has_grid else plot.left, y], colour)
        writer.line([f"{number * step:g}"], area.left + 2 * size, plot.left - 0.6 * size, y + 0.35 * size, style, 1)
    pitch = rng.uniform(2.8, 4.5) * size
    xs = np.arange(plot.left + pitch / 2, plot.right - pitch / 3, pitch)
    ys = rng.uniform(plot.top, plot.bottom, len(xs))
    has_bars, marks = writer.chance(0.5), tuple(writer.colour(rng.uniform(70, 180), 70))
    for number, (x, y) in enumerate(zip(xs, ys), pick([0, 1, 1, 2015], rng)):
        writer.line([str(number)], x - pitch / 2, x + pitch / 2, plot.bottom + 1.4 * size, style, 0.5)
        if has_bars:
            pen.rectangle([x - pitch / 3, y, x + pitch / 3, plot.bottom], marks)
        else:
            pen.ellipse([x - size / 3, y - size / 3, x + size / 3, y + size / 3], marks)
    if not has_bars:
        pen.line(list(zip(xs, ys)), marks, 2)
    pen.line([plot.left, plot.top, plot.left, plot.bottom, plot.right, plot.bottom], colour)


def buttons(writer: Writer, area: Area) -> None:
    rng, style, panel = writer.rng, writer.style(), writer.paper
    size = style.size
    for baseline in baselines(area.inset(0.5 * size), size, rng.uniform(2.4, 3.6)):
        x = area.left
        while writer.chance(0.85):
            words = [writer.figure()] if writer.chance(0.25) else writer.phrase(2)
            button = Area(x, baseline - 1.35 * size, x + line_width(words, style) + 1.6 * size, baseline + 0.65 * size)
            if button.right > area.right:
                break
            writer.fill(button, panel if writer.chance(0.4) else writer.colour(rng.uniform(20, 240), 70), size / 3)
            writer.line(words, button.left, button.right, baseline, style._replace(colour=writer.ink()), 0.5)
            x = button.right + rng.uniform(0.3, 2) * size
    writer.paper = panel


def receipt(writer: Writer, area: Area) -> None:
    rng, style = writer.rng, writer.style()
    if style.size > 18 and not writer.language.is_shaped and writer.chance(0.35):
        style = style._replace(is_dotted=True)
    size, left, right = style.size, area.left, area.right
    for row, baseline in enumerate(baselines(area, size, rng.uniform(1.15, 1.6) + 0.3 * writer.language.is_shaped)):
        if row < 3 or writer.chance(0.12):
            writer.line([*writer.phrase(), writer.figure()], left, right, baseline, style, 0.5)
        elif writer.chance(0.15):
            for x in np.arange(left, right - size, 0.7 * size):
                writer.canvas.pen.line(
                    [x, baseline - size / 3, x + size / 2, baseline - size / 3], tuple(style.colour), 2
                )
        elif writer.chance(0.9):
            price_width = writer.line([languages.price(rng)], left, right, baseline, style, 1)
            writer.line([str(rng.integers(1, 5))], left, left + 2 * size, baseline, style)
            writer.line(writer.phrase(), left + 2 * size, right - price_width - size, baseline, style)
