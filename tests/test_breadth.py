"""The benchmark of kinds of text: its pictures, and its measure of words covered."""

import numpy as np
from helpers import rectangle

from benchmarks import breadth, kinds
from east import Detections
from east.datasets.dataset import Sample
from east.datasets.words import Word, Words
from synth.faces import find_faces
from synth.signs import FONTS


def test_a_line_covers_its_words_though_it_fits_none(tmp_path):
    words = [("a", Word(rectangle(x, 50, 80, 20), "word")) for x in (50, 150, 250, 350)]
    samples = [Sample(tmp_path / "a.png", Words.collect(words, []))]
    found = [Detections(rectangle(165, 50, 330, 24)[None], np.ones(1))]  # which has a quarter of the last word
    assert breadth.covered_share(samples, found) == 0.75
    assert breadth.score(samples, found, as_polygons=True).recall == 0


def test_the_test_pictures_are_not_the_validation_pictures(tmp_path):
    (face,) = find_faces([FONTS / "DejaVuSans.ttf"])
    held_out = face._replace(family="Cabin")
    texts = []
    for seed in (kinds.VALIDATION_SEED, kinds.TEST_SEED):
        kind, (sample,) = next(kinds.render_kinds([held_out], tmp_path, 1, seed))
        assert kind == "lone digits" and all(text.isdigit() for text in sample.words.texts)
        texts.append(list(sample.words.texts))
    assert texts[0] != texts[1]
