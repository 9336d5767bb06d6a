"""What detection costs: as a whole process, and stage by stage."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import time
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any, Callable, NamedTuple, Sequence

import numpy as np

from east import Detector
from east.detection.network import Network
from east.io.drawing import jpeg_with_outlines
from east.io.images import find_images, read_image

# A child's own peak. wait4's figure starts from the size of the process that forked it.
REPORTING_EAST = """
import atexit, east.cli.commands
atexit.register(lambda: print(open("/proc/self/status").read()))
east.cli.commands.main()
"""


class Cost(NamedTuple):
    seconds: float  # for each image
    core_seconds: float  # for each image too
    first_result_seconds: float
    peak_mb: float


def run_whole_process(flags: str, images: Path, output: Path) -> Cost:
    """Run `east detect` with few flags, so it writes pictures too."""
    command = [sys.executable, "-c", REPORTING_EAST, "detect", images, *flags.split(), "--output_dir", output]
    start, core_seconds_before = time.perf_counter(), _core_seconds_of_children()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not any(output.glob("*.txt")):
            time.sleep(0.01)
        first_result = time.perf_counter() - start
        printed, _ = process.communicate()
    if process.returncode:
        sys.exit(process.returncode)
    seconds, core_seconds = time.perf_counter() - start, _core_seconds_of_children() - core_seconds_before
    count, peak_mb = len(find_images(images)), int(re.findall(r"VmHWM:\s*(\d+)", printed)[0]) / 1024
    return Cost(seconds / count, core_seconds / count, first_result, peak_mb)


def _core_seconds_of_children() -> float:
    times = os.times()
    return times.children_user + times.children_system


def stage_seconds(detector: Detector, paths: Sequence[Path]) -> dict[str, float]:
    """Return the mean time of each stage, for one image at a time."""
    spent: dict[str, float] = defaultdict(float)

    def timed(stage: str, work: Callable, *arguments: Any) -> Any:
        start = time.perf_counter()
        result = work(*arguments)
        spent[stage] += (time.perf_counter() - start) / len(paths)
        return result

    class TimedNetwork(Network):
        spec = detector.spec

        def __call__(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            return timed("network", detector.network, image)

    detector(paths[0])
    for path in paths:
        image = timed("reading", read_image, path)
        found = timed("resizing and decoding", partial(Detector(TimedNetwork()), directions=False), image)
        timed("drawing and encoding", jpeg_with_outlines, image, found.outlines)
    spent["resizing and decoding"] -= spent["network"]
    return spent
