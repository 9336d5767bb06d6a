"""One self-contained HTML page about a set of results: the totals, the curve, and the worst images."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any, Iterator

import jinja2
import numpy as np

from east.errors import InputError
from east.evaluation.metrics import Curve, Evaluation, ScoredImage
from east.evaluation.scoring import find_images_named
from east.io.drawing import preview_url
from east.io.images import image_size, read_image
from east.io.output_folder import atomic_write

PICTURED = 40  # the rest are only listed, which keeps the page to a few megabytes
PICTURE_SIDE = 1280
PLOTTED_POINTS = 400
SIGNATURE = b'<meta name="generator" content="east score">'


def write_report(path: Path, evaluation: Evaluation, image_folder: Path | None, label_source: Path) -> None:
    """Write the page. Images come from `image_folder` or from beside the labels. Without one, boxes lie on grey."""
    if path.exists() and SIGNATURE not in path.read_bytes():
        raise InputError(f"{path}: would be overwritten, and is not an earlier report. Choose another --report")
    files = find_images_named([image.name for image in evaluation.images], image_folder, label_source)
    worst_first = sorted(zip(evaluation.images, files), key=lambda entry: -_mistakes(entry[0]))
    curve = evaluation.curve
    pages = jinja2.Environment(loader=jinja2.PackageLoader("east.web", "pages"), autoescape=True)
    page = pages.get_template("report.html").render(
        figures=evaluation.as_dict(),
        curve=_plot(curve) if curve and len(curve.recall) else None,
        pictured=[_picture(image, file) for image, file in worst_first[:PICTURED]],
        listed=[image for image, _ in worst_first[PICTURED:]],
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    atomic_write(path, page.encode(errors="replace"))


def _mistakes(image: ScoredImage) -> float:
    score = image.score
    return score.words - score.matched + score.detections - score.correct


def _picture(image: ScoredImage, file: Path | None) -> dict[str, Any]:
    """Return what the template needs to show one image with its boxes."""
    shapes = [*_word_shapes(image), *_box_shapes(image)]
    # With no image, the grey area is large enough for every box.
    points = np.vstack([image.words.quads.reshape(-1, 2), image.found.quads.reshape(-1, 2), (640, 360)])
    size, url = points.max(axis=0) + 10, None
    if file:
        with suppress(InputError):  # detection could not read this image either
            pixels = read_image(file)
            size = image_size(pixels)
            url = preview_url(pixels, PICTURE_SIDE)
    missed = [shape["note"] for shape in shapes if shape["kind"] == "missed" and shape["note"]]
    return {"name": image.name, "score": image.score, "size": size, "url": url, "shapes": shapes, "missed": missed}


def _word_shapes(image: ScoredImage) -> Iterator[dict[str, str]]:
    matches = image.matches
    for index, (outline, text) in enumerate(zip(image.words.outlines, image.words.texts)):
        if not matches.counted_words[index]:
            yield _shape(outline, "ignored", text)
        else:
            yield _shape(outline, "found" if matches.word_credit[index] else "missed", text)


def _box_shapes(image: ScoredImage) -> Iterator[dict[str, str]]:
    matches = image.matches
    for index, (outline, score) in enumerate(zip(image.found.outlines, image.found.scores)):
        note = "" if np.isnan(score) else f"confidence {score:.2f}"
        if not matches.counted_boxes[index]:
            yield _shape(outline, "ignored", note)
        else:
            yield _shape(outline, "matched" if matches.box_credit[index] else "false", note)


def _shape(outline: np.ndarray, kind: str, note: str) -> dict[str, str]:
    return {"points": " ".join(f"{x:g},{y:g}" for x, y in outline), "kind": kind, "note": note}


def _plot(curve: Curve) -> dict[str, Any]:
    plotted = np.unique(np.linspace(0, len(curve.recall) - 1, PLOTTED_POINTS).astype(int))
    best, threshold = curve.best_threshold()
    return {
        "points": list(zip(curve.recall[plotted], curve.precision[plotted])),
        "best": {name: getattr(curve, name)[best] for name in ("precision", "recall", "f1")},
        "threshold": threshold,
    }
