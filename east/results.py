"""Result files and submissions: writing them, and scoring them against labels."""

from __future__ import annotations

import io
import re
import zipfile
from pathlib import Path, PurePosixPath
from typing import Any, Collection, Mapping, NamedTuple, Sequence

import numpy as np

from east.dataset import as_shown
from east.decoding import Detections
from east.errors import InputError, Problem, raise_errors
from east.geometry import clockwise
from east.images import IMAGE_SUFFIXES, find_images
from east.label_formats import FORMATS, NUMBER, split_quad, split_rectangle
from east.labels import parse_labels
from east.names import LABEL_PREFIX, RESULT_PREFIX, by_image, name_images, pair
from east.scoring import Evaluation
from east.textfiles import TextFile, read_text_files

SUBMISSION = "submit.zip"


class Style(NamedTuple):
    """How a result is written."""

    upright: bool = False  # xmin,ymin,xmax,ymax instead of a quad
    confidences: bool = False  # in a last column
    prefix: str = "res_"  # of its name in a submission


SUBMISSIONS = {
    "icdar2013": Style(upright=True),
    "icdar2015": Style(),
    "mlt": Style(confidences=True),
    "rctw": Style(confidences=True, prefix="task1_"),
}


def rounded(found: Detections) -> Detections:
    """Whole pixels, and still clockwise: one anticlockwise line voids a submission."""
    return Detections(np.array([clockwise(quad) for quad in np.rint(found.quads)], int).reshape(-1, 4, 2), found.scores)


def format_result(found: Detections, style: Style) -> bytes:
    """A line for each `rounded` detection."""
    rows = np.hstack([found.quads.min(1), found.quads.max(1)]) if style.upright else found.quads.reshape(-1, 8)
    endings = (f",{score:.6f}\n" if style.confidences else "\n" for score in found.scores)
    return "".join(",".join(map(str, row)) + ending for row, ending in zip(rows.tolist(), endings)).encode()


def as_json(found: Detections, image: np.ndarray) -> dict[str, Any]:
    """`rounded` detections, as `--json` and the server give them."""
    words = [
        {"quad": quad.tolist(), "box": [*quad.min(0).tolist(), *quad.max(0).tolist()], "confidence": round(score, 6)}
        for quad, score in zip(found.quads, found.scores.tolist())
    ]
    return {"width": image.shape[1], "height": image.shape[0], "words": words}


def parse_result(file: TextFile | None) -> Detections:
    """The quads or upright rectangles in a result file, in its order. Scores are NaN where no number follows them."""
    problems: list[Problem] = []
    quads, scores = [], []
    for line in file.lines(problems) if file else ():
        is_upright = re.fullmatch(rf"{NUMBER}(\s*,\s*{NUMBER}){{3,4}}", line.text)
        try:
            quad, rest = (split_rectangle if is_upright else split_quad)(line.text)
        except ValueError as expected:
            raise InputError(f"{line.place}: expected {expected}, found {line.text[:80]!r}") from expected
        confidence = re.match(rf"({NUMBER})\s*(,|$)", rest)
        quads.append(clockwise(quad))
        scores.append(float(confidence[1]) if confidence else np.nan)
    raise_errors(problems)
    return Detections(np.array(quads).reshape(-1, 4, 2), np.array(scores))


def usual_submission(names: Collection[PurePosixPath], label_format: str | None) -> str | None:
    """The labels' own competition, or ICDAR 2015 if the images are named as its are."""
    stems = {name.name for name in names}
    if len(stems) < len(names):
        return None
    if label_format in SUBMISSIONS and label_format != "icdar2015":
        return label_format
    return "icdar2015" if all(re.fullmatch(r"img_\d+", stem) for stem in stems) else None


def format_submission(found: Mapping[PurePosixPath, Detections], style: Style) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, detections in found.items():
            archive.writestr(f"{style.prefix}{name.name}.txt", format_result(detections, style))
    return content.getvalue()


def score_results(
    gt_path: Path,
    results_path: Path,
    format_name: str | None = None,
    protocol: str | None = None,
    image_folder: Path | None = None,
) -> Evaluation:
    """Score a folder or zip of results against one of labels. An image with no result file has no detections."""
    label_files = by_image((file for file in read_text_files(gt_path) if not _is_stray(file)), LABEL_PREFIX)
    if not label_files:
        raise InputError(f"{gt_path}: no label files (.txt or .gt) found")
    labels = parse_labels(list(label_files.values()), format_name)
    raise_errors(labels.problems)
    label_paths = {file.path.resolve() for file in label_files.values()}
    files = [file for file in read_text_files(results_path) if file.path.resolve() not in label_paths]
    if not files:
        raise InputError(f"{results_path}: no result files (.txt) found")

    results = by_image(files, RESULT_PREFIX, label_files)
    paired = pair(list(label_files), results)
    unpaired = sorted(str(file) for file in set(results.values()) - set(paired) if not _is_stray(file))
    if unpaired:
        raise InputError(f"{unpaired[0]}: no label file in {gt_path} matches this result")

    all_words, form = labels.words, FORMATS[labels.format]
    if form.on_stored_pixels:
        images = images_named(list(label_files), image_folder, gt_path)
        for file, image in zip(label_files.values(), images):
            if not image:
                raise InputError(f"{file}: its image's EXIF says where these boxes are. Name its folder with --images")
        all_words = [as_shown(words, image) for words, image in zip(all_words, images) if image]
    evaluation = Evaluation(protocol or form.protocol)
    for name, words, result in zip(label_files, all_words, paired):
        evaluation.add(name, words, parse_result(result))
    return evaluation


def images_named(names: Sequence[PurePosixPath], folder: Path | None, label_source: Path) -> list[Path | None]:
    """Each name's image, if it is in `folder`, or else beside the labels."""
    source = folder or label_source
    if not folder and not (
        source.is_dir() and any(path.suffix.lower() in IMAGE_SUFFIXES for path in source.rglob("*"))
    ):
        return [None] * len(names)
    images = pair(names, {name: path for path, name in name_images(find_images(source), source).items()})
    if folder and not any(images):
        raise InputError(f"{folder}: none of these images has a label file's name")
    return images


def _is_stray(file: TextFile) -> bool:
    """A README, say, and not the boxes of a photo called readme.jpg."""
    return file.is_paperwork and not re.match(
        rf"\W*(?:{NUMBER}\W+){{3}}{NUMBER}|\s*$", file.content.decode(errors="replace")
    )
