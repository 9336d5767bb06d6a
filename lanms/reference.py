"""The rules of both merges, short and slow. The tests hold the C++ to them."""

from __future__ import annotations

import numpy as np
from shapely import MultiPoint

from lanms import AGREEMENT, FOCUS


def merge_quadrangle_n9(polys: np.ndarray, thres: float = 0.3) -> np.ndarray:
    merged: list[np.ndarray] = []
    for box in np.asarray(polys, float).reshape(-1, 9):
        if not np.isfinite(box).all() or box[8] <= 0:
            continue
        if merged and iou(merged[-1], box) > thres:
            merged[-1] = weighted_merge(merged[-1], box)
        else:
            merged.append(box)
    return suppress(merged, thres)


def merge_by_position(polys: np.ndarray, cells: np.ndarray, stride: int, thres: float = 0.3) -> np.ndarray:
    quads, scores = polys[:, :8].reshape(-1, 4, 2), polys[:, 8]
    tops = (quads[:, 1] - quads[:, 0]) @ (1, 1j)
    groups = np.arange(len(polys))
    for i, j in np.argwhere(np.abs(cells[:, None] - cells).max(axis=-1) == 1):
        if abs(np.angle(tops[i] / tops[j])) < np.pi / 4 and iou(polys[i], polys[j]) > AGREEMENT:
            groups[groups == groups[i]] = groups[j]

    merged = []
    for members in (groups == group for group in np.unique(groups)):
        outline = quads[members]
        for _ in range(2):
            reach = np.linalg.norm(outline - stride * cells[members, None], axis=-1) + 1
            opposite = np.roll(reach, 2, axis=1)
            weights = (scores[members, None] * (opposite / (reach + opposite)) ** FOCUS)[..., None]
            outline = (weights * quads[members]).sum(axis=0) / weights.sum(axis=0)
        merged.append(np.append(outline, scores[members].sum()))
    return suppress(merged, thres)


def suppress(merged: list[np.ndarray], thres: float) -> np.ndarray:
    kept: list[np.ndarray] = []
    for box in sorted(merged, key=lambda box: -box[8]):
        if all(iou(better, box) <= thres for better in kept):
            kept.append(box)
    return np.array(kept).reshape(-1, 9)


def iou(a: np.ndarray, b: np.ndarray) -> float:
    first, second = (MultiPoint(box[:8].reshape(4, 2)).convex_hull for box in (a, b))
    if not first.area or not second.area:
        return 0
    overlap = first.intersection(second).area
    return overlap / (first.area + second.area - overlap)


def weighted_merge(running: np.ndarray, box: np.ndarray) -> np.ndarray:
    """The score-weighted mean, with `box`'s vertices taken in the order that lies nearest to `running`'s."""
    quad = box[:8].reshape(4, 2)
    orders = (quad[(start + direction * np.arange(4)) % 4].ravel() for direction in (1, -1) for start in range(4))
    nearest = min(orders, key=lambda order: np.square(order - running[:8]).sum())
    score = running[8] + box[8]
    return np.append((running[8] * running[:8] + box[8] * nearest) / score, score)
