import subprocess
import sys
from pathlib import Path

import numpy as np

from east.labels import Words

ROOT = Path(__file__).resolve().parent.parent


def as_flags(flags):
    return [f"--{name}" if value is True else f"--{name}={value}" for name, value in flags.items()]


def run_script(script, **flags):
    return subprocess.run(
        [sys.executable, ROOT / script, *as_flags(flags)], capture_output=True, text=True, timeout=900
    )


def succeed(script, **flags):
    finished = run_script(script, **flags)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def rectangle(x, y, width, height, degrees=0):
    """A clockwise quad round (x, y), turned anticlockwise on screen."""
    turned = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j])
    turned = (turned.real * width / 2 + 1j * turned.imag * height / 2) * np.exp(-1j * np.radians(degrees))
    return np.column_stack([turned.real + x, turned.imag + y])


def vertex_error(quad, expected):
    """How far apart two quads are, whichever vertex each starts at."""
    return min(np.abs(np.roll(quad, shift, axis=0) - expected).max() for shift in range(4))


def words(quads, ignored=None):
    ignored = [False] * len(quads) if ignored is None else ignored
    return Words(np.array(quads, float).reshape(-1, 4, 2), np.array(ignored, bool), ("",) * len(quads))


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
