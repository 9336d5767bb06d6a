"""Which TensorFlow `make setup` installs. Python 3.7 gets 1.15, and later Pythons get 2.

python3.7 -m hardware.choose_tensorflow python     prints the Python to make the environment with
PYTHON -m hardware.choose_tensorflow packages      prints what PYTHON needs besides requirements.txt
PYTHON -m hardware.choose_tensorflow explain       says what PYTHON's TensorFlow will run on, and why
"""

from __future__ import annotations

import sys
from typing import Sequence

from hardware import nvidia
from hardware.nvidia import TENSORFLOW_1, TENSORFLOW_2, Gpu

USE_TENSORFLOW_2 = "For TensorFlow 2 with its own CUDA, run `make setup PYTHON=python3.14 VENV=.venv-tf2`"
USE_CONDA = "environment.yml installs TensorFlow 1.15 with CUDA 10.0 and cuDNN 7"


def why_not_tensorflow_1(gpus: Sequence[Gpu]) -> str | None:
    """Return why TensorFlow 1.15 cannot use these GPUs on this machine, or None if it can."""
    unsuited = nvidia.why_unsuited(gpus, TENSORFLOW_1)
    if unsuited:
        return unsuited
    missing = nvidia.missing_cuda_10_libraries()
    if missing:
        return f"TensorFlow 1.15 needs CUDA 10.0 and cuDNN 7, and {missing[0]} cannot be loaded"
    return None


def remedies(gpus: Sequence[Gpu]) -> str:
    """Say which installations could use these GPUs."""
    ways = []
    if not nvidia.why_unsuited(gpus, TENSORFLOW_1):
        ways.append(USE_CONDA)
    why_not_2 = nvidia.why_unsuited(gpus, TENSORFLOW_2)
    if not why_not_2:
        ways.append(USE_TENSORFLOW_2)
    return ". ".join(ways) or f"No installation suits it as it is: {why_not_2}"


def choose_python(gpus: Sequence[Gpu]) -> str:
    """Choose between this Python, which is 3.7, and python3."""
    if gpus and why_not_tensorflow_1(gpus) and not nvidia.why_unsuited(gpus, TENSORFLOW_2):
        return "python3"
    return sys.executable


def extra_packages(gpus: Sequence[Gpu], is_tensorflow_1: bool) -> str:
    if gpus and not is_tensorflow_1 and not nvidia.why_unsuited(gpus, TENSORFLOW_2):
        return "tensorflow[and-cuda]"
    return ""


def explain(gpus: Sequence[Gpu], is_tensorflow_1: bool) -> str:
    if not gpus:
        return "This machine has no NVIDIA GPU, so TensorFlow will run on the CPU."
    names = " and ".join(sorted({gpu.name for gpu in gpus}))
    problem = why_not_tensorflow_1(gpus) if is_tensorflow_1 else nvidia.why_unsuited(gpus, TENSORFLOW_2)
    if problem:
        return f"This TensorFlow CANNOT use the {names}: {problem}. {remedies(gpus)}."
    if is_tensorflow_1:
        return f"TensorFlow 1.15 can use the {names}, as CUDA 10.0 and cuDNN 7 are installed."
    reason = why_not_tensorflow_1(gpus) or "this is not Python 3.7, which TensorFlow 1.15 needs"
    return f"TensorFlow 2 with its own CUDA can use the {names}. It is not 1.15 because {reason}."


def main(question: str) -> None:
    is_tensorflow_1 = sys.version_info < (3, 8)
    try:
        gpus = nvidia.installed_gpus()
    except nvidia.DriverError as error:
        if question == "explain":
            print(f"There is no usable GPU, as {error}. Mend the driver, delete this environment and set up again.")
            return
        gpus = []
    if question == "python":
        print(choose_python(gpus))
    elif question == "packages":
        print(extra_packages(gpus, is_tensorflow_1))
    else:
        print(explain(gpus, is_tensorflow_1))


if __name__ == "__main__":
    main(*sys.argv[1:])
