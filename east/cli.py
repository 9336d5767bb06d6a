"""Detect text in pictures, score the results, check a data set, or serve a web page."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path
from typing import Sequence

from east.check import check, describe, summarise
from east.dataset import read_data_set
from east.errors import InputError, run_command
from east.flags import add_label_flags, port, settle_switches
from east.folder import SWITCHES, add_folder_flags, detect_folder
from east.network import SHIPPED_MODELS, OnnxNetwork
from east.results import score_results


def main() -> None:
    run_command(run)


def run(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("east", description=__doc__)
    commands = parser.add_subparsers(required=True, dest="command")

    detect = commands.add_parser("detect", help="find the words in images")
    detect.add_argument("images", type=Path, nargs="+", help="images, or folders of them")
    detect.add_argument("--model", default="accurate", help="accurate (the default), fast, or an ONNX file")
    add_folder_flags(detect)
    detect.set_defaults(action=_detect)

    score = commands.add_parser("score", help="score results by their data set's protocol")
    score.add_argument("labels", type=Path, help="folder or zip of label files")
    score.add_argument("results", type=Path, help="folder or zip of result files")
    score.add_argument("--json", action="store_true", help="print one JSON object")
    score.add_argument("--report", type=Path, nargs="?", const=Path("report.html"), help="write a page (report.html)")
    score.add_argument("--images", type=Path, help="their folder, for a report or MSRA labels (default: the labels')")
    add_label_flags(score, with_protocol=True)
    score.set_defaults(action=_score)

    checker = commands.add_parser("check", help="read a data set as training would, and list its problems")
    checker.add_argument("images", type=Path, help="a folder of images")
    checker.add_argument("--gt_path", type=Path, help="folder or zip of labels, if they are not beside the images")
    checker.add_argument("--json", action="store_true", help="print one JSON object")
    add_label_flags(checker)
    checker.set_defaults(action=_check)

    serve = commands.add_parser("serve", help="a web page, and POST /detect")
    serve.add_argument("--port", type=port, default=8769, help="0 takes any free one (default: 8769)")
    serve.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    serve.add_argument("--model", action="append", default=[], help="an ONNX file to offer first; may be repeated")
    serve.set_defaults(action=_serve)

    flags = parser.parse_args(settle_switches(sys.argv[1:] if argv is None else argv, SWITCHES))
    flags.action(flags)


def _detect(flags: argparse.Namespace) -> None:
    detect_folder(flags.images, flags, lambda threads: OnnxNetwork(flags.model, threads))


def _score(flags: argparse.Namespace) -> None:
    evaluation = score_results(flags.labels, flags.results, flags.label_format, flags.protocol, flags.images)
    if flags.report:
        from east.report import write_report  # the web libraries load only where needed

        write_report(flags.report, evaluation, flags.images, flags.labels)
    print(json.dumps(evaluation.as_dict()) if flags.json else evaluation)


def _check(flags: argparse.Namespace) -> None:
    data_set = check(read_data_set(flags.images, flags.gt_path, flags.label_format))
    counts = summarise(data_set)
    print(json.dumps(counts) if flags.json else describe(data_set))
    if counts["errors"]:
        raise InputError(f"{flags.images}: training would refuse this set until its errors are mended")


def _serve(flags: argparse.Namespace) -> None:
    from east.server import serve

    serve([*flags.model, *SHIPPED_MODELS], flags.host, flags.port)
