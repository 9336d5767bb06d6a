"""Time lanms-neo or RapidOCR's detector, with their defaults. Prints JSON for benchmarks/speed.py.

It runs in an environment of its own, as lanms-neo's module has the name of ours.
"""

from __future__ import annotations

import json
import os
import statistics
import sys
import timeit
from importlib.metadata import version

import numpy as np

import lanms


def time_nms(candidates_file: str) -> tuple[str, float]:
    merge = lanms.merge_quadrangle_n9
    candidates = list(np.load(candidates_file).values())
    merging = timeit.repeat(lambda: [merge(rows, 0.2) for rows in candidates], number=1, repeat=15)
    return f"`lanms-neo` {version('lanms-neo')}", statistics.median(merging) / len(candidates)


def time_detector(*images: str) -> tuple[str, float]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from rapidocr import RapidOCR  # only now, as it loads ONNX Runtime

    engine = RapidOCR(params={"Global.use_cls": False, "Global.use_rec": False})
    engine(images[0])
    seconds = timeit.timeit(lambda: [engine(image) for image in images], number=1)
    return f"RapidOCR {version('rapidocr')}'s detector, from file to boxes", seconds / len(images)


if __name__ == "__main__":
    what, *files = sys.argv[1:]
    print(json.dumps(time_nms(*files) if what == "nms" else time_detector(*files)))
