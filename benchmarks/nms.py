"""The time that NMS takes on real candidates, and how decoding grows with the number of words."""

from __future__ import annotations

import math
import statistics
import timeit
from functools import partial
from pathlib import Path
from typing import Callable, Sequence

import numpy as np

import lanms
from east.decoding.decoders import decode
from east.decoding.nms import propose
from east.detection.network import OnnxNetwork
from east.detection.views import resize_for_network
from east.io.images import read_image
from east.spec import ModelSpec
from lanms import reference

OURS = "`lanms`"
WORD_COUNTS = (500, 5000)
WORD_CELLS, CORE = (8, 20), np.s_[3:5, 5:15]  # in cells: each word's share of the map, and the 20 that propose it


def real_candidates(paths: Sequence[Path]) -> list[np.ndarray]:
    network = OnnxNetwork("accurate")
    maps = (network(resize_for_network(read_image(path))) for path in paths)
    return [propose(score, geometry, ModelSpec())[0].astype(np.float32) for score, geometry in maps]


def seconds_on(candidates: Sequence[np.ndarray]) -> dict[str, float]:
    """Return the mean time of each NMS on one image."""

    def seconds(merge: Callable, repeats: int) -> float:
        return _median(lambda: [merge(rows, 0.2) for rows in candidates], repeats) / len(candidates)

    return {
        OURS: seconds(lanms.merge_quadrangle_n9, 15),
        "our Python reference": seconds(reference.merge_quadrangle_n9, 1),
    }


def growth() -> dict[str, list[float]]:
    """Return each decoder's time, from maps to boxes, for each of WORD_COUNTS."""
    pages = [_page(words) for words in WORD_COUNTS]
    specs = {decoder: ModelSpec(decoder=decoder) for decoder in ("locality", "position")}
    return {name: [_median(partial(decode, *maps, spec), 9) for maps in pages] for name, spec in specs.items()}


def _page(words: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the score and geometry of a grid of words, with some noise."""
    rng, columns = np.random.default_rng(0), 50
    y, x = 4 * np.indices(WORD_CELLS)
    score = np.zeros(WORD_CELLS, np.float32)
    score[CORE] = 0.95
    top, right, bottom, left = 4, 68, 24, 8  # the word's edges, in pixels
    geometry = np.dstack([y - top, right - x, bottom - y, x - left, np.zeros_like(x)])
    grid = (math.ceil(words / columns), columns)
    geometry = np.tile(geometry, (*grid, 1))
    return np.tile(score, grid), (geometry + rng.normal(0, (0.3, 1, 0.3, 1, 0.01), geometry.shape)).astype(np.float32)


def _median(call: Callable[[], object], repeats: int) -> float:
    return statistics.median(timeit.repeat(call, number=1, repeat=repeats))
