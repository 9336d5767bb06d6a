"""Each competition's rules for which detections in an image are right."""

from __future__ import annotations

from typing import Callable, NamedTuple

import numpy as np
import shapely

from east.decoding import Detections
from east.geometry import UNIT_SQUARE, bounds
from east.labels import Words

MIN_IOU = 0.5
MAX_SHARE_IN_DONT_CARE = 0.5
MIN_AREA_RECALL, MIN_AREA_PRECISION, SPLIT_CREDIT = 0.8, 0.4, 0.8


class Verdict(NamedTuple):
    recall: np.ndarray  # (words, boxes): what each pair adds to recall's count
    precision: np.ndarray  # (boxes,): what each adds to precision's count
    counted: np.ndarray  # (boxes,): False for those on don't-care text

    @classmethod
    def blank(cls, words: int, counted: np.ndarray) -> Verdict:
        return cls(np.zeros((words, len(counted))), np.zeros(len(counted)), counted)

    @property
    def false(self) -> np.ndarray:
        return self.counted & (self.precision == 0)


def by_iou(words: Words, found: Detections) -> Verdict:
    """ICDAR 2015 and MLT: each word, in file order, takes the first free box with IoU above a half."""
    overlap, word_areas, box_areas = _overlaps(words.quads, found.quads)
    verdict = Verdict.blank(len(overlap), ~(overlap[words.ignored] > MAX_SHARE_IN_DONT_CARE * box_areas).any(axis=0))
    close = overlap > MIN_IOU * (word_areas + box_areas - overlap)
    for word in np.flatnonzero(~words.ignored):
        first = np.flatnonzero(close[word] & verdict.false)[:1]
        verdict.recall[word, first] = verdict.precision[first] = 1
    return verdict


def by_voc(words: Words, found: Detections) -> Verdict:
    """RCTW, after PASCAL VOC: each box, most confident first, tries only the word that it overlaps best."""
    overlap, word_areas, box_areas = _overlaps(words.quads, found.quads)
    iou = overlap / np.maximum(word_areas + box_areas - overlap, 1e-9)
    verdict = Verdict.blank(len(iou), np.ones(len(found), bool))
    for box in np.argsort(-found.scores, kind="stable"):
        if (iou[:, box] > MIN_IOU).any():
            word = iou[:, box].argmax()
            if words.ignored[word]:
                verdict.counted[box] = False
            elif not verdict.recall[word].any():
                verdict.recall[word, box] = verdict.precision[box] = 1
    return verdict


def by_deteval(words: Words, found: Detections) -> Verdict:
    """ICDAR 2013 (Wolf and Jolion, 2006), on upright rectangles: lone pairs, then split words, then joined words."""
    overlap, word_areas, box_areas = _overlaps(_inclusive(words.quads), _inclusive(found.quads))
    recall, precision = overlap / word_areas, overlap / box_areas
    verdict = Verdict.blank(len(overlap), ~(precision[words.ignored] > MIN_AREA_PRECISION).any(axis=0))
    touching = (overlap > 0) & ~words.ignored[:, None] & verdict.counted
    boxes_on_word, words_in_box = touching.sum(axis=1), touching.sum(axis=0)
    covers, fits = touching & (recall >= MIN_AREA_RECALL), touching & (precision >= MIN_AREA_PRECISION)

    for word, box in np.argwhere(covers & fits):
        if boxes_on_word[word] == words_in_box[box] == 1:
            verdict.recall[word, box] = verdict.precision[box] = 1
    for word in np.flatnonzero(boxes_on_word > 1):
        parts = np.flatnonzero(fits[word] & verdict.false)
        if round(recall[word, parts].sum(), 4) >= MIN_AREA_RECALL:
            verdict.precision[parts] = credit = SPLIT_CREDIT if len(parts) > 1 else 1
            verdict.recall[word, parts] = credit / len(parts)
    for box in np.flatnonzero((words_in_box > 1) & verdict.false):
        parts = np.flatnonzero(covers[:, box] & ~verdict.recall.any(axis=1))
        if round(precision[parts, box].sum(), 4) >= MIN_AREA_PRECISION:
            verdict.recall[parts, box] = verdict.precision[box] = 1
    return verdict


PROTOCOLS: dict[str, Callable[[Words, Detections], Verdict]] = {"iou": by_iou, "deteval": by_deteval, "voc": by_voc}


def _inclusive(quads: np.ndarray) -> np.ndarray:
    """Upright bounds that take in their last row and column of pixels, as the competition's script has them."""
    return bounds(quads) + UNIT_SQUARE


def _overlaps(truth: np.ndarray, found: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The (words, boxes) areas in common, then the words' own as a column and the boxes' as a row."""
    # Rounding can twist a thin quad, and shapely refuses to intersect a twisted one.
    words, boxes = (shapely.make_valid(shapely.polygons(quads)) for quads in (truth, found))
    overlap = np.zeros((len(words), len(boxes)))
    word, box = shapely.STRtree(boxes).query(words)
    overlap[word, box] = shapely.area(shapely.intersection(words[word], boxes[box]))
    return overlap, shapely.area(words)[:, None], shapely.area(boxes)
