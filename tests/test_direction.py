import numpy as np
import onnxruntime
import pytest
from helpers import rectangle
from PIL import Image

from benchmarks.prose_pages import render_page
from east import Detections, Detector
from east.cli import commands
from east.datasets.dataset import Sample
from east.datasets.words import Word, Words
from east.detection.direction import cut_patches, find_directions
from east.geometry.boxes import Boxes
from east.geometry.curves import curve_along
from east.geometry.quads import as_complex, from_top_left, min_area_rectangle, rotation_matrix
from east.layout.voting import vote_on_directions

UNSURE, UPRIGHT, UPSIDE_DOWN = [0.3, 0, 0.7, 0], [0.97, 0, 0.03, 0], [0.03, 0, 0.97, 0]


def row_of_words(count, y=0):
    return [rectangle(100 * number, y, 90, 20) for number in range(count)]


def vote(quads, probabilities):
    return np.round(vote_on_directions(np.array(quads), np.array(probabilities)), 6).tolist()


def test_an_unsure_word_goes_with_its_neighbours_and_alone_stays_upright():
    assert vote(row_of_words(1), [UNSURE]) == [1]
    assert vote(row_of_words(5), [UPRIGHT] * 4 + [UPSIDE_DOWN]) == [1] * 5
    assert vote(row_of_words(9), [UPSIDE_DOWN] * 8 + [UPRIGHT]) == [-1] * 9
    assert vote(row_of_words(1), [[0.001, 0, 0.999, 0]]) == [-1]


def test_a_charts_axis_label_keeps_its_own_direction():
    label = rectangle(-80, 0, 120, 20, 90)
    assert vote([*row_of_words(9), label], [UPRIGHT] * 9 + [[0.9, 0.001, 0.1, 0.001]]) == [1] * 9 + [-1j]


@pytest.mark.parametrize("degrees", [-120, -60, -50, 35, 50, 60, 120])
def test_a_steep_word_among_level_ones_is_not_read_across(degrees):
    steep = rectangle(400, 120, 120, 20, degrees)
    along = as_complex(steep[1] - steep[0])
    *level, direction = vote([*row_of_words(9), steep], [UPRIGHT] * 9 + [[0.97, 0.01, 0.01, 0.01]])
    assert level == [1] * 9 and direction == pytest.approx(along / abs(along), abs=1e-5)


def test_a_patch_shows_its_quads_first_edge_on_top():
    image = np.zeros((200, 40000, 3), np.uint8)
    image[50:150, 39010:39020] = 255
    (patch,) = cut_patches(image, rectangle(39010, 100, 100, 20, -90)[None])
    assert patch[3:11].min() == 255 and not patch[13:].any()


@pytest.mark.parametrize("degrees", [0, 90, 180, 270, 170, -60])
def test_a_turned_page_is_read_in_its_own_order_with_upright_crops(degrees):
    level_page, level_quads, _ = render_page(np.random.default_rng(1), 2, 28)
    page, quads, _ = render_page(np.random.default_rng(1), 2, 28, degrees)
    shuffled = from_top_left(np.random.default_rng(0).permutation(quads))
    boxes = Boxes(shuffled, np.ones(len(quads)))
    words = Detections(shuffled, boxes.scores, directions=find_directions(page, boxes))

    np.testing.assert_allclose(words.in_reading_order().quads, quads, atol=1e-6)
    tops = as_complex(words.lines().quads[:, 1] - words.lines().quads[:, 0])
    assert np.abs(np.angle(tops / np.exp(1j * np.radians(degrees)))).max() < 0.1
    crop = words.in_reading_order()[:1].crops(page)[0]
    level_crop = Detections(level_quads[:1], np.ones(1)).crops(level_page)[0]
    height, width = np.minimum(crop.shape, level_crop.shape)[:2]
    assert np.corrcoef(crop[:height, :width].ravel(), level_crop[:height, :width].ravel())[0, 1] > 0.6


def test_a_line_that_runs_against_the_page_is_read_from_its_own_start():
    upward = np.array(row_of_words(3)) @ rotation_matrix(-np.pi / 2) + (-300, 400)
    quads = from_top_left(np.array([*row_of_words(6, y=600), *upward]))
    words = Detections(quads, np.ones(9), directions=np.array([1] * 6 + [-1j] * 3))
    assert [6, 7, 8] in [line["words"] for line in words.to_dict()["lines"]]


def test_a_column_of_upright_letters_stays_upright():
    words = Detections(rectangle(50, 100, 24, 150)[None], np.ones(1), directions=np.array([1 + 0j]))
    (crop,) = words.lines().crops(np.zeros((200, 100), np.uint8))
    assert crop.shape[0] > 4 * crop.shape[1]


def test_an_upside_down_curve_starts_at_its_own_top_left():
    curve = curve_along(100 * np.exp(1j * np.linspace(-2.5, -0.6, 16)), np.full(16, 30))
    words = Detections(min_area_rectangle(curve)[None], np.ones(1), {0: curve}, directions=np.array([-1 + 0j]))
    assert np.array_equal(words.oriented()[0].polygon[0], curve[16])
    assert np.array_equal(words.lines()[0].polygon[0], curve[16])


@pytest.mark.parametrize("flag", ["--reading_order", "--lines", "--crops"])
def test_the_command_starts_each_box_at_its_own_top_left(tmp_path, flag):
    page = render_page(np.random.default_rng(2), 1, 40)[0][:300, :800]
    Image.fromarray(np.rot90(page, 2)).save(tmp_path / "page.png")
    commands.run(["detect", str(tmp_path / "page.png"), "--model=fast", f"--output_dir={tmp_path / 'out'}", flag])
    boxes = np.loadtxt(tmp_path / "out/page.txt", delimiter=",")
    assert len(boxes) >= 4 and np.mean((boxes[:, 0] > boxes[:, 2]) & (boxes[:, 1] > boxes[:, 7])) > 0.95
    assert Detector("fast")(page, directions=False).directions is None


@pytest.mark.slow
def test_the_classifier_learns_and_exports(tmp_path):
    from training import direction

    page, quads, texts = render_page(np.random.default_rng(0), 1, 30)
    Image.fromarray(page).save(tmp_path / "page.png")
    words = Words.collect([("", Word(quad, text)) for quad, text in zip(quads, texts)], [])
    rng = np.random.default_rng(0)
    examples = direction.cut_examples([Sample(tmp_path / "page.png", words)], rng)
    session = onnxruntime.InferenceSession(direction.train(examples, None, 250, rng))
    batch = direction.draw_batch(examples, rng)
    (probabilities,) = session.run(None, {"patches": batch.patches})
    assert np.mean(probabilities.argmax(axis=1) == batch.labels) > 0.75  # a guess gives 0.5


def test_a_lone_digit_goes_with_its_line_more_readily_than_a_long_word():
    digit = rectangle(860, 0, 20, 10, 90)
    assert vote([*row_of_words(9), digit], [UPRIGHT] * 9 + [[0.9, 0.002, 0.1, 0.002]]) == [1] * 10


def test_map_can_leave_the_directions_out():
    image = render_page(np.random.default_rng(2), 1, 40)[0][:200, :400]
    assert [next(Detector("fast").map([image], directions=flag)).directions is None for flag in (True, False)] == [0, 1]
