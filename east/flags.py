"""Kinds of command-line flag that the commands share."""

from __future__ import annotations

import argparse
import re
from dataclasses import replace

from east.errors import InputError
from east.spec import ModelSpec

THRESHOLDS = {
    "score_threshold": "cells that score above this propose a box",
    "min_confidence": "drop boxes whose confidence is lower",
}


def add_switch(parser: argparse.ArgumentParser, name: str, help: str) -> None:
    """A flag that reads as TensorFlow's do: `--name`, `--name=True` or `--name=False`."""
    parser.add_argument(name, type=boolean, nargs="?", const=True, metavar="True|False", help=help)


def add_thresholds(parser: argparse.ArgumentParser) -> None:
    for name, text in THRESHOLDS.items():
        parser.add_argument(f"--{name}", type=share, metavar="0..1", help=f"{text} (default: the model's own)")


def with_thresholds(spec: ModelSpec, flags: argparse.Namespace) -> ModelSpec:
    return replace(spec, **{name: getattr(flags, name) for name in THRESHOLDS if getattr(flags, name) is not None})


def boolean(text: str) -> bool:
    if text.lower() not in ("true", "false", "1", "0"):
        raise ValueError(text)
    return text.lower() in ("true", "1")


def share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"must be from 0 to 1, not {text}")
    return float(text)


def gpu_list(text: str) -> list[int]:
    """The numbers in `0,1`. An empty list asks for the CPU."""
    numbers = re.findall(r"\d+", text)
    if not re.fullmatch(r"[\d,\s]*", text) or len(set(numbers)) < len(numbers):
        raise InputError(f"--gpu_list must be different GPU numbers separated by commas, not {text!r}")
    return [int(number) for number in numbers]
