"""Lines and reading order, on boxes that are laid out by rule and then jittered, shuffled and tilted."""

import numpy as np
import pytest
import shapely
from helpers import rectangle, vertex_error

from east import Detections
from east.geometry.quads import rotation_matrix, signed_area
from east.layout.crop_outlines import crop_outlines
from east.layout.reading_order import find_layout
from east.layout.shapes import Shapes

HEIGHT = 20


def line(x, y, length, rng, height=HEIGHT, degrees=0):
    """Words that fill `length` from (x, y), the middle of the first one's left edge."""
    words, start = [], 0
    while start < length:
        width = rng.uniform(1.2, 5) * height
        if length - start - width < 2 * height:
            width = length - start
        words.append(rectangle(start + width / 2, 0, width, height * rng.uniform(0.85, 1)))
        start += width + rng.uniform(0.2, 0.45) * height
    return np.array(words) @ rotation_matrix(np.radians(degrees)) + (x, y)


def paragraph(x, y, width, rows, rng):
    return [line(x, y + 26 * row, width * (0.5 if row == rows - 1 else 1), rng) for row in range(rows)]


def article(columns, rng):
    """A title, columns with a gutter of one text height and paragraphs that end level, and a footnote."""
    pitch = 1220 / columns
    lines = [line(200, 0, 800, rng, 40)]
    for column in range(columns):
        for top in (80, 320):
            lines += paragraph(column * pitch, top, pitch - HEIGHT, 8, rng)
    return [*lines, line(0, 600, 1200, rng)]


def picture_beside_a_column(rng):
    return [*paragraph(0, 313, 500, 8, rng), *paragraph(540, 0, 500, 20, rng)]


def receipt(rng):
    lines = [line(150, 0, 300, rng, 30)]
    for row in range(12):
        lines += [line(0, 60 + 30 * row, rng.uniform(100, 400), rng), line(540, 60 + 30 * row, 60, rng)]
    return [*lines, line(50, 450, 500, rng)]


def table(rng):
    cells = [(x, y) for y in range(0, 400, 28) for x in range(0, 900, 150) if x == 0 or rng.random() < 0.9]
    return [*(line(x, y, rng.uniform(40, 100), rng) for x, y in cells), *paragraph(0, 460, 850, 3, rng)]


def rows_of(cells, count, rng, top=0, pitch=30):
    """`cells` has each column's x, its least and greatest length, and its height."""
    return [
        line(x, top + pitch * row, rng.uniform(least, most), rng, height)
        for row in range(count)
        for x, least, most, height in cells
    ]


def receipt_with_a_header_in_two_parts(rng):
    header = rows_of([(0, 170, 190, 20), (300, 170, 190, 20)], 2, rng)
    return header + rows_of([(0, 60, 120, 20), (430, 50, 50, 20)], 3, rng, top=90)


def form(rng):
    return rows_of([(0, 160, 190, 20), (300, 120, 260, 20)], 4, rng)


def table_with_long_cells(rng):
    return rows_of([(0, 30, 30, 20), (100, 180, 220, 20), (400, 290, 340, 20), (800, 290, 340, 20)], 10, rng)


def menu_with_small_prices(rng):
    return rows_of([(0, 150, 250, 36), (400, 50, 60, 21)], 4, rng, pitch=60)


def table_of_lone_digits(rng):
    return rows_of([(0, 9, 9, 20), (80, 80, 120, 20), (300, 60, 60, 20)], 6, rng, pitch=26)


def running_head_and_foot(rng):
    columns = [*paragraph(0, 70, 500, 12, rng), *paragraph(540, 70, 500, 12, rng)]
    return [line(0, 0, 200, rng), line(960, 0, 80, rng), *columns, line(0, 440, 200, rng)]


def two_signs(rng):
    left = [line(0, 50 * row, 220, rng, 40) for row in range(3)]
    return [*left, *(line(500, 15 + 28 * row, 130, rng) for row in range(4))]


PAGES = {
    **{f"{count} columns": lambda rng, count=count: article(count, rng) for count in (1, 2, 3)},
    **{make.__name__: make for make in (picture_beside_a_column, running_head_and_foot, two_signs, form)},
    **{make.__name__: make for make in (receipt, receipt_with_a_header_in_two_parts, menu_with_small_prices)},
    **{make.__name__: make for make in (table, table_with_long_cells, table_of_lone_digits)},
}


@pytest.mark.parametrize("kind", PAGES)
@pytest.mark.parametrize("seed, degrees", list(enumerate([0, 0, 3, -12, 30, -30])))
def test_lines_and_their_order(kind, seed, degrees):
    rng = np.random.default_rng(seed)
    lines = PAGES[kind](rng)
    quads = np.concatenate(lines) @ rotation_matrix(np.radians(degrees))
    shuffle = rng.permutation(len(quads))
    found = find_layout((quads + rng.normal(0, 0.3, quads.shape))[shuffle]).lines
    expected = np.split(np.arange(len(quads)), np.cumsum([len(words) for words in lines])[:-1])
    assert [shuffle[words].tolist() for words in found] == [words.tolist() for words in expected]


@pytest.mark.parametrize("degrees", [-60, -25, 0, 40, 90])
def test_a_line_has_its_own_direction_and_holds_its_words(degrees):
    words = np.array([rectangle(x, 0, 90, 20) for x in (45, 145, 245)]) @ rotation_matrix(np.radians(degrees))
    level = rectangle(0, 900, 400, 30)
    lines = Detections(np.array([*words, level]), np.array([0.5, 0.6, 1, 1])).lines()
    expected = rectangle(145, 0, 290, 20) @ rotation_matrix(np.radians(degrees))
    assert len(lines) == 2 and np.abs(lines[0].quad - expected).max() < 0.01
    assert lines[0].confidence == pytest.approx(0.7) and vertex_error(lines[1].quad, level) < 0.01


@pytest.mark.parametrize("count", [4, 6, 12])
def test_words_on_an_arch_are_read_along_it(count):
    steps = np.radians(30) * (np.arange(count) - (count - 1) // 2 - 0.2)  # twelve make a full ring
    directions = np.exp(1j * steps)
    centres = -200j * directions
    arch = Shapes(centres, directions, np.full(count, 90), np.full(count, HEIGHT)).quads()
    layout = find_layout(np.array([*arch, rectangle(0, 400, 900, HEIGHT)]), np.append(directions, 1))
    *order, last = np.concatenate(layout.lines)
    assert last == count and (np.diff(order) % count == 1).all() and (count == 12 or order[0] == 0)


def test_a_missing_word_is_bridged_only_within_a_paragraph():
    broken = [rectangle(100, 26, 200, 20), rectangle(350, 26, 200, 20)]
    neighbours = [rectangle(225, 0, 450, 20), rectangle(225, 52, 450, 20)]
    assert find_layout(np.array(broken)).lines == [[0], [1]]
    assert find_layout(np.array(broken + neighbours)).lines == [[2], [0, 1], [3]]


@pytest.mark.parametrize("seed", range(30))
def test_any_boxes_come_back_once_each(seed):
    rng = np.random.default_rng(seed)
    boxes = rng.uniform([0, 0, 0, 0, -90], [400, 400, 120, 40, 90], (seed * 3, 5))
    boxes[::7, 2:4] = 0
    quads = np.reshape([rectangle(*box) for box in [*boxes, *boxes[:2]]], (-1, 4, 2))
    layout = find_layout(quads)
    assert sorted(word for words in layout.lines for word in words) == list(range(len(quads)))
    for words, quad in zip(layout.lines, layout.quads):
        assert shapely.MultiPoint(quad).convex_hull.buffer(0.01).covers(shapely.MultiPoint(quads[words].reshape(-1, 2)))
    assert (signed_area(crop_outlines(quads)) > -1e-6).all()


def test_a_crop_has_its_text_along_it():
    down, word, digit = rectangle(300, 300, 20, 100), rectangle(50, 50, 80, 20), rectangle(100, 50, 8, 20)
    crops = Detections(np.array([down, word, digit]), np.ones(3)).crops(np.zeros((400, 400), np.uint8))
    assert [crop.shape[1] > crop.shape[0] for crop in crops] == [True, True, False]


def test_a_lines_crop_is_lengthened_as_far_as_its_neighbour():
    left, right = crop_outlines(np.array([rectangle(150, 50, 300, 20), rectangle(470, 50, 300, 20)]))
    assert [left[0, 0], left[1, 0], right[0, 0], right[1, 0]] == pytest.approx([-70, 314, 320, 690])
