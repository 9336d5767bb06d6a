import json
from dataclasses import replace
from zipfile import ZipFile

import cv2
import numpy as np
import pytest
import shapely
from helpers import rectangle, score_results

from east import Detector
from east.datasets.dataset import LabelSource
from east.datasets.results import ResultStyle, format_result, parse_result
from east.decoding.decoders import decode
from east.detection.folder import FolderJob, detect_folder
from east.detection.network import Network
from east.detection.outputs import Outputs
from east.geometry.boxes import Boxes
from east.geometry.curves import CURVE_POINTS, centre_line, curve_along, fit_curve
from east.geometry.encodings import encode_curved_rbox, encode_rbox
from east.geometry.quads import min_area_rectangle
from east.io.drawing import unroll
from east.io.text_files import TextFile
from east.spec import ModelSpec
from icdar import draw_targets
from settings import Settings

CURVES = ModelSpec(decoder="curves")


def arc(radius, height, turn, start, points=CURVE_POINTS, centre=200 + 200j):
    return curve_along(centre + radius * np.exp(1j * (start + np.linspace(0, turn, points))), np.full(points, height))


def random_arc(rng, points=CURVE_POINTS):
    turn = rng.choice([-1, 1]) * rng.uniform(1.2, 4)
    return arc(rng.uniform(90, 160), rng.uniform(20, 40), turn, rng.uniform(0, 7), points)


def iou(first, second):
    first, second = shapely.Polygon(first), shapely.Polygon(second)
    return first.intersection(second).area / first.union(second).area


def maps_of(curves, straight=()):
    quads = np.array([*map(min_area_rectangle, curves), *straight])
    ignored = np.zeros(len(quads), bool)
    targets = draw_targets((400, 400), quads, ignored, Settings(sampling="words"), curves=dict(enumerate(curves)))
    return targets.score[..., 0], targets.geometry


@pytest.mark.parametrize("seed", range(25))
def test_curved_targets_decode_to_the_outline(seed):
    curve = random_arc(np.random.default_rng(seed))
    found = decode(*maps_of([curve], [rectangle(200, 200, 70, 24, 10)]), CURVES)
    assert len(found) == 2 and list(found.curves) == [0] and found.scores.min() > 0.8
    assert iou(found.curves[0], curve) > 0.85
    assert shapely.Polygon(found.curves[0]).exterior.is_ccw  # y is down
    assert iou(found.quads[1], rectangle(200, 200, 70, 24, 10)) > 0.99


def test_a_short_word_on_a_tight_arc_is_one_curve():
    curve = arc(40, 30, 2.2, 4)
    (found,) = decode(*maps_of([curve]), CURVES).outlines
    assert iou(found, curve) > 0.7


def test_straight_words_that_touch_at_an_angle_are_not_one_curve():
    words = [rectangle(138, 200, 150, 30, -14), rectangle(262, 200, 150, 30, 14)]
    assert not decode(*maps_of([], words), CURVES).curves


@pytest.mark.parametrize("degrees", range(-170, 180, 20))
def test_on_a_straight_word_the_curved_encoding_is_rbox(degrees):
    line = 100 + 100j + np.linspace(-50, 50, CURVE_POINTS) * np.exp(1j * np.radians(degrees))
    curve, pixels = curve_along(line, np.full(CURVE_POINTS, 30)), np.array([[100, 100], [104, 96], [92, 104]])
    quad = curve[[0, CURVE_POINTS - 1, CURVE_POINTS, -1]]
    np.testing.assert_allclose(
        encode_curved_rbox(curve, pixels),
        encode_rbox(quad, pixels),
        atol=0.01,
    )


@pytest.mark.parametrize("seed", range(25))
def test_a_labelled_polygon_may_start_anywhere_and_run_either_way(seed):
    rng = np.random.default_rng(seed)
    polygon = random_arc(rng, points=rng.integers(5, 9))
    curve = fit_curve(np.roll(polygon, rng.integers(20), axis=0)[:: rng.choice([1, -1])])
    assert iou(curve, polygon) > 0.8
    ends = centre_line(polygon)[0][[0, -1]]
    assert np.abs(np.sort_complex(centre_line(curve)[0][[0, -1]]) - np.sort_complex(ends)).max() < 1


def test_straight_round_and_degenerate_polygons_are_no_curves():
    straight = np.array([[0, 0], [50, 1], [100, 0], [100, 20], [50, 21], [0, 20]])
    disc = arc(50, 0, 6, 0)[:CURVE_POINTS]
    for polygon in (straight, disc, np.zeros((6, 2)), np.arange(12).reshape(6, 2)):
        assert fit_curve(polygon.astype(float)) is None


def test_an_arch_is_unrolled_with_its_start_on_the_left_and_its_outside_on_top():
    image = np.zeros((400, 400, 3), np.uint8)
    cv2.circle(image, (200, 200), 128, (255, 0, 0), 14)
    cv2.circle(image, (200, 200), 112, (0, 255, 0), 14)
    image[:, :200, 2] = 255
    curve = arc(120, 32, 2.4, -np.pi / 2 - 1.2)
    crop = unroll(image, curve).astype(int)
    assert crop.shape[:2] == pytest.approx((1.2 * 32, 2.4 * 120 + 0.4 * 32), abs=3)
    assert crop[11, :, 0].min() > 200 and crop[27, :, 1].min() > 200
    assert crop[:, :140, 2].min() > 200 and crop[:, 160:, 2].max() < 50


@pytest.mark.parametrize("confidences", [False, True])
def test_polygons_read_back_from_a_result_file(tmp_path, confidences):
    curve = arc(100, 30, 2, 0)
    found = Boxes(np.array([rectangle(50, 50, 40, 20), min_area_rectangle(curve)]), np.array([0.5, 0.75]), {1: curve})
    content = format_result(found.rounded(), ResultStyle(confidences=confidences))
    assert [line.count(b",") + 1 - confidences for line in content.splitlines()] == [8, 4 * CURVE_POINTS]
    read = parse_result(TextFile(tmp_path, tmp_path / "a.txt", content))
    assert list(read.curves) == [1] and np.array_equal(read.curves[1], np.rint(curve))
    np.testing.assert_equal(read.scores, [0.5, 0.75] if confidences else np.nan)


def test_a_curve_stays_with_its_box():
    curve = arc(100, 30, 2, 0)
    found = Boxes(np.array([rectangle(50, 50, 40, 20), min_area_rectangle(curve)]), np.array([0.5, 0.75]), {1: curve})
    assert list(found.ranked().curves) == [0] and not found.select(slice(1)).curves
    np.testing.assert_allclose(found.upright().quads[1, ::2], [curve.min(axis=0), curve.max(axis=0)])


class SeesAnArch(Network):
    spec = CURVES
    arch = arc(120, 32, 2.4, -np.pi / 2 - 1.2)

    def __call__(self, image):
        score, geometry = maps_of([self.arch], [rectangle(200, 300, 90, 30)])
        return score[:96, :96], geometry[:96, :96]


@pytest.mark.parametrize("polygons, lengths, f1", [(True, [8, 4 * CURVE_POINTS], 1), (False, [8, 8], 0.5)])
def test_a_folders_results_are_scored_as_they_are_written(tmp_path, capsys, polygons, lengths, f1):
    (tmp_path / "in").mkdir()
    cv2.imwrite(str(tmp_path / "in/img_1.png"), np.zeros((384, 384, 3), np.uint8))
    rows = [",".join(map(str, outline.ravel())) for outline in (SeesAnArch.arch, rectangle(200, 300, 90, 30))]
    (tmp_path / "in/gt_img_1.txt").write_text("".join(f"{row},word\n" for row in rows))
    outputs = Outputs(polygons=polygons, json=True, crops=True)
    job = FolderJob([tmp_path / "in"], tmp_path / "out", outputs=outputs, labels=LabelSource(tmp_path / "in"))
    for resume in (False, True):
        detect_folder(replace(job, resume=resume), lambda threads: SeesAnArch())
        assert f"F {f1:.6f}" in capsys.readouterr().out
    assert score_results(tmp_path / "in", tmp_path / "out").score.f1 == f1
    assert sorted(row.count(",") + 1 for row in (tmp_path / "out/img_1.txt").read_text().split()) == lengths
    words = json.loads((tmp_path / "out/img_1.json").read_text())["words"]
    assert sorted(len(word["polygon"]) for word in words) == [4, 2 * CURVE_POINTS]
    assert all(row.count(b",") == 7 for row in ZipFile(tmp_path / "out/submit.zip").read("res_img_1.txt").split())


def test_views_agree_on_one_curve():
    words = Detector(SeesAnArch(), scales="1,1")(np.zeros((384, 384, 3), np.uint8))
    assert sorted(len(word.polygon) for word in words) == [4, 2 * CURVE_POINTS]
    assert max(iou(word.polygon, SeesAnArch.arch) for word in words) > 0.9


@pytest.mark.parametrize("rest", ["0.9,4006381333931", "0.9,1,234,567", "0.9,12"])
def test_a_quad_with_a_confidence_and_a_number_as_its_text_is_no_polygon(tmp_path, rest):
    read = parse_result(TextFile(tmp_path, tmp_path / "a.txt", f"0,0,10,0,10,10,0,10,{rest}".encode()))
    assert not read.curves and read.scores.tolist() == [0.9]


def test_a_curved_word_is_as_high_as_its_text_and_not_as_its_quad():
    settings = Settings(sampling="words", min_text_size=4)
    for height, regions in ((3, 0), (6, 1)):
        curve = arc(40, height, 3, 0)
        quads = min_area_rectangle(curve)[None]
        targets = draw_targets((400, 400), quads, np.zeros(1, bool), settings, curves={0: curve})
        assert cv2.connectedComponents((targets.score * targets.training_mask).astype(np.uint8))[0] - 1 == regions
