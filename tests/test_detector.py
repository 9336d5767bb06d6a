import numpy as np
import pytest
from helpers import ROOT, rectangle, vertex_error

from east import Detector, InputError
from east.datasets.dataset import load_samples, split_validation
from east.detection.network import SHIPPED_MODELS, Network
from east.detection.views import resize_for_network
from east.spec import ModelSpec
from icdar import draw_targets
from training.validation import validate


class Oracle(Network):
    """Gives the true maps of some quads."""

    spec = ModelSpec()

    def __init__(self, *quads):
        self.quads = np.array(quads)

    def __call__(self, image):
        targets = draw_targets(image.shape[:2], self.quads, np.zeros(len(self.quads), bool))
        return targets.score[..., 0], targets.geometry


@pytest.mark.parametrize(
    "size, scale, expected",
    [((720, 1280), 1, (704, 1280)), ((721, 752), 1, (736, 736)), ((1, 47), 1, (32, 32)), ((300, 480), 0.5, (160, 224))],
)
def test_sides_go_to_the_nearest_multiple_of_32(size, scale, expected):
    assert resize_for_network(np.zeros((*size, 3), np.uint8), scale).shape[:2] == expected


def test_boxes_are_in_the_original_pixels():
    quad = rectangle(600, 600, 200, 40, 12)
    (found,) = Detector(Oracle(quad))(np.zeros((720, 1280, 3), np.uint8)).quads
    assert vertex_error(found, quad * (1, 720 / 704)) < 0.01


def test_a_word_that_runs_off_the_picture_ends_at_its_edge():
    (found,) = Detector(Oracle(rectangle(300, 60, 200, 40)))(np.zeros((128, 320, 3), np.uint8)).quads
    assert vertex_error(found, rectangle(260, 60, 120, 40)) < 0.01


def detect_in_maps(score, geometry, **options):
    class Fixed(Network):
        spec = ModelSpec()

        def __call__(self, image):
            return score, geometry

    return Detector(Fixed(), **options)(np.zeros((4 * score.shape[0], 4 * score.shape[1], 3), np.uint8))


def test_each_box_keeps_its_own_confidence():
    quads = [rectangle(100, 30, 180, 40), rectangle(100, 90, 40, 20), rectangle(100, 150, 80, 30)]
    score, geometry = Oracle(*quads)(np.zeros((192, 224)))
    score *= np.repeat([0.85, 0.99, 0.92], 16)[:, None]
    found = detect_in_maps(score, geometry)
    assert found.scores == pytest.approx([0.99, 0.92, 0.85], abs=0.001)
    assert found.quads.mean(axis=1)[:, 1] == pytest.approx([90, 150, 30])
    assert len(detect_in_maps(score, geometry, min_confidence=0.9)) == 2


def test_a_box_that_the_score_map_does_not_support_is_dropped():
    score, geometry = Oracle(rectangle(100, 50, 160, 60))(np.zeros((96, 192)))
    lone = np.zeros_like(score)
    lone[12, 25] = 1
    assert (len(detect_in_maps(score, geometry)), len(detect_in_maps(lone, geometry))) == (1, 0)


def test_files_that_are_no_model_are_named(tmp_path):
    (tmp_path / "empty.onnx").touch()
    (tmp_path / "text.onnx").write_text("a pointer to a model, not the model")
    for name in ("empty.onnx", "text.onnx", "missing.onnx"):
        with pytest.raises(InputError, match=name):
            Detector(tmp_path / name)


def test_a_newer_format_is_refused():
    with pytest.raises(InputError, match=r"m\.onnx: .*newer release"):
        ModelSpec.from_json('{"format": 99, "unknown": 1}', "m.onnx")


@pytest.mark.parametrize("name", SHIPPED_MODELS)
def test_a_shipped_model_reads_the_demo(name):
    detector = Detector(name)
    assert validate(detector, load_samples(ROOT / "demo_images")).f1 > 0.9
    found = detector(str(ROOT / "demo_images/shop_fronts.jpg"))
    assert ((found.scores > 0) & (found.scores <= 1)).all()
    assert detector(np.full((1, 1, 3), 255, np.uint8)).quads.shape == (0, 4, 2)


@pytest.mark.slow
@pytest.mark.parametrize("name, least_f", [("accurate", 0.85), ("fast", 0.77)])
def test_a_shipped_model_on_real_photos(shared, name, least_f):
    samples = load_samples(shared / "data/icdar2015/train_images", shared / "data/icdar2015/train_gt")
    assert validate(Detector(name), split_validation(samples)[1]).f1 > least_f
