"""Kinds of command-line flag that the commands share."""

from __future__ import annotations

import argparse
import re
from typing import Any, Collection, Sequence

from east.errors import InputError
from east.label_formats import FORMATS
from east.options import OPTIONS, check_options
from east.protocols import PROTOCOLS
from east.spec import ModelSpec

BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


def add_switch(parser: argparse.ArgumentParser, name: str, help: str) -> None:
    """A flag that reads as TensorFlow's do: `--name`, `--name=True` or `--name=False`."""
    parser.add_argument(name, type=boolean, nargs="?", const=True, metavar="True|False", help=help)


def settle_switches(argv: Sequence[str], switches: Collection[str]) -> list[str]:
    """Write `--name=True` for each bare switch, which would take a file name that follows it for its value."""
    followers = [*argv[1:], ""]
    return [
        f"{word}=True" if word in switches and follower.lower() not in BOOLEANS else word
        for word, follower in zip(argv, followers)
    ]


def add_label_flags(parser: argparse.ArgumentParser, with_protocol: bool = False) -> None:
    parser.add_argument("--label_format", choices=FORMATS, help="default: recognised from the labels")
    if with_protocol:
        parser.add_argument("--protocol", choices=PROTOCOLS, help="how to score (default: that of the labels' format)")


def add_options(parser: argparse.ArgumentParser) -> None:
    for name, option in OPTIONS.items():
        text = f"{option.help}; {option.rule.wording} (default: the model's own)"
        parser.add_argument(f"--{name}", type=type(getattr(ModelSpec, name)), metavar="", help=text)


def options_in(flags: argparse.Namespace) -> dict[str, Any]:
    """The options that were given, checked."""
    options = {name: getattr(flags, name) for name in OPTIONS if getattr(flags, name) is not None}
    check_options(options)
    return options


def boolean(text: str) -> bool:
    if text.lower() not in BOOLEANS:
        raise ValueError(text)
    return BOOLEANS[text.lower()]


def port(text: str) -> int:
    if int(text) not in range(2**16):
        raise ValueError(text)
    return int(text)


def gpu_list(text: str) -> list[int]:
    """The numbers in `0,1`. An empty list asks for the CPU."""
    numbers = re.findall(r"\d+", text)
    if not re.fullmatch(r"[\d,\s]*", text) or len(set(numbers)) < len(numbers):
        raise InputError(f"--gpu_list must be different GPU numbers separated by commas, not {text!r}")
    return [int(number) for number in numbers]
