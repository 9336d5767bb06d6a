"""The ICDAR 2015 protocol: precision, recall and F at IoU above 0.5."""

from __future__ import annotations

from dataclasses import asdict, dataclass

import numpy as np
import shapely

from east.labels import Words

MIN_IOU = 0.5
MAX_SHARE_IN_DONT_CARE = 0.5


@dataclass(frozen=True)
class Score:
    """Counts that add up over images, and the figures that follow from them. Don't-care boxes are in no count."""

    matched: int = 0
    words: int = 0
    detections: int = 0

    def __add__(self, other: Score) -> Score:
        return Score(self.matched + other.matched, self.words + other.words, self.detections + other.detections)

    @property
    def precision(self) -> float:
        return self.matched / max(self.detections, 1)

    @property
    def recall(self) -> float:
        return self.matched / max(self.words, 1)

    @property
    def f1(self) -> float:
        return 2 * self.matched / max(self.words + self.detections, 1)

    def as_dict(self) -> dict[str, float]:
        return {"precision": self.precision, "recall": self.recall, "f1": self.f1, **asdict(self)}

    def __str__(self) -> str:
        return (
            f"precision {self.precision:.6f}  recall {self.recall:.6f}  F {self.f1:.6f}  "
            f"({self.matched} matched, {self.words} words, {self.detections} detections)"
        )


def match(words: Words, quads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which of the (n, 4, 2) detections match a word, and which are false. The rest lie on don't-care text."""
    # Rounding can twist a thin quad, and shapely refuses to intersect a twisted one.
    truth, found = (shapely.make_valid(shapely.polygons(boxes)) for boxes in (words.quads, quads))
    overlap = shapely.area(shapely.intersection(truth[:, None], found))
    union = shapely.area(truth)[:, None] + shapely.area(found) - overlap

    free = ~(overlap[words.ignored] > MAX_SHARE_IN_DONT_CARE * shapely.area(found)).any(axis=0)
    matched = np.zeros(len(quads), bool)
    for close in (overlap > MIN_IOU * union)[~words.ignored]:
        first = np.flatnonzero(close & free)[:1]
        matched[first], free[first] = True, False
    return matched, free


def score_image(words: Words, quads: np.ndarray) -> Score:
    matched, false = match(words, quads)
    return Score(int(matched.sum()), int((~words.ignored).sum()), int((matched | false).sum()))
