"""Detecting in folders of images and PDFs, as eval.py and `east detect` do."""

from __future__ import annotations

import os
import sys
from collections import Counter
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, Callable, Collection, Iterator, Mapping, Sequence

from tqdm import tqdm

from east.datasets.dataset import DataSet, LabelSource, read_data_set, split_validation
from east.datasets.labels import protocol_of
from east.datasets.names import name_images, name_pages
from east.datasets.submissions import SUBMISSION_FILE, format_submission, usual_submission, why_not_submittable
from east.detection.detections import Detections
from east.detection.detector import Detector
from east.detection.network import Network
from east.detection.outputs import Outputs, make_files
from east.detection.parallel import PixelBudget, ThreadPlan, ordered_map
from east.detection.result_writer import ResultWriter, boxes_in
from east.errors import InputError, raise_errors
from east.evaluation.diagnosis import warn_if_labels_are_lines
from east.evaluation.metrics import Evaluation
from east.io.images import IMAGE_SUFFIXES, find_inputs
from east.io.pages import DEFAULT_DPI, Page, PendingPage, list_pages, read_in_order


@dataclass(frozen=True)
class FolderJob:
    """The images to detect in, the files to write for each, and the labels to score against."""

    sources: Sequence[Path]  # images and PDFs, or folders of them
    output_dir: Path
    detector_options: Mapping[str, Any] = field(default_factory=dict)
    dpi: float = DEFAULT_DPI

    outputs: Outputs = field(default_factory=Outputs)
    submission: str | None = None  # by default, the one that the labels or the images' names suggest
    resume: bool = False  # skip the images whose results are there already
    overwrite: bool = False  # replace the results of other images that have the same names

    labels: LabelSource = field(default_factory=LabelSource)  # with no path, nothing is scored
    protocol: str | None = None
    validation_only: bool = False


def detect_folder(job: FolderJob, load_network: Callable[[int], Network]) -> None:
    """Write each image's results, and score them if asked. Unreadable images are named, and fail the run at its end.

    `load_network` is given the number of threads that the network should use.
    """
    names, other_files = _find_and_name(job)
    data_set = _read_labels(job)
    if data_set:
        names = {Page(sample.path): names[Page(sample.path)] for sample in data_set.samples}
    submission = _choose_submission(job, names, data_set)

    plan = ThreadPlan.for_images([page.path for page in names])
    detector = Detector(load_network(plan.network_threads), **job.detector_options)
    keeps_boxes = bool(submission or data_set)
    settings = (detector.spec, job.dpi, job.outputs, keeps_boxes)
    writer = ResultWriter(job.output_dir, names, repr(settings), detector.network.file, keeps_boxes)
    records = writer.finished_records() if job.resume else {}
    remaining = [page for page in names if page not in records]
    label_paths = [sample.label_path for sample in data_set.samples if sample.label_path] if data_set else []
    writer.prepare(remaining, job.outputs.suffixes, job.outputs.crops, bool(submission), label_paths, job.overwrite)
    if records:
        print(f"Going on after the {len(records)} {_unit(names)} that are done already.")

    for page, future in _detect_all(detector, job, remaining, plan.workers):
        try:
            records[page] = writer.write(page, *future.result())
        except InputError as error:
            tqdm.write(f"error: {error}", file=sys.stderr)
            writer.remove_earlier_results(page)  # which would be taken for this run's

    _print_summary(job, sum(record.box_count for record in records.values()), records, other_files)
    found = {page.path: boxes_in(records[page]) for page in names if page in records} if keeps_boxes else {}
    if submission:
        image_names = {page.path: name for page, name in names.items()}
        writer.folder.write(SUBMISSION_FILE, format_submission(found, image_names, submission))
    if len(records) < len(names):
        raise InputError(f"{len(names) - len(records)} of {len(names)} {_unit(names)} could not be read")
    if data_set:
        evaluation = Evaluation(job.protocol or protocol_of(data_set.format))
        for sample in data_set.samples:
            evaluation.add(names[Page(sample.path)], sample.words, found[sample.path])
        print(evaluation)
        warn_if_labels_are_lines(evaluation)


def _detect_all(
    detector: Detector, job: FolderJob, pages: Sequence[Page], workers: int
) -> Iterator[tuple[Page, Future[tuple[Detections, dict[str, bytes]]]]]:
    """Yield each page, in order, with its future boxes and files."""
    budget = PixelBudget()

    def detect(page: PendingPage) -> tuple[Detections, dict[str, bytes]]:
        with budget.reserve(page.pixel_count):
            image = page.get()
            return make_files(detector(image, directions=job.outputs.needs_directions), image, job.outputs)

    with closing(ordered_map(detect, read_in_order(pages, job.dpi), workers)) as futures:
        yield from zip(tqdm(pages, "detecting", unit="image", leave=False, disable=None), futures)


def _print_summary(job: FolderJob, boxes: int, pages: Collection[Page], other_files: Sequence[Path]) -> None:
    written = "Results and pictures" if job.outputs.picture else "Results"
    print(f"Found {boxes} {job.outputs.kind}s in {len(pages)} {_unit(pages)}. {written} are in {job.output_dir}")
    if other_files:
        kinds = Counter(path.suffix.lower() or "no suffix" for path in other_files)
        counts = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common(5))
        print(f"Passed over {len(other_files)} files that are not images ({counts}).")


def _unit(pages: Collection[Page]) -> str:
    return "pages and images" if any(page.number for page in pages) else "images"


def _find_and_name(job: FolderJob) -> tuple[dict[Page, PurePosixPath], list[Path]]:
    """Return each page's NAME, and the other files. Names mirror the folders, from the deepest that holds them all."""
    sources, root = job.sources, job.sources[0]
    if len(sources) > 1:
        sources = [Path(os.path.abspath(source)) for source in sources]
        root = Path(os.path.commonpath(sources))
    is_scored = bool(job.labels.path)  # labels are for images, and for their first pages only
    contents = [find_inputs(source, IMAGE_SUFFIXES if is_scored else [*IMAGE_SUFFIXES, ".pdf"]) for source in sources]
    names = name_images(sorted({image for each in contents for image in each.images}), root)
    pages = [page for path in names for page in ([Page(path)] if is_scored else list_pages(path))]
    return name_pages(pages, names), sorted({file for each in contents for file in each.other_files})


def _choose_submission(job: FolderJob, names: Mapping[Page, PurePosixPath], data_set: DataSet | None) -> str | None:
    if not job.submission:
        return usual_submission(names.values(), data_set.format if data_set else None)
    for page in names:
        if page.number:
            raise InputError(f"{page.path}: a submission is for images, and has no place for pages")
    reason = why_not_submittable(names.values(), job.submission)
    if reason:
        raise InputError(reason)
    return job.submission


def _read_labels(job: FolderJob) -> DataSet | None:
    """Return the data set to score against, if there is one."""
    no_validation = "--validation_only needs --gt_path, and a set of ten images or more"
    if not job.labels.path:
        if job.validation_only:
            raise InputError(no_validation)
        return None
    if len(job.sources) > 1:
        raise InputError("--gt_path scores one folder of images at a time")
    data_set = read_data_set(job.sources[0], job.labels)
    raise_errors(data_set.problems)
    unlabelled = data_set.images_without_labels
    if unlabelled:
        print(f"warning: {len(unlabelled)} images have no labels, and are left out: {unlabelled[0]}", file=sys.stderr)
    if job.validation_only:
        _, data_set.samples = split_validation(data_set.samples)
        if not data_set.samples:
            raise InputError(no_validation)
    return data_set
