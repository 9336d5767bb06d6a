"""Each competition's rules for which detections in an image are right.

Only the pairs of a word and a box that overlap are looked at, so time and memory grow in step with the words.
"""

from __future__ import annotations

import math
from collections import defaultdict
from typing import Callable, NamedTuple, Sequence

import numpy as np
import shapely

from east.datasets.words import Words
from east.geometry.boxes import Boxes
from east.geometry.quads import UNIT_SQUARE, Outlines, bounding_boxes, edge_vectors, to_polygons

MIN_IOU = 0.5
MAX_SHARE_IN_DONT_CARE = 0.5
MIN_AREA_RECALL, MIN_AREA_PRECISION, SPLIT_CREDIT = 0.8, 0.4, 0.8  # DetEval's
MAX_TD500_ANGLE = math.pi / 8


class Matches(NamedTuple):
    """How one image's detections fared. A credit is 1 or 0, except under DetEval and RCTW."""

    word_credit: np.ndarray  # (words,): what each word adds to recall's count
    box_recall_credit: np.ndarray  # (boxes,): the same credit, by the box that earned it
    box_credit: np.ndarray  # (boxes,): what each box adds to precision's count
    counted_words: np.ndarray  # (words,): False for don't-care text
    counted_boxes: np.ndarray  # (boxes,): False for boxes on don't-care text

    @classmethod
    def none_yet(cls, counted_words: np.ndarray, box_count: int) -> Matches:
        boxes = np.zeros(box_count)
        return cls(np.zeros(len(counted_words)), boxes, boxes.copy(), counted_words, np.ones(box_count, bool))

    def is_free(self, word: int, box: int) -> bool:
        """Return whether a word and a box both count, and neither has a match yet."""
        both_count = self.counted_words[word] and self.counted_boxes[box]
        return bool(both_count and not self.word_credit[word] and not self.box_credit[box])

    def add(self, word: int, box: int) -> None:
        """Record that one box matches one word."""
        self.word_credit[word] += 1
        self.box_recall_credit[box] = self.box_credit[box] = 1

    @property
    def unmatched_boxes(self) -> np.ndarray:
        """Which boxes are false positives."""
        return self.counted_boxes & (self.box_credit == 0)


class Overlap(NamedTuple):
    """A word and a box that have some area in common."""

    word: int
    box: int
    iou: float
    share_of_word: float
    share_of_box: float


def match_by_iou(words: Words, found: Boxes) -> Matches:
    """ICDAR 2015 and MLT: each word, in file order, takes the first free box with an IoU above a half."""
    overlaps = find_overlaps(words.outlines, found.outlines)
    matches = Matches.none_yet(~words.ignored, len(found))
    for pair in overlaps:
        if words.ignored[pair.word] and pair.share_of_box > MAX_SHARE_IN_DONT_CARE:
            matches.counted_boxes[pair.box] = False
    for pair in overlaps:
        if pair.iou > MIN_IOU and matches.is_free(pair.word, pair.box):
            matches.add(pair.word, pair.box)
    return matches


def match_by_voc(words: Words, found: Boxes) -> Matches:
    """PASCAL VOC: each box, most confident first, tries only the word that it overlaps best."""
    overlaps_by_box = _group_by("box", find_overlaps(words.outlines, found.outlines))
    matches = Matches.none_yet(~words.ignored, len(found))
    for box in np.argsort(-found.scores, kind="stable").tolist():
        best = max(overlaps_by_box[box], key=lambda pair: pair.iou, default=None)
        if not best or best.iou <= MIN_IOU:
            continue
        if words.ignored[best.word]:
            matches.counted_boxes[box] = False
        elif matches.is_free(best.word, box):
            matches.add(best.word, box)
    return matches


def match_by_rctw(words: Words, found: Boxes) -> Matches:
    """RCTW, as its organisers' script has it: a box is right if its IoU with any word is at least a half.

    Difficult words count like the others. A second box on a word counts again, for recall too.
    """
    matches = Matches.none_yet(np.ones(len(words.quads), bool), len(found))
    for pair in find_overlaps(words.outlines, found.outlines):
        if pair.iou >= MIN_IOU and not matches.box_credit[pair.box]:
            matches.add(pair.word, pair.box)
    return matches


def match_by_deteval(words: Words, found: Boxes) -> Matches:
    """ICDAR 2013 (Wolf and Jolion, 2006), on upright rectangles. It gives credit for split and joined words too."""
    # The competition's script counts a rectangle's last row and column of pixels in.
    word_bounds = [bounding_boxes(outline) + UNIT_SQUARE for outline in words.outlines]
    overlaps = find_overlaps(word_bounds, found.upright().quads + UNIT_SQUARE)
    matches = Matches.none_yet(~words.ignored, len(found))
    for pair in overlaps:
        if words.ignored[pair.word] and pair.share_of_box > MIN_AREA_PRECISION:
            matches.counted_boxes[pair.box] = False
    overlaps = [pair for pair in overlaps if matches.is_free(pair.word, pair.box)]
    by_word, by_box = _group_by("word", overlaps), _group_by("box", overlaps)

    # One box on one word.
    for pair in overlaps:
        is_alone = len(by_word[pair.word]) == len(by_box[pair.box]) == 1
        if is_alone and pair.share_of_word >= MIN_AREA_RECALL and pair.share_of_box >= MIN_AREA_PRECISION:
            matches.add(pair.word, pair.box)
    # One word split over several boxes. The competition's script rounds each sum to four places.
    for word, pairs in by_word.items():
        parts = [pair for pair in pairs if pair.share_of_box >= MIN_AREA_PRECISION and matches.is_free(word, pair.box)]
        if len(pairs) > 1 and round(sum(pair.share_of_word for pair in parts), 4) >= MIN_AREA_RECALL:
            boxes = [pair.box for pair in parts]
            credit = SPLIT_CREDIT if len(parts) > 1 else 1
            matches.word_credit[word] = matches.box_credit[boxes] = credit
            matches.box_recall_credit[boxes] = credit / len(parts)
    # Several words in one box.
    for box, pairs in sorted(by_box.items()):
        parts = [pair for pair in pairs if pair.share_of_word >= MIN_AREA_RECALL and matches.is_free(pair.word, box)]
        if len(pairs) > 1 and round(sum(pair.share_of_box for pair in parts), 4) >= MIN_AREA_PRECISION:
            matches.word_credit[[pair.word for pair in parts]] = matches.box_credit[box] = 1
            matches.box_recall_credit[box] = len(parts)
    return matches


def match_by_td500(words: Words, found: Boxes) -> Matches:
    """MSRA-TD500 (Yao et al., 2012): the angles must be within π/8, and the IoU above a half once both are upright.

    Difficult lines do not count, nor do the boxes that match them.
    """
    line_centres, line_sizes, line_angles = _centres_sizes_and_angles(words.quads)
    box_centres, box_sizes, box_angles = _centres_sizes_and_angles(found.quads)
    upright_lines = shapely.box(*(line_centres - line_sizes / 2).T, *(line_centres + line_sizes / 2).T)
    # With an IoU above a half, a box's centre must lie in the upright line.
    lines, boxes = _in_file_order(shapely.STRtree(shapely.points(box_centres)).query(upright_lines))

    # A box is the same rectangle after a quarter turn with its sides swapped, so take its form nearest to the line's.
    quarter_turns = np.rint((box_angles[boxes] - line_angles[lines]) / (math.pi / 2))
    angle_errors = np.abs(box_angles[boxes] - line_angles[lines] - quarter_turns * math.pi / 2)
    sizes = np.where(quarter_turns[:, None] % 2 == 1, box_sizes[boxes, ::-1], box_sizes[boxes])
    upright_boxes = shapely.box(*(box_centres[boxes] - sizes / 2).T, *(box_centres[boxes] + sizes / 2).T)
    common = shapely.area(shapely.intersection(upright_lines[lines], upright_boxes))
    unions = sizes.prod(axis=1) + line_sizes[lines].prod(axis=1) - common
    is_close = (angle_errors < MAX_TD500_ANGLE) & (common > MIN_IOU * unions)

    matches = Matches.none_yet(~words.ignored, len(found))
    close_pairs = list(zip(lines[is_close].tolist(), boxes[is_close].tolist()))
    for line, box in close_pairs:
        if matches.is_free(line, box):
            matches.add(line, box)
    for line, box in close_pairs:
        if words.ignored[line] and not matches.box_credit[box]:
            matches.counted_boxes[box] = False
    return matches


PROTOCOLS: dict[str, Callable[[Words, Boxes], Matches]] = {
    "iou": match_by_iou,
    "deteval": match_by_deteval,
    "rctw": match_by_rctw,
    "td500": match_by_td500,
    "voc": match_by_voc,
}


def find_overlaps(word_outlines: Outlines, box_outlines: Outlines) -> list[Overlap]:
    """List the pairs that overlap, in the order of the words and then of the boxes."""
    word_shapes, box_shapes = to_polygons(word_outlines), to_polygons(box_outlines)
    words, boxes = _in_file_order(shapely.STRtree(box_shapes).query(word_shapes))
    common = shapely.area(shapely.intersection(word_shapes[words], box_shapes[boxes]))
    word_areas, box_areas = shapely.area(word_shapes)[words], shapely.area(box_shapes)[boxes]
    return [
        Overlap(word, box, area / (word_area + box_area - area), area / word_area, area / box_area)
        for word, box, area, word_area, box_area in zip(words.tolist(), boxes.tolist(), common, word_areas, box_areas)
        if area > 0
    ]


def _in_file_order(pairs: np.ndarray) -> np.ndarray:
    """Sort (2, n) pairs of a word's number and a box's by the word, and then by the box."""
    return pairs[:, np.lexsort(pairs[::-1])]


def _group_by(field: str, overlaps: Sequence[Overlap]) -> dict[int, list[Overlap]]:
    groups = defaultdict(list)
    for pair in overlaps:
        groups[getattr(pair, field)].append(pair)
    return groups


def _centres_sizes_and_angles(quads: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Describe each quad as a rectangle, whose width and angle are those of its first edge and the opposite one."""
    edges = edge_vectors(quads)
    along, across = (edges[:, 0] - edges[:, 2]) / 2, (edges[:, 1] - edges[:, 3]) / 2
    sizes = np.column_stack([np.linalg.norm(along, axis=1), np.linalg.norm(across, axis=1)])
    return quads.mean(axis=1), sizes, np.arctan2(along[:, 1], along[:, 0])
