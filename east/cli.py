"""Detect text in pictures, and score the results."""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import Sequence

from east.errors import run_command
from east.folder import add_folder_flags, detect_folder
from east.network import OnnxNetwork
from east.results import score_results


def main() -> None:
    run_command(run)


def run(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("east", description=__doc__)
    commands = parser.add_subparsers(required=True, dest="command")

    detect = commands.add_parser("detect", help="find the words in images")
    detect.add_argument("images", type=Path, help="an image, or a folder of them")
    detect.add_argument("--model", default="accurate", help="a shipped model or an ONNX file (default: accurate)")
    add_folder_flags(detect)
    detect.set_defaults(action=_detect)

    score = commands.add_parser("score", help="score results by the ICDAR 2015 protocol")
    score.add_argument("labels", type=Path, help="folder or zip of label files")
    score.add_argument("results", type=Path, help="folder or zip of result files")
    score.add_argument("--json", action="store_true", help="print one JSON object")
    score.set_defaults(action=_score)

    flags = parser.parse_args(argv)
    flags.action(flags)


def _detect(flags: argparse.Namespace) -> None:
    detect_folder(flags.images, flags, lambda: OnnxNetwork(flags.model))


def _score(flags: argparse.Namespace) -> None:
    score = score_results(flags.labels, flags.results)
    print(json.dumps(score.as_dict()) if flags.json else score)
