"""Result files and submissions: writing them, and scoring them against labels."""

from __future__ import annotations

import io
import re
import zipfile
from pathlib import Path, PurePosixPath
from typing import Collection, Mapping

import numpy as np

from east.dataset import LABEL_PREFIX, by_image, pair
from east.errors import InputError
from east.geometry import clockwise
from east.labels import parse_labels, parse_quad
from east.scoring import Score, score_image
from east.textfiles import TextFile, read_text_files

RESULT_PREFIX = "res_"
SUBMISSION = "submit.zip"


def round_quads(quads: np.ndarray) -> np.ndarray:
    """Whole pixels, and still clockwise: one anticlockwise line voids a submission."""
    return np.array([clockwise(quad) for quad in np.rint(quads)], int).reshape(-1, 4, 2)


def format_result(quads: np.ndarray) -> bytes:
    """A line for each of the quads that `round_quads` gave."""
    return "".join(",".join(map(str, quad.ravel())) + "\n" for quad in quads).encode()


def parse_result(file: TextFile) -> np.ndarray:
    """The (n, 4, 2) quads in a result file. A confidence or text after the coordinates is skipped."""
    return np.array([parse_quad(line, place)[0] for place, line in file.lines()]).reshape(-1, 4, 2)


def can_submit(names: Collection[PurePosixPath]) -> bool:
    """Whether these images are named as the ICDAR server expects."""
    stems = {name.name for name in names}
    return len(stems) == len(names) and all(re.fullmatch(r"img_\d+", stem) for stem in stems)


def format_submission(quads_by_name: Mapping[PurePosixPath, np.ndarray]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, quads in quads_by_name.items():
            archive.writestr(f"{RESULT_PREFIX}{name.name}.txt", format_result(quads))
    return content.getvalue()


def score_results(gt_path: Path, results_path: Path) -> Score:
    """Score a folder or zip of results against one of labels. An image with no result file has no detections."""
    labels = by_image(read_text_files(gt_path), LABEL_PREFIX)
    if not labels:
        raise InputError(f"{gt_path}: no label files (.txt) found")
    label_paths = {file.path.resolve() for file in labels.values()}
    files = [file for file in read_text_files(results_path) if file.path.resolve() not in label_paths]
    if not files:
        raise InputError(f"{results_path}: no result files (.txt) found")

    results = by_image(files, RESULT_PREFIX)
    paired = pair(list(labels), results)
    unpaired = sorted(str(file) for file in set(results.values()) - set(paired))
    if unpaired:
        raise InputError(f"{unpaired[0]}: no label file in {gt_path} matches this result")
    found = (parse_result(file) if file else np.empty((0, 4, 2)) for file in paired)
    return sum(map(score_image, parse_labels(list(labels.values())), found), Score())
