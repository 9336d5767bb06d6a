import cv2
import numpy as np
import pytest
from helpers import rectangle, vertex_error

from east.decoding.decoders import decode
from east.geometry.quads import shrink
from east.spec import ModelSpec
from icdar import draw_targets, generate_rbox
from settings import Settings


def round_trip(size, quads):
    score, geometry, _ = generate_rbox(size, quads, [False] * len(quads))
    assert np.abs(geometry[..., 4]).max() <= np.float32(np.pi / 4)
    return decode(score[::4, ::4], geometry[::4, ::4], ModelSpec()).quads


@pytest.mark.parametrize("size", [(120, 30), (50, 50)])
def test_targets_decode_to_the_rectangle_at_every_angle(size):
    for degrees in [*range(-180, 181, 5), 44.999, 45.001, -44.999]:
        quad = rectangle(81.3, 78.6, *size, degrees)
        (found,) = round_trip((160, 160), [quad])
        assert vertex_error(found, quad) < 0.01, degrees


def test_a_whole_pixel_diamond_at_exactly_45_degrees():
    quad = np.array([[20, 80], [80, 20], [100, 40], [40, 100]])
    for given in (quad, quad[::-1], np.roll(quad, 1, axis=0)):
        (found,) = round_trip((128, 128), [given])
        assert vertex_error(found, quad) < 0.01


def test_more_than_255_words():
    quads = [rectangle(16 + 32 * x, 12 + 24 * y, 26, 16, x - y) for x in range(16) for y in range(21)]
    found = round_trip((512, 512), quads)
    assert len(found) == 336
    for quad in quads:
        nearest = np.linalg.norm(found.mean(axis=1) - quad.mean(axis=0), axis=1).argmin()
        assert vertex_error(found[nearest], quad) < 0.01


def test_dont_care_and_tiny_words_are_masked():
    quads = [rectangle(40, 20, 60, 20), rectangle(40, 60, 60, 20), rectangle(40, 100, 60, 8)]
    score, geometry, mask = generate_rbox((128, 96), quads, [False, True, False])
    assert (score.shape, geometry.shape, mask.shape) == ((128, 96), (128, 96, 5), (128, 96))
    # As in argman's maps, the pixels on an outline are inside it.
    assert (score * mask).sum() == 49 * 9
    assert not mask[50:71, 10:71].any() and not mask[96:105, 10:71].any()
    assert (mask == 0).sum() == 61 * 21 + 61 * 9


def test_no_words_and_words_with_no_area():
    for quads in ([], [np.full((4, 2), 9)], [rectangle(16, 16, 20, 0)], [rectangle(-90, 16, 40, 20)]):
        score, geometry, mask = generate_rbox((32, 32), quads, [False] * len(quads))
        assert not (score * mask).any() and np.isfinite(geometry).all() and mask.sum() >= 32 * 31


def test_training_maps_are_every_fourth_pixel_of_the_full_ones():
    quads, ignored = np.array([rectangle(50, 41, 70, 25, 20), rectangle(100, 99, 80, 31, -8)]), np.array([False, True])
    for quarter, full in zip(draw_targets((128, 128), quads, ignored), generate_rbox((128, 128), quads, ignored)):
        np.testing.assert_array_equal(quarter.squeeze(), full[::4, ::4])


def test_weights_favour_cores_and_whole_words():
    quads = np.array([rectangle(64, 32, 80, 40), rectangle(120, 96, 80, 40)])
    targets = draw_targets((128, 128), quads, np.zeros(2, bool), Settings(sampling="words"))
    assert targets.score_weight[[0, 4, 8], 16, 0] == pytest.approx([1, 0.3, 1])
    assert targets.geometry_weight[:16].sum() == pytest.approx(np.sqrt(targets.score[:16].sum()))
    assert targets.geometry_weight[16:].sum() == pytest.approx(0.1 * np.sqrt(targets.score[16:].sum()))


def test_small_words_can_be_favoured():
    quads = np.array([rectangle(64, 32, 60, 24), rectangle(128, 128, 180, 72)])
    targets = draw_targets((256, 256), quads, np.zeros(2, bool), Settings(sampling="words", favour_small_words=True))
    assert targets.geometry_weight[:16].sum() == pytest.approx(targets.geometry_weight[16:].sum())
    assert targets.score_weight[8, 16] > 2 * targets.score_weight[32, 32]


@pytest.mark.parametrize("seed", range(20))
def test_argmans_maps_are_filled_at_full_size_and_then_subsampled(seed):
    rng = np.random.RandomState(seed)
    quad = rectangle(*rng.uniform(50, 78, 2), rng.uniform(20, 90), rng.uniform(1, 30), rng.uniform(-90, 90))
    targets = draw_targets((128, 128), quad[None], np.ones(1, bool))
    for drawn, polygon in ((targets.score, shrink(quad)), (1 - targets.training_mask, quad)):
        expected = cv2.fillPoly(np.zeros((128, 128), np.uint8), [polygon.astype(np.int32)], 1)
        np.testing.assert_array_equal(drawn[..., 0], expected[::4, ::4])
    assert (targets.geometry[..., :4] >= 0).all()


def test_a_thin_word_has_a_core_wherever_it_lies():
    settings = Settings(sampling="words", min_text_size=4)
    for y in np.arange(20.1, 24, 0.5):
        assert draw_targets((64, 64), rectangle(30, y, 30, 5)[None], np.zeros(1, bool), settings).score.any()


def test_a_crowded_crop_weighs_as_much_as_the_crowds_size():
    quads = np.array([rectangle(32 + 64 * x, 16 + 32 * y, 50, 20) for x in range(4) for y in range(8)])
    settings = Settings(sampling="words", crowd_size=4)
    few, many = (draw_targets((256, 256), each, np.zeros(len(each), bool), settings) for each in (quads[:4], quads))
    assert many.geometry_weight.sum() == pytest.approx(few.geometry_weight.sum())
