"""Keeping an output folder true to the latest run: no stale results, and none of other images lost."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path, PurePosixPath
from typing import Mapping, Sequence

import numpy as np

from east.datasets.submissions import SUBMISSION_FILE
from east.errors import InputError
from east.geometry.boxes import Boxes
from east.io.files import file_stamp
from east.io.ledger import Record
from east.io.output_folder import OutputFolder
from east.io.pages import Page


class ResultWriter:
    """Writes each page's files, and records what they were made from.

    `settings` is any text that differs when the flags would give other results. With `keeps_boxes`, a record also holds
    its page's boxes, so that a resumed run can score or submit them.
    """

    def __init__(
        self, path: Path, names: Mapping[Page, PurePosixPath], settings: str, model: Path | None, keeps_boxes: bool
    ) -> None:
        self.folder = OutputFolder(path)
        self._names = {page: str(name) for page, name in names.items()}
        self._settings = f"{settings} {file_stamp(model) if model else None}"
        self._keeps_boxes = keeps_boxes

    def finished_records(self) -> dict[Page, Record]:
        """Return the records of the pages that an earlier run has done just as this one would."""
        finished = {}
        for page, name in self._names.items():
            record = self.folder.ledger.records.get(name)
            is_current = record is not None and record.fingerprint == self._fingerprint(page)
            if record and is_current and set(record.files) <= set(self.folder.earlier_files(name)):
                finished[page] = record
        return finished

    def prepare(
        self,
        pages: Sequence[Page],
        suffixes: Sequence[str],
        with_crops: bool,
        with_submission: bool,
        label_paths: Sequence[Path],
        overwrite: bool,
    ) -> None:
        """Refuse if writing these pages' results would lose anything. Then remove what the run will not replace."""
        files = [SUBMISSION_FILE] if with_submission else []
        replaces_results = False
        for page in pages:
            name = self._names[page]
            earlier = self.folder.earlier_files(name)
            files += [f"{name}{suffix}" for suffix in suffixes]
            if with_crops:  # it is not known yet how many there will be
                files += [file for file in earlier if file.endswith(".png")]
            if earlier:
                replaces_results = True
                if not overwrite:
                    self._check_same_source(page)
        self.folder.check_replaceable(files, inputs=[*(page.path for page in self._names), *label_paths])
        self._remove_results_under_other_names(label_paths)
        if replaces_results:
            self.folder.remove_if_ours([SUBMISSION_FILE])

    def write(self, page: Page, found: Boxes, contents: Mapping[str, bytes]) -> Record:
        """Write a page's files, given by suffix, in place of all its earlier ones."""
        name = self._names[page]
        self.remove_earlier_results(page)
        for suffix, content in contents.items():
            self.folder.write(f"{name}{suffix}", content)
        boxes = _as_rows(found) if self._keeps_boxes else []
        files = [f"{name}{suffix}" for suffix in contents]
        record = Record(name, self.folder.source_of(page.path), self._fingerprint(page), files, len(found), boxes)
        self.folder.add_record(record)
        return record

    def remove_earlier_results(self, page: Page) -> None:
        self.folder.remove_if_ours(self.folder.earlier_files(self._names[page]))

    def _remove_results_under_other_names(self, label_paths: Sequence[Path]) -> None:
        """A PDF may have lost pages since the last run, and an image's NAME changes when it gets a namesake."""
        names = set(self._names.values())
        others = [record for record in self.folder.ledger.records.values() if record.name not in names]
        if not others:
            return
        sources = {self.folder.source_of(page.path) for page in self._names}
        labels = {self.folder.source_of(path) for path in label_paths}
        for record in others:
            if record.source in sources:
                self.folder.remove_if_ours(file for file in record.files if file not in labels)

    def _check_same_source(self, page: Page) -> None:
        name = self._names[page]
        record = self.folder.ledger.records.get(name)
        if not record or record.source == self.folder.source_of(page.path):
            return
        if set(record.files) & set(self.folder.earlier_files(name)):
            other = os.path.normpath(self.folder.path / record.source)
            raise InputError(
                f"{self.folder.path / name}.txt: holds the results of {other}, and those of {page.path} would replace "
                "them. Nothing was written: choose another --output_dir, or add --overwrite"
            )

    def _fingerprint(self, page: Page) -> str:
        text = f"{self._settings} {self.folder.source_of(page.path)} {file_stamp(page.path)}"
        return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]


def _as_rows(found: Boxes) -> list[list[float]]:
    """Return a row for each box: its quad, its confidence, and then its curve if it has one."""
    rows = np.column_stack([found.quads.reshape(-1, 8), found.scores]).tolist()
    for number, curve in found.curves.items():
        rows[number] += curve.ravel().tolist()
    return rows


def boxes_in(record: Record) -> Boxes:
    rows = np.array([row[:9] for row in record.boxes]).reshape(-1, 9)
    curves = {number: np.reshape(row[9:], (-1, 2)) for number, row in enumerate(record.boxes) if len(row) > 9}
    return Boxes(rows[:, :8].reshape(-1, 4, 2).astype(int), rows[:, 8], curves)
