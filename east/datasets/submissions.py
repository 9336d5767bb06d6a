"""The zip of results that each competition's server takes."""

from __future__ import annotations

import io
import re
import zipfile
from pathlib import Path, PurePosixPath
from typing import Collection, Mapping, NamedTuple

from east.datasets.orientation import shown_to_stored
from east.datasets.results import ResultStyle, format_result
from east.geometry.boxes import Boxes

SUBMISSION_FILE = "submit.zip"


class Submission(NamedTuple):
    prefix: str  # of each file's name
    style: ResultStyle
    dropped_prefix: str = ""  # the start of an image's name that the server wants left out
    on_stored_pixels: bool = False  # whether the server's labels ignore an image's EXIF rotation

    def short_name(self, image_name: str) -> str:
        return image_name[len(self.dropped_prefix) :] if image_name.startswith(self.dropped_prefix) else image_name


SUBMISSIONS = {
    "icdar2013": Submission("res_", ResultStyle(upright=True)),
    "icdar2015": Submission("res_", ResultStyle()),
    "mlt": Submission("res_", ResultStyle(confidences=True), dropped_prefix="ts_", on_stored_pixels=True),
    "rctw": Submission("task1_", ResultStyle(confidences=True)),
}


def usual_submission(names: Collection[PurePosixPath], label_format: str | None) -> str | None:
    """Return the labels' own competition, or else the one whose test images are named as these are."""
    # Most people's own labels are in ICDAR 2015's format, so that alone says nothing.
    if label_format in SUBMISSIONS and label_format != "icdar2015":
        competition = str(label_format)
    elif all(re.fullmatch(r"img_\d+", name.name) for name in names):
        competition = "icdar2015"
    elif all(re.fullmatch(r"ts_img_\d+", name.name) for name in names):
        competition = "mlt"
    else:
        return None
    return None if why_not_submittable(names, competition) else competition


def why_not_submittable(names: Collection[PurePosixPath], competition: str) -> str | None:
    """Return what keeps these images from each getting a file in a submission, or None."""
    if len({SUBMISSIONS[competition].short_name(name.name) for name in names}) < len(names):
        return "a submission has no folders, so its images must all have different names"
    for name in names:
        if re.search("[\ud800-\udfff]", name.name):  # which is how Python holds a file name's undecodable bytes
            return f"{name}: a zip cannot hold this name, as it is not UTF-8. Rename the image"
    return None


def format_submission(found: Mapping[Path, Boxes], names: Mapping[Path, PurePosixPath], competition: str) -> bytes:
    """Return the zip's content, from each image's rounded detections."""
    submission = SUBMISSIONS[competition]
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for image, detections in found.items():
            if submission.on_stored_pixels:
                detections = Boxes(shown_to_stored(detections.quads, image), detections.scores)
            file_name = f"{submission.prefix}{submission.short_name(names[image].name)}.txt"
            archive.writestr(file_name, format_result(detections.without_curves(), submission.style))
    return content.getvalue()
