"""Views and their fusion, with a network that reads white rectangles of the sizes that a real one can."""

import cv2
import numpy as np
import pytest
import shapely
from helpers import rectangle, vertex_error
from PIL import Image, ImageDraw, ImageFont

from east import Detector, InputError
from east.detection.network import Network
from east.geometry.quads import clockwise, edge_lengths
from east.spec import ModelSpec
from icdar import draw_targets
from settings import Settings
from synth.signs import FONTS

SEES_SMALL_TEXT = Settings(min_text_size=4)


class ReadsRectangles(Network):
    spec = ModelSpec(scales="auto", decoder="position", score_threshold=0.6, min_confidence=0.7)

    def __init__(self):
        self.sizes = []

    def __call__(self, image):
        self.sizes.append(image.shape[:2])
        outlines, _ = cv2.findContours((image[..., 0] > 127).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        score, geometry = np.zeros((2, image.shape[0] // 4, image.shape[1] // 4, 5), np.float32)
        for outline in outlines:
            centre, sides, angle = cv2.minAreaRect(outline)
            quad = clockwise(cv2.boxPoints((centre, (sides[0] + 1, sides[1] + 1), angle)).astype(float) + 0.5)
            maps = draw_targets(image.shape[:2], quad[None], np.zeros(1, bool), SEES_SMALL_TEXT)
            height = edge_lengths(quad).min()
            score += maps.score * (0 if height > 130 else 0.99 if height > 15 else 0.4)
            geometry += maps.geometry
        return score[..., 0], geometry


def picture(size, *quads):
    return cv2.fillPoly(np.zeros((*size, 3), np.uint8), np.rint(quads).astype(np.int32), (255, 255, 255))


def test_small_middling_and_huge_words_are_each_found_once():
    quads = [rectangle(640, 420, 1100, 400, 5), rectangle(300, 60, 200, 50, -10), rectangle(1230, 22, 70, 12)]
    image = picture((720, 1280), *quads)
    found = Detector(ReadsRectangles())(image).quads
    assert len(found) == 3 and len(Detector(ReadsRectangles(), scales="1")(image)) == 1
    for quad in quads:
        assert min(vertex_error(box, quad) for box in found) < max(3, 0.04 * edge_lengths(quad).min())


@pytest.mark.parametrize("scales", ["auto", "scout"])
@pytest.mark.parametrize("seed", range(5))
def test_close_ups_neither_repeat_nor_cut_words(seed, scales):
    rng = np.random.RandomState(seed)
    places = [(130 + 240 * x, 60 + 90 * y) for x in range(4) for y in range(5) if rng.rand() < 0.7]
    quads = [rectangle(*place, rng.uniform(60, 200), rng.uniform(13, 50), rng.uniform(-8, 8)) for place in places]
    found = Detector(ReadsRectangles(), scales=scales)(picture((500, 1000), *quads)).quads
    assert len(found) == len(quads)
    assert max(min(vertex_error(box, quad) for box in found) for quad in quads) < 3


@pytest.mark.parametrize("size, height", [((720, 1280), 14), ((3024, 4032), 30), ((6000, 1280), 14)])
def test_the_scout_finds_small_words_for_less_than_half_the_work(size, height):
    quads = [rectangle(0.3 * size[1], 0.2 * size[0], 5 * height, height), rectangle(900, 600, 300, 70)]
    work = {}
    for scales in ("auto", "scout"):
        network = ReadsRectangles()
        found = Detector(network, scales=scales)(picture(size, *quads)).quads
        assert len(found) == 2 and all(min(vertex_error(box, quad) for box in found) < 5 for quad in quads)
        work[scales] = np.prod(network.sizes, axis=1).sum()
    assert work["scout"] < work["auto"] / 2


def test_the_scout_reads_a_dense_page_at_a_legible_size_whatever_that_costs():
    quads = [rectangle(x, y, 60, 12) for x in range(50, 1250, 90) for y in range(30, 1250, 40)]
    assert len(Detector(ReadsRectangles(), scales="scout")(picture((1280, 1280), *quads))) == len(quads)


def test_a_scan_of_barely_visible_words_is_read_whole_for_those_that_the_scout_missed():
    class MissesTheSmallest(ReadsRectangles):
        def __call__(self, image):
            score, geometry = super().__call__(image)
            return score * (geometry[..., 0] + geometry[..., 2] > 6.5), geometry

    quads = [rectangle(x, y, 60, 12) for x in range(50, 700, 90) for y in range(30, 200, 30)]
    image = picture((1000, 768), *quads, rectangle(600, 900, 60, 10))
    assert len(Detector(MissesTheSmallest(), scales="scout")(image)) == len(quads) + 1


@pytest.mark.parametrize("degrees", [-70, -44, -20, 25, 45, 60])
@pytest.mark.parametrize("height", [20, 50])
def test_tilted_words_are_read_level(degrees, height):
    class BlindToAngles(ReadsRectangles):
        def __call__(self, image):
            score, geometry = super().__call__(image)
            return score, geometry * (1, 1, 1, 1, 0)

    quad = rectangle(300, 250, 4 * height, height, degrees)
    found = Detector(BlindToAngles())(picture((512, 640), quad))
    (box,), word = shapely.polygons(found.quads), shapely.Polygon(quad)
    assert (box & word).area > 0.8 * (box | word).area


@pytest.mark.parametrize("scales", ["auto", "scout"])
@pytest.mark.parametrize("size, tilt", [((1, 1), 0), ((3, 5000), 0), ((3024, 4032), 0), ((200, 40000), 40)])
def test_the_work_is_bounded(size, tilt, scales):
    network = ReadsRectangles()
    words = [rectangle(x, y, 90, 24, tilt) for x in range(60, size[1], 1000) for y in range(30, size[0], 40)]
    Detector(network, scales=scales)(picture(size, *words, rectangle(-9, -9, 1, 1)))
    assert all(height % 32 == width % 32 == 0 for height, width in network.sizes)
    pixels = [height * width for height, width in network.sizes]
    assert max(pixels) < 9.5e6 and sum(pixels) < max(15e6, 5 * size[0] * size[1] * (size[1] > 2 * size[0]))


@pytest.mark.parametrize("size", [(14000, 500), (300, 9000)])
def test_every_word_of_a_long_image_is_found_once(size):
    places = [(x, y) for x in range(150, size[1] - 100, 290) for y in range(50, size[0] - 30, 190)]
    quads = np.array([rectangle(x, y, 180, 45) for x, y in places])
    network = ReadsRectangles()
    found = Detector(network)(picture(size, *quads)).quads
    assert len(found) == len(quads) and np.abs(found[:, None] - quads).max(axis=(2, 3)).min(axis=0).max() < 4
    assert max(height * width for height, width in network.sizes) < 1.5e6


@pytest.mark.parametrize("length", [900, 2500, 6000])
def test_a_screenshot_is_read_at_full_size_whatever_its_length(length):
    network = ReadsRectangles()
    Detector(network)(np.zeros((length, 1920, 3), np.uint8))
    assert network.sizes[0][1] == 1920


def test_views_are_padded_with_the_pictures_own_colour():
    class Watching(ReadsRectangles):
        def __call__(self, image):
            assert (image == (30, 90, 200)).all()
            return super().__call__(image)

    network = Watching()
    Detector(network)(np.full((20, 50, 3), (30, 90, 200), np.uint8))
    assert network.sizes == [(64, 96)]


def test_fixed_scales_start_from_the_greatest_side():
    network = ReadsRectangles()
    found = Detector(network, scales="0.5,1")(picture((3000, 4800), rectangle(900, 900, 600, 120)))
    assert network.sizes == [(736, 1184), (1504, 2400)] and len(found) == 1


@pytest.mark.parametrize("options", [{"scales": "0"}, {"scales": 1}, {"min_confidence": 2}, {"size": 1}])
def test_bad_options(options):
    with pytest.raises(InputError, match=next(iter(options))):
        Detector(ReadsRectangles(), **options)


def write_line(picture, text, x, y, size):
    """Write a line of black words, and return each one's box."""
    pen, font = ImageDraw.Draw(picture), ImageFont.truetype(str(FONTS / "DejaVuSans.ttf"), size)
    boxes = []
    for word in text.split():
        pen.text((x, y), word, "black", font)
        boxes.append(shapely.box(*pen.textbbox((x, y), word, font)))
        x += font.getlength(f"{word} ")
    return boxes


def covered_shares(boxes, found):
    return shapely.area(shapely.intersection(boxes, shapely.union_all(shapely.polygons(found.quads)))) / shapely.area(
        boxes
    )


@pytest.mark.parametrize("size, large, small", [((1280, 720), 44, 9), ((1920, 1080), 44, 10), ((4032, 3024), 80, 16)])
def test_the_scout_reads_small_print_under_large_text(size, large, small):
    page = Image.new("RGB", size, "white")
    for row in range(6):
        write_line(page, "Summer market opens every Friday morning", 50, 50 + 1.3 * row * large, large)
    terms = "offer valid while stocks last please read these terms before placing orders"
    words = write_line(page, terms, 50, 50 + 7.8 * large, small)
    assert np.count_nonzero(covered_shares(words, Detector("fast")(page)) > 0.5) >= 11


@pytest.mark.parametrize(
    "text, size",
    [("9f86d081884c7d659a2feaa0c55ad015a3bf4f1b", 11), ("https://example.org/downloads/release_notes.html", 14)],
)
def test_a_long_word_that_the_scout_sees_a_part_of_is_followed(text, size):
    page = Image.new("RGB", (1280, 720), "white")
    assert covered_shares(write_line(page, text, 200, 100, size), Detector("fast")(page)) > 0.7


def test_a_very_long_screenshots_distant_views_come_in_sections_too():
    network = ReadsRectangles()
    Detector(network, scales="scout")(np.zeros((40000, 1000, 3), np.uint8))
    assert np.max(network.sizes) < 2600
