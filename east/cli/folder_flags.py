"""The flags that eval.py and `east detect` share, and the job that they describe."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Sequence

from east.cli.flags import (
    add_detector_options,
    add_label_flags,
    add_protocol_flag,
    add_switch,
    detector_options,
    label_source,
)
from east.datasets.results import ResultStyle
from east.datasets.submissions import SUBMISSION_FILE, SUBMISSIONS
from east.detection.folder import FolderJob
from east.detection.outputs import Outputs
from east.io.pages import DEFAULT_DPI, check_dpi

SWITCHES = ("--no_write_images", "--validation_only")


def add_folder_flags(parser: argparse.ArgumentParser) -> None:
    output = parser.add_argument_group("output")
    output.add_argument(
        "--output_dir", type=Path, default=Path("output"), metavar="FOLDER", help="where results go (default: output)"
    )
    output.add_argument(
        "--lines", action="store_true", help="give a box for each line of text instead of each word, in reading order"
    )
    output.add_argument(
        "--reading_order", action="store_true", help="list the words as a person reads them, not most confident first"
    )
    output.add_argument(
        "--dpi",
        type=float,
        default=DEFAULT_DPI,
        metavar="N",
        help=f"the resolution at which PDF pages are drawn, and so of their results (default: {DEFAULT_DPI})",
    )
    add_switch(output, "--no_write_images", "write result files, but no pictures")
    shapes = output.add_mutually_exclusive_group()
    shapes.add_argument(
        "--upright", action="store_true", help="write upright rectangles, xmin,ymin,xmax,ymax, instead of quads"
    )
    shapes.add_argument("--polygons", action="store_true", help="write an outline that follows each curved word")
    output.add_argument("--confidences", action="store_true", help="end each line of a result with its confidence")
    output.add_argument("--json", action="store_true", help="also write the words and lines as JSON")
    output.add_argument(
        "--crops", action="store_true", help="also write each box as a straightened picture, for an OCR engine"
    )
    output.add_argument(
        "--submission",
        choices=SUBMISSIONS,
        metavar="COMPETITION",
        help=f"also write {SUBMISSION_FILE} for one of these competitions: {', '.join(SUBMISSIONS)}",
    )
    output.add_argument("--resume", action="store_true", help="skip the images that an earlier run has done already")
    output.add_argument(
        "--overwrite", action="store_true", help="replace the results of other images that have the same names"
    )

    scoring = parser.add_argument_group("scoring")
    scoring.add_argument(
        "--gt_path", type=Path, metavar="LABELS", help="score against this folder, zip or file of labels"
    )
    add_switch(scoring, "--validation_only", "take only the images that training holds out; needs --gt_path")
    add_label_flags(scoring)
    add_protocol_flag(scoring)

    add_detector_options(parser)


def folder_job(sources: Sequence[Path], flags: argparse.Namespace) -> FolderJob:
    check_dpi(flags.dpi)
    return FolderJob(
        sources,
        flags.output_dir,
        detector_options(flags),
        dpi=flags.dpi,
        outputs=Outputs(
            ResultStyle(flags.upright, flags.confidences),
            lines=flags.lines,
            polygons=flags.polygons,
            reading_order=flags.reading_order,
            picture=not flags.no_write_images,
            json=flags.json,
            crops=flags.crops,
        ),
        submission=flags.submission,
        resume=flags.resume,
        overwrite=flags.overwrite,
        labels=label_source(flags.gt_path, flags),
        protocol=flags.protocol,
        validation_only=bool(flags.validation_only),
    )
