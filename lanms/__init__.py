"""Locality-aware non-maximum suppression, in C++."""

from __future__ import annotations

import numpy as np

try:
    from lanms._native import locality_aware_nms
except ModuleNotFoundError as error:
    raise ImportError("lanms is not built for this Python: run `pip install -e .` in the checkout") from error

__all__ = ["merge_quadrangle_n9"]


def merge_quadrangle_n9(polys: np.ndarray, thres: float = 0.3) -> np.ndarray:
    """Merge consecutive quads whose IoU is above `thres`, then run standard NMS on what is left.

    Each of the (n, 9) rows is four x, y vertices and a score. So is each row of the result, best first: a merged
    quad is the score-weighted mean of its parts, and has the sum of their scores. IoU is that of the convex hulls.
    Rows with a non-finite value, or a score that is not positive, are dropped.

    >>> merge_quadrangle_n9(np.array([[0, 0, 8, 0, 8, 4, 0, 4, 1], [2, 0, 10, 0, 10, 4, 2, 4, 1]])).tolist()
    [[1.0, 0.0, 9.0, 0.0, 9.0, 4.0, 1.0, 4.0, 2.0]]
    """
    return locality_aware_nms(polys, thres)
