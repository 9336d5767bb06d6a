import cv2
import numpy as np
import pytest
from helpers import rectangle, words

from data_util import BatchMaker, read_batches
from east import InputError
from east.dataset import Sample, load_samples
from east.geometry import cells_inside, shrink
from icdar import SAMPLERS, Spot
from training.settings import Settings

QUADS = np.array([rectangle(150, 100, 120, 40, 10), rectangle(450, 280, 100, 50, -20)])


def crops(sampling, count, hard_negatives=()):
    """Crops of a grey image whose words are white."""
    image = cv2.fillPoly(np.full((400, 1200, 3), 60, np.uint8), np.rint(QUADS).astype(np.int32), (255, 255, 255))
    sampler = SAMPLERS[sampling](
        [Sample(None, words(QUADS))], Settings(input_size=256), hard_negatives, lambda _: image
    )
    rng = np.random.default_rng(0)
    return [sampler(rng) for _ in range(count)]


def has_text(crop):
    return any(len(cells_inside(quad, (256, 256), 1)[0]) for quad in crop.quads)


@pytest.mark.parametrize("sampling", SAMPLERS)
def test_labels_follow_the_pixels(sampling):
    checked = 0
    for crop in crops(sampling, 60):
        assert crop.image.shape == (256, 256, 3)
        for quad in crop.quads:
            core = crop.image[cells_inside(shrink(quad, 0.2), (256, 256), 1)]
            assert (core > 150).all()
            checked += core.size > 0
    assert checked > 30


def test_argman_crops_cut_no_word_and_three_eighths_are_background():
    drawn = crops("argman", 400)
    for crop in drawn:
        assert ((crop.quads >= -1e-6) & (crop.quads <= 256 + 1e-6)).all()
        assert has_text(crop) or (crop.image > 150).all(axis=2).sum() < 20
    assert np.mean([not has_text(crop) for crop in drawn]) == pytest.approx(3 / 8, abs=0.07)


def test_hard_negatives_take_a_quarter_of_the_word_crops():
    plain, mined = (np.mean(list(map(has_text, crops("words", 300, spots)))) for spots in ([], [Spot(0, 1100, 200)]))
    assert plain > 0.85
    assert plain - mined == pytest.approx(0.25, abs=0.08)


def test_argman_sampling_copes_with_a_word_that_fills_the_image():
    sample, image = Sample(None, words([rectangle(20, 10, 60, 30)])), np.zeros((20, 40, 3), np.uint8)
    crop = SAMPLERS["argman"]([sample], Settings(), [], lambda _: image)(np.random.default_rng(1))
    assert len(crop.quads) == 1


def test_workers_make_different_batches_and_the_same_as_one_process(three_scenes):
    maker = BatchMaker(load_samples(three_scenes), Settings(input_size=64))
    batches = [batch for (batch,) in read_batches(maker, range(6), num_readers=2)]
    assert batches[0].images.shape == (14, 64, 64, 3)
    assert batches[0].targets.geometry.shape == (14, 16, 16, 5)
    assert len({batch.images.tobytes() for batch in batches}) == 6
    for batch, (alone,) in zip(batches, read_batches(maker, range(6), num_readers=0)):
        np.testing.assert_array_equal(batch.images, alone.images)


def test_an_unreadable_image_is_named_not_skipped(three_scenes):
    (three_scenes / "img_2.jpg").write_text("not a picture")
    maker = BatchMaker(load_samples(three_scenes), Settings(input_size=64))
    with pytest.raises(InputError, match=r"img_2\.jpg"):
        list(read_batches(maker, range(4), num_readers=1))
