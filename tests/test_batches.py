from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import rectangle, words

from data_util import SAMPLERS, BatchMaker, read_batches
from east import InputError
from east.datasets.dataset import Sample, load_samples
from east.datasets.words import Word, Words
from east.geometry.curves import curve_along
from east.geometry.quads import cells_inside, shrink, text_heights
from east.io.images import read_image
from icdar import targets_for
from sampling import image_store
from sampling.sampler import CropAnchor
from settings import Settings

QUADS = np.array([rectangle(150, 100, 120, 40, 10), rectangle(450, 280, 100, 50, -20)])


def draw_crops(path, sampling, count, quads=QUADS, hard_negatives=(), tile_folder=None, **settings):
    settings = Settings(sampling=sampling, input_size=256, batch_size_per_gpu=count, **settings)
    return BatchMaker([Sample(path, words(quads))], settings, hard_negatives, tile_folder=tile_folder).crops(step=0)


def save_picture(path, size, quads):
    """Write a grey image whose words are white."""
    image = np.full((size[1], size[0], 3), 60, np.uint8)
    cv2.imwrite(str(path), cv2.fillPoly(image, np.rint(quads).astype(np.int32), (255, 255, 255)))
    return path


@pytest.fixture
def picture(tmp_path):
    return save_picture(tmp_path / "picture.bmp", (1200, 400), QUADS)


def has_text(crop):
    return any(len(cells_inside(quad, (256, 256), 1)[0]) for quad in crop.quads)


def assert_labels_fit(crops):
    checked = 0
    for crop in crops:
        assert crop.image.shape == (256, 256, 3)
        for quad in crop.quads:
            core = crop.image[cells_inside(shrink(quad, 0.2), (256, 256), 1)]
            assert (core > 150).all()
            checked += core.size > 0
    assert checked > 30


@pytest.mark.parametrize("sampling", SAMPLERS)
def test_labels_follow_the_pixels(picture, sampling):
    assert_labels_fit(draw_crops(picture, sampling, 60))


@pytest.mark.parametrize("sampling, settings", [("argman", {}), ("words", {"min_zoom": 0.1})])
def test_a_large_photo_is_decoded_once_and_gives_the_same_crops_from_tiles(tmp_path, monkeypatch, sampling, settings):
    quads = np.array([rectangle(700, 500, 500, 160, 10), rectangle(2700, 1100, 400, 200, -20)])
    path = save_picture(tmp_path / "large.bmp", (3001, 1303), quads)
    whole = draw_crops(path, sampling, 60, quads, **settings)
    decoded = []
    monkeypatch.setattr(image_store, "read_image", lambda path: decoded.append(path) or read_image(path))
    tiled = draw_crops(path, sampling, 60, quads, tile_folder=tmp_path, image_cache_mb=0, **settings)
    assert decoded == [path]
    assert_labels_fit(tiled)
    for ours, theirs in zip(tiled, whole):
        np.testing.assert_allclose(ours.quads, theirs.quads, atol=2)
        assert np.abs(ours.image.astype(int) - theirs.image).mean() < 2


def test_argman_crops_cut_no_word(picture):
    for crop in draw_crops(picture, "argman", 200):
        assert ((crop.quads >= -1e-6) & (crop.quads <= 256 + 1e-6)).all()
        assert has_text(crop) or (crop.image > 150).all(axis=2).sum() < 20


def test_a_quarter_of_argmans_crops_of_icdar_2015_are_background(shared, monkeypatch):
    samples = load_samples(shared / "data/icdar2015/train_images", shared / "data/icdar2015/train_gt")
    blank = np.zeros((720, 1280, 3), np.uint8)
    monkeypatch.setattr(image_store, "read_image", lambda _: blank)
    crops = BatchMaker(samples, Settings(input_size=32, batch_size_per_gpu=2000)).crops(step=0)
    assert np.mean([len(crop.quads) == 0 for crop in crops]) == pytest.approx(0.24, abs=0.025)


def test_hard_negatives_take_a_quarter_of_the_word_crops(picture):
    plain, mined = (
        np.mean([has_text(crop) for crop in draw_crops(picture, "words", 300, hard_negatives=anchors)])
        for anchors in ([], [CropAnchor(0, 1100, 200)])
    )
    assert plain > 0.85
    assert plain - mined == pytest.approx(0.25, abs=0.08)


def test_argman_sampling_copes_with_a_word_that_fills_the_image(tmp_path):
    quads = [rectangle(20, 10, 60, 30)]
    (crop,) = draw_crops(save_picture(tmp_path / "word.bmp", (40, 20), quads), "argman", 1, quads)
    assert len(crop.quads) == 1


def test_readers_make_different_batches_and_the_same_as_one_process(three_scenes):
    maker = BatchMaker(load_samples(three_scenes), Settings(input_size=64, accumulate_batches=2))
    seen = set()
    for step, batches in enumerate(read_batches(maker, range(5), num_readers=2)):
        for batch, expected in zip(batches, maker(step)):
            assert (batch.images.shape, batch.targets.geometry.shape) == ((14, 64, 64, 3), (14, 16, 16, 5))
            assert (batch.sources, batch.seed) == (expected.sources, expected.seed)
            for ours, theirs in zip([batch.images, *batch.targets], [expected.images, *expected.targets]):
                np.testing.assert_array_equal(ours, theirs)
            seen.add(batch.images.tobytes())
    assert len(seen) == 10


def test_an_unreadable_image_is_named_not_skipped(three_scenes):
    (three_scenes / "img_2.jpg").write_text("not a picture")
    maker = BatchMaker(load_samples(three_scenes), Settings(input_size=64))
    with pytest.raises(InputError, match=r"img_2\.jpg"):
        list(read_batches(maker, range(4), num_readers=1))


def test_labels_follow_the_pixels_of_small_turned_and_pasted_words(picture):
    settings = {"turned_share": 0.5, "pasted_share": 1, "min_word_height": 12, "max_word_height": 40, "min_zoom": 0.1}
    crops = draw_crops(picture, "words", 60, **settings)
    assert_labels_fit([replace(crop, quads=crop.quads[~crop.ignored]) for crop in crops])
    assert np.mean([len(crop.quads) > 2 for crop in crops]) > 0.3


def test_each_data_set_gets_its_share_and_its_words_the_asked_height(picture, tmp_path):
    large = np.array([rectangle(900, 700, 600, 200)])
    samples = [Sample(picture, words(QUADS))] * 9
    samples.append(Sample(save_picture(tmp_path / "large.bmp", (1800, 1400), large), words(large), data_set=1))
    settings = Settings(sampling="words", input_size=64, batch_size_per_gpu=300, data_shares="1,3", min_zoom=0.01)
    crops = BatchMaker(samples, replace(settings, min_word_height=15, max_word_height=30)).crops(step=0)
    heights = [text_heights(crop.quads[0]) for crop in crops if crop.source != picture]
    assert len(heights) / len(crops) == pytest.approx(0.75, abs=0.07)
    assert 15 < np.percentile(heights, 10) < np.percentile(heights, 70) < 30


@pytest.mark.parametrize("decoder, curve_count", [("curves", 1), ("position", 0)])
def test_only_the_curves_decoder_is_trained_to_follow_polygons(tmp_path, decoder, curve_count):
    arch = curve_along(300 + 300j + 100 * np.exp(1j * np.linspace(-2.8, -0.3, 7)), np.full(7, 36))
    path = save_picture(tmp_path / "arch.bmp", (600, 500), [arch])
    settings = Settings(sampling="words", input_size=256, decoder=decoder)
    for crop in BatchMaker([Sample(path, Words.collect([("", Word(arch, "arch"))], []))], settings).crops(step=0):
        assert len(crop.curves) == curve_count
        if crop.curves:
            assert (crop.image[::4, ::4][targets_for(crop, settings).score[..., 0] > 0] > 150).all()
