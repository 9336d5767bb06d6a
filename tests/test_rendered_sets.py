import cv2
import numpy as np
import pytest
import shapely
from helpers import snapshot

import render_set
from east import InputError
from east.datasets.check import check
from east.datasets.dataset import LabelSource, load_samples, read_data_set
from synth import faults
from synth.canvas import Canvas, Style
from synth.faces import Face, find_faces
from synth.languages import LANGUAGES, common_words, random_word
from synth.pictures import KINDS, render_picture
from synth.sets import RenderedSet, usable_languages
from synth.signs import FONTS

SANS = FONTS / "DejaVuSans.ttf"


@pytest.fixture(scope="module")
def languages():
    return usable_languages(find_faces([SANS, FONTS / "STIXGeneral.ttf"]), None)


def style(size=40, **changes):
    return Style(*find_faces([SANS]), size, (0, 0, 0), **changes)


def ink_outside_labels(pixels, labels):
    is_labelled = np.zeros(pixels.shape[:2], np.uint8)
    for label in labels:
        cv2.fillPoly(is_labelled, [np.rint(label.outline).astype(np.int32)], 1)
    return np.count_nonzero((np.asarray(pixels)[..., 0] < 100) & (is_labelled == 0))


@pytest.mark.parametrize("seed", range(20))
def test_a_curved_words_outline_holds_its_ink_and_little_else(seed):
    rng, canvas = np.random.default_rng(seed), Canvas(500, 500, (255, 255, 255))
    curvature = rng.choice([0, 1, -1]) / rng.uniform(80, 400)
    canvas.write_on_curve(["BAKERY", "1"], 250 + 250j, rng.uniform(-3, 3), curvature, style(tracking=0.1 * (seed % 2)))
    pixels = np.asarray(canvas.image)
    outlines = [shapely.Polygon(label.outline) for label in canvas.labels]
    assert len(outlines) == 2 and all(outline.is_valid and outline.exterior.is_ccw for outline in outlines)  # y is down
    assert not ink_outside_labels(pixels, canvas.labels)
    assert np.count_nonzero(pixels[..., 0] < 128) > 0.15 * sum(outline.area for outline in outlines)


def test_an_outline_starts_at_the_words_own_top_left():
    canvas = Canvas(300, 300, (255, 255, 255))
    canvas.write_on_curve(["OPEN"], 150 + 150j, np.pi, 0, style())
    assert (canvas.labels[0].outline[0] > 150).all()


def test_straight_stacked_and_dotted_words_are_labelled_and_a_lone_one_is_widened():
    canvas = Canvas(400, 400, (255, 255, 255))
    canvas.write("I", 20, 60, style())
    canvas.write("jumpy", 80, 60, style(is_dotted=True))
    canvas.write_stacked("HOTEL", 300, 100, style())
    canvas.write("漢", 20, 300, style())  # which this face lacks
    assert [label.text for label in canvas.labels] == ["I", "jumpy", "HOTEL"]
    assert not ink_outside_labels(np.asarray(canvas.image), canvas.labels)
    width, height = np.ptp(canvas.labels[0].outline, axis=0)
    assert width == pytest.approx(height / 2)


def test_arabic_letters_are_joined():
    canvas = Canvas(300, 100, (255, 255, 255))
    canvas.write("محمل", 20, 60, style())
    count, _ = cv2.connectedComponents((np.asarray(canvas.image)[..., 0] < 128).astype(np.uint8))
    assert count == 2  # the background, and one stroke


@pytest.mark.parametrize("fault", [faults.camera, faults.scanner, faults.thermal_printer])
def test_a_faults_homography_says_where_the_picture_went(fault):
    pixels = np.full((300, 400, 3), 240, np.uint8)
    pixels[50:90, 300:340] = 0
    for seed in range(5):
        changed, homography = fault(pixels, 20, np.random.default_rng(seed))
        dark, pale = cv2.perspectiveTransform(np.array([[[320.0, 70], [280, 70]]]), homography)[0].astype(int)
        assert changed[dark[1], dark[0]].mean() + 50 < changed[pale[1], pale[0]].mean()


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_reads_back_as_it_was_rendered(languages, tmp_path, monkeypatch, kind):
    rendered = []
    monkeypatch.setattr(
        "synth.sets.render_picture", lambda *args: rendered.append(render_picture(*args)) or rendered[-1]
    )
    for number in (1, 2):
        RenderedSet(tmp_path, 0, [kind], list(languages.values()), []).write(number)
    data_set = check(read_data_set(tmp_path, LabelSource()))
    assert not data_set.problems and any(labels for _, labels in rendered) == (kind != "pattern")
    for sample, (_, labels) in zip(data_set.samples, rendered):
        assert list(sample.words.texts) == [label.text for label in labels]
        for outline, label in zip(sample.words.outlines, labels):
            np.testing.assert_allclose(outline, label.outline, atol=0.06)


def test_each_language_has_words_and_is_used_only_if_a_face_can_draw_it(languages):
    assert {"en", "ru", "ar"} <= languages.keys() and not {"zh", "ko", "bn"} & languages.keys()
    assert all(len(common_words(code)) > 1000 for code in LANGUAGES)


def test_the_command_repeats_itself_with_ones_own_words_and_font(tmp_path):
    (tmp_path / "words.txt").write_text("\ufeff" + "\r\n".join(["щит дюжины", "щит"]), "utf-8")
    flags = ["--count=1", "--kinds=page", f"--fonts={SANS}", f"--words={tmp_path / 'words.txt'}"]
    for name in ("a", "b"):
        render_set.main([str(tmp_path / name), *flags])
    assert sorted(snapshot(tmp_path / "a").values()) == sorted(snapshot(tmp_path / "b").values())
    assert {"щит", "дюжины"} < set(load_samples(tmp_path / "a")[0].words.texts)


@pytest.mark.parametrize(
    "text, longest", [("本店自开业以来一直致力于为广大顾客提供新鲜的面包和蛋糕" * 3, 15), ("서울 부산 약국 식당", 2)]
)
def test_ones_own_prose_gives_words_that_fit_a_line(tmp_path, text, longest):
    (tmp_path / "words.txt").write_text(text, "utf-8")
    face = Face(SANS, "one with every letter", frozenset(text))
    (language,) = usable_languages([face], tmp_path / "words.txt").values()
    rng = np.random.default_rng(0)
    assert max(len(random_word(language, rng)) for _ in range(100)) == longest


def test_the_fonts_for_validation_are_whole_designs():
    held_out = [Face(SANS, family, frozenset()).is_held_out for family in ("Fira Code", "Fira Sans Bold", "Noto Sans")]
    assert held_out == [True, True, False]


def test_bad_input_is_named_before_anything_is_written(tmp_path):
    (tmp_path / "broken.ttf").write_text("no font")
    (tmp_path / "chinese.txt").write_text("漢字", "utf-8")
    for folder, flags, message in [
        (tmp_path, [], "is not empty"),
        (tmp_path / "out", [f"--fonts={tmp_path}"], r"broken\.ttf: cannot be read"),
        (tmp_path / "out", [f"--fonts={SANS}", f"--words={tmp_path / 'chinese.txt'}"], r"can draw .*chinese\.txt"),
    ]:
        with pytest.raises(InputError, match=message):
            render_set.main([str(folder), *flags])
    assert not (tmp_path / "out").exists()
