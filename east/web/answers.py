"""What the server makes of an upload: its boxes as JSON, or its crops as a zip."""

from __future__ import annotations

import io
import time
import zipfile
from typing import Any, NamedTuple

import numpy as np

from east.detection.detector import Detector
from east.detection.outputs import Outputs, make_files
from east.errors import InputError
from east.io.drawing import preview_url
from east.io.pages import open_document

MAX_PIXELS = 50_000_000  # which takes in a phone's 48-megapixel photos
MAX_PAGES = 50  # in one request
PREVIEW_SIDE = 2400
UPLOAD = "the upload"


class Query(NamedTuple):
    detector: Detector
    upload: bytes
    page: int | None  # from 1; None asks for all
    reading_order: bool


def pages_asked_for(query: Query) -> list[int | None]:
    """Return the page numbers to answer for, or just None for an ordinary image."""
    with open_document(query.upload, UPLOAD, max_pixels=MAX_PIXELS) as document:
        if query.page is not None and not 1 <= query.page <= document.page_count:
            raise InputError(f"page must be a number from 1 to {document.page_count}")
        if query.page or not document.is_paged:
            return [query.page]
        if document.page_count > MAX_PAGES:
            raise InputError(f"{UPLOAD} has over {MAX_PAGES} pages. Ask for one at a time with ?page=N")
        return list(range(1, document.page_count + 1))


def boxes(query: Query, page: int | None, with_preview: bool) -> dict[str, Any]:
    """Return one page's JSON. A preview has the picture, and every box however faint, for the page's slider."""
    image, page_count = _read(query.upload, page)
    start = time.perf_counter()
    candidates = query.detector(image, directions=False, min_confidence=0)
    words = candidates.ranked(query.detector.spec.min_confidence).with_directions(image)
    answer = (words.in_reading_order() if query.reading_order else words).to_dict()
    answer["milliseconds"] = round(1000 * (time.perf_counter() - start))
    if page:
        answer.update(page=page, page_count=page_count)
    if with_preview:
        answer.update(preview=preview_url(image, PREVIEW_SIDE), candidates=candidates.to_dict()["words"])
    return answer


def zipped_crops(query: Query, lines: bool) -> bytes:
    """Return a zip of one page's crops, named as `east detect --crops` ends their names."""
    page, *others = pages_asked_for(query)
    if others:
        raise InputError(f"{UPLOAD} has several pages. Choose one with ?page=N")
    image, _ = _read(query.upload, page)
    outputs = Outputs(lines=lines, reading_order=query.reading_order, picture=False, crops=True)
    _, files = make_files(query.detector(image), image, outputs)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for suffix, crop in files.items():
            if suffix.endswith(".png"):
                archive.writestr(suffix.lstrip("."), crop)
    return content.getvalue()


def _read(upload: bytes, page: int | None) -> tuple[np.ndarray, int]:
    with open_document(upload, UPLOAD, max_pixels=MAX_PIXELS) as document:
        return document.read(page or 1), document.page_count
