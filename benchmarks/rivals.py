"""Time lanms-neo and RapidOCR's detector, with their defaults. Prints JSON for benchmarks/speed.py.

It runs in an environment of its own, as lanms-neo's module has the name of ours.
"""

from __future__ import annotations

import json
import os
import statistics
import sys
import time
import timeit
from importlib.metadata import version

import numpy as np

import lanms


def main(candidates_file: str, images_by_kind: str) -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from rapidocr import RapidOCR  # only now, as it loads ONNX Runtime

    merge = lanms.merge_quadrangle_n9
    candidates = list(np.load(candidates_file).values())
    merging = timeit.repeat(lambda: [merge(rows, 0.2) for rows in candidates], number=1, repeat=15)

    engine = RapidOCR(params={"Global.use_cls": False, "Global.use_rec": False})
    detecting = {}
    for kind, images in json.loads(images_by_kind).items():
        engine(images[0])
        start = time.perf_counter()
        for image in images:
            engine(image)
        detecting[kind] = (time.perf_counter() - start) / len(images)
    figures = {
        "nms": (f"`lanms-neo` {version('lanms-neo')}", statistics.median(merging) / len(candidates)),
        "detector": (f"RapidOCR {version('rapidocr')}'s detector, from file to boxes", detecting),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
