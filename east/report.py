"""One self-contained HTML page about a set of results: the totals, the curve, and the worst images."""

from __future__ import annotations

import base64
from contextlib import suppress
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from east.drawing import encode
from east.errors import InputError
from east.images import read_image
from east.output_folder import write_whole
from east.results import images_named
from east.scoring import Curve, Evaluation, ScoredImage

PICTURED = 40  # the rest are only listed, which keeps the page to a few megabytes
PICTURE_SIDE = 1280
CURVE_POINTS = 400
SIGNATURE = b'<meta name="generator" content="east score">'


def write_report(path: Path, evaluation: Evaluation, image_folder: Path | None, label_source: Path) -> None:
    """Images come from `image_folder`, or else from beside the labels. Without them, the boxes are drawn on grey."""
    if path.exists() and SIGNATURE not in path.read_bytes():
        raise InputError(f"{path}: would be overwritten, and is not an earlier report. Choose another --report")
    files = images_named([image.name for image in evaluation.images], image_folder, label_source)
    worst_first = sorted(zip(evaluation.images, files), key=lambda entry: -_mistakes(entry[0]))
    curve = evaluation.curve
    pages = jinja2.Environment(loader=jinja2.PackageLoader("east", "pages"), autoescape=True)
    page = pages.get_template("report.html").render(
        figures=evaluation.as_dict(),
        curve=_plot(curve) if curve and len(curve.recall) else None,
        pictured=[_picture(image, file) for image, file in worst_first[:PICTURED]],
        listed=[image for image, _ in worst_first[PICTURED:]],
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, page.encode(errors="replace"))


def _mistakes(image: ScoredImage) -> float:
    score = image.score
    return score.words - score.matched + score.detections - score.correct


def _picture(image: ScoredImage, file: Path | None) -> dict[str, Any]:
    words, found, verdict = image.words, image.found, image.verdict
    shapes = [
        _shape(quad, "ignored" if ignored else "found" if credit else "missed", text)
        for quad, ignored, credit, text in zip(words.quads, words.ignored, verdict.recall.sum(axis=1), words.texts)
    ]
    for quad, score, counted, false in zip(found.quads, found.scores, verdict.counted, verdict.false):
        note = "" if np.isnan(score) else f"confidence {score:.2f}"
        shapes.append(_shape(quad, "false" if false else "matched" if counted else "ignored", note))

    jpeg = None
    size = np.vstack([words.quads.reshape(-1, 2), found.quads.reshape(-1, 2), (640, 360)]).max(axis=0) + 10
    if file:
        with suppress(InputError):  # an image that detection could not read either is drawn on grey
            pixels = read_image(file)
            size, jpeg = pixels.shape[1::-1], base64.b64encode(encode(pixels, "JPEG", PICTURE_SIDE)).decode()
    missed = [shape["note"] for shape in shapes if shape["kind"] == "missed" and shape["note"]]
    return {"name": image.name, "score": image.score, "size": size, "jpeg": jpeg, "shapes": shapes, "missed": missed}


def _shape(quad: np.ndarray, kind: str, note: str) -> dict[str, str]:
    return {"points": " ".join(f"{x:g},{y:g}" for x, y in quad), "kind": kind, "note": note}


def _plot(curve: Curve) -> dict[str, Any]:
    some = np.unique(np.linspace(0, len(curve.recall) - 1, CURVE_POINTS).astype(int))
    best = curve.f1.argmax()
    return {
        "points": list(zip(curve.recall[some], curve.precision[some])),
        "best": {name: getattr(curve, name)[best] for name in ("confidence", "precision", "recall", "f1")},
    }
