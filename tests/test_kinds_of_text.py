"""The `fast` model, with its default settings, on the kinds of text that a model of street scenes alone misses."""

import numpy as np
import pytest
import shapely

from east import Detector
from synth.canvas import Canvas, Style
from synth.faces import find_faces
from synth.signs import FONTS

(BOLD,) = find_faces([FONTS / "DejaVuSans-Bold.ttf"])
STYLE = Style(BOLD, 40, (20, 20, 20))


@pytest.fixture(scope="module")
def detector():
    return Detector("fast")


@pytest.fixture
def canvas():
    return Canvas(640, 360, (245, 242, 235))


def assert_each_word_has_one_box(found, canvas):
    words = np.array([shapely.Polygon(label.outline) for label in canvas.labels])[:, None]
    boxes = np.array([shapely.Polygon(outline) for outline in found.outlines])
    ious = shapely.area(shapely.intersection(words, boxes)) / shapely.area(shapely.union(words, boxes))
    assert len(boxes) == len(words) and ious.max(axis=1).min() > 0.5


def test_words_on_an_arch_are_followed(detector, canvas):
    canvas.write_on_curve(["MARKET", "SQUARE"], 320 + 90j, 0, 1 / 200, STYLE._replace(least_space=0.6))
    found = detector(canvas.image)
    assert_each_word_has_one_box(found, canvas)
    assert len(found.curves) == 2


def test_lone_digits_and_prices_are_whole_words(detector, canvas):
    for row, (quantity, price) in enumerate([("3", "12.50"), ("7", "0.99"), ("2", "-4.25")]):
        canvas.write(quantity, 120, 90 + 100 * row, STYLE)
        canvas.write(price, 360, 90 + 100 * row, STYLE)
    assert_each_word_has_one_box(detector(canvas.image), canvas)


def test_other_scripts_are_found(detector, canvas):
    canvas.write("مستشفى", 80, 130, STYLE)
    canvas.write("Аптека", 340, 260, STYLE)
    assert_each_word_has_one_box(detector(canvas.image), canvas)


def test_rows_of_rings_are_no_words(detector, canvas):
    for x in range(60, 580, 44):
        for y in (80, 170, 260):
            canvas.pen.ellipse([x, y, x + 36, y + 36], outline=(20, 20, 20), width=5)
    assert not len(detector(canvas.image))
