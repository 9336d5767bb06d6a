"""Lines, reading order and crops, beside RapidOCR. Each table is made if its data is given."""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import timeit
from collections import Counter
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import NamedTuple, Sequence

import numpy as np
import pypdfium2
import shapely
from PIL import Image

from benchmarks import tables
from benchmarks.prose_pages import render_page
from benchmarks.systems import RIVAL, Systems, add_system_flags
from east import Detections
from east.cli.running import run_command
from east.datasets.dataset import load_samples
from east.datasets.labels import parse_labels
from east.datasets.words import Words
from east.evaluation.metrics import Evaluation
from east.geometry.quads import convex_hulls, rectangle
from east.io.images import read_image_size
from east.io.text_files import read_text_files

SAMPLE_STEP = 10  # every tenth receipt is scored, and every tenth page is read


class Page(NamedTuple):
    path: Path
    texts: Sequence[str]  # in reading order
    centres: np.ndarray


def docbank_pages(folder: Path) -> list[Page]:
    """Return the pages that come with their PDF, whose words are in the order in which LaTeX set them.

    DocBank's own token files cannot serve: they are sorted by height, straight across both columns.
    """
    pages = []
    for image in sorted(folder.glob("*_ori.jpg")):
        paper, index, _ = image.name.rsplit("_", 2)
        if (folder / f"{paper}_black.pdf").exists():
            with pypdfium2.PdfDocument(folder / f"{paper}_black.pdf") as pdf:
                pages.append(_words_on(pdf[int(index)], image))
    return pages


def _words_on(page: pypdfium2.PdfPage, image: Path) -> Page:
    letters = page.get_textpage()
    text = "".join(chr(pypdfium2.raw.FPDFText_GetUnicode(letters, index)) for index in range(letters.count_chars()))
    texts, centres = [], []
    for word in re.finditer(r"[^\s\x02]+", text):  # PDFium puts code 2 for the hyphen at the end of a line
        corners = np.reshape([letters.get_charbox(index) for index in range(*word.span())], (-1, 2))
        x, y = (corners.min(axis=0) + corners.max(axis=0)) / 2 / page.get_size()
        texts.append(word[0])
        centres.append((x, 1 - y))  # a PDF's y runs upward
    return Page(image, texts, np.reshape(centres, (-1, 2)) * read_image_size(image))


def rendered_pages(folder: Path) -> list[Page]:
    """Return pages of one to three columns, of which some are tilted."""
    folder.mkdir(parents=True, exist_ok=True)
    pages = []
    for seed, (columns, size, degrees) in enumerate([(1, 40, 0), (2, 24, 0), (3, 20, 0), (2, 28, 4), (2, 28, -25)]):
        pixels, quads, texts = render_page(np.random.default_rng(seed), columns, size, degrees)
        Image.fromarray(pixels).save(folder / f"{seed}.png")
        pages.append(Page(folder / f"{seed}.png", texts, quads.mean(axis=1)))
    return pages


def count_in_order(page: Page, ordered: Detections) -> np.ndarray:
    """Of the consecutive words that were found, count those in the same box or the next, and all of them.

    Most such pairs lie in one line, where little can go wrong. So the pairs that go down or back are counted apart too.
    """
    words, boxes = shapely.STRtree(convex_hulls(ordered.quads)).query(shapely.points(page.centres), "intersects")
    # A word in two boxes belongs to the one whose centre is nearer. Boxes that hold no word are passed over.
    distances = np.linalg.norm(page.centres[words] - ordered.quads[boxes].mean(axis=1), axis=1)
    nearest_first = np.lexsort([distances, words])
    found, first_of_each = np.unique(words[nearest_first], return_index=True)
    _, places = np.unique(boxes[nearest_first][first_of_each], return_inverse=True)
    is_right = np.isin(np.diff(places), (0, 1))
    moves = np.diff(page.centres[found], axis=0)
    is_break = moves[:, 0] < np.abs(moves[:, 1])
    return np.array([is_right.sum(), len(is_right), is_right[is_break].sum(), is_break.sum()])


def reading_order(systems: Systems, sets: dict[str, list[Page]]) -> None:
    tables.head("pages", "detector", "consecutive words in order, %", "at line breaks, %", "words in a box, %")
    for title, pages in sets.items():
        for name in systems.names:
            found = systems.detect(name, [page.path for page in pages])
            ordered = found if name == RIVAL else [words.in_reading_order() for words in found]
            right, pairs, right_breaks, breaks = np.sum(list(map(count_in_order, pages, ordered)), axis=0)
            all_pairs = sum(max(len(page.texts) - 1, 0) for page in pages)
            tables.row(title, name, *tables.percents(right / pairs, right_breaks / breaks, pairs / all_pairs))


def words_read(systems: Systems, sets: dict[str, list[Page]]) -> None:
    tables.head("pages", "words", *(f"read from {name}'s line crops" for name in systems.names))
    for title, pages in sets.items():
        truths = [_word_counts(" ".join(page.texts)) for page in pages]
        totals = []
        for name in systems.names:
            read = [_word_counts(_tesseract(systems.line_crops(name, page.path))) for page in pages]
            totals.append(sum(sum((truth & words).values()) for truth, words in zip(truths, read)))
        tables.row(title, sum(sum(truth.values()) for truth in truths), *totals)


def _word_counts(text: str) -> Counter[str]:
    return Counter(re.findall(r"[A-Za-z0-9]+", text))


def _tesseract(crops: Sequence[np.ndarray]) -> str:
    """Read each crop as one line. A list of files spares Tesseract a start for each."""
    if not crops:
        return ""
    with TemporaryDirectory() as scratch:
        files = [os.path.join(scratch, f"{number}.bmp") for number in range(len(crops))]
        for file, crop in zip(files, crops):
            Image.fromarray(crop).save(file)
        Path(scratch, "list.txt").write_text("\n".join(files))
        command = ["tesseract", os.path.join(scratch, "list.txt"), "-", "--psm", "7"]
        environment = {**os.environ, "OMP_THREAD_LIMIT": "1"}
        return subprocess.run(command, capture_output=True, text=True, check=True, env=environment).stdout


def score_lines(systems: Systems, title: str, labels: dict[Path, Words], protocol: str) -> None:
    tables.head(title, "P", "R", "F")
    for name in systems.names:
        evaluation = Evaluation(protocol)
        for (image, words), lines in zip(labels.items(), systems.lines(name, list(labels))):
            evaluation.add(PurePosixPath(image.name), words, lines.rounded())
        tables.row(name, *tables.percents(evaluation.score.precision, evaluation.score.recall, evaluation.score.f1))


def sroie_receipts(folder: Path) -> dict[Path, Words]:
    files = read_text_files(folder / "box", [".csv"])[::SAMPLE_STEP]
    labels = parse_labels(files, "icdar2015").words
    return {folder / "img" / f"{file.name.stem}.jpg": words for file, words in zip(files, labels)}


def time_layout() -> None:
    rng = np.random.default_rng(0)
    places = [(x, y) for x in range(50) for y in range(100)]
    word = rectangle(0, 0, 70, 20)
    kinds = {
        "two columns": [word + np.array([80 * x + 40 * (x >= 25), 28 * y]) for x, y in places],
        "a table": [word + np.array([130 * x, 28 * y]) for x, y in places],
        "a table of long cells": [word * (5, 1) + np.array([450 * x, 28 * y]) for x, y in places],
        "one column": [word + np.array([0, 28 * y]) for y in range(len(places))],
        "scattered": [word + rng.uniform(0, 9000, 2) for _ in places],
    }
    tables.head("5,000 words", "ms to find the lines and their order")
    for kind, quads in kinds.items():
        words = Detections(np.array(quads) + rng.normal(0, 0.5, (len(quads), 4, 2)), np.ones(len(quads)))
        tables.row(kind, round(1000 * np.median(timeit.repeat(words.lines, number=1, repeat=5))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--docbank", type=Path, metavar="FOLDER", help="DocBank's sample pages, with their PDFs")
    parser.add_argument("--sroie", type=Path, metavar="FOLDER", help="SROIE's receipts, in img/ and box/")
    parser.add_argument("--td500", type=Path, metavar="FOLDER", help="MSRA-TD500's images, with their labels")
    add_system_flags(parser)
    flags = parser.parse_args()
    systems = Systems.from_flags(flags)

    time_layout()
    if flags.docbank:
        pages, rendered = docbank_pages(flags.docbank), rendered_pages(flags.cache / "rendered")
        reading_order(systems, {"DocBank": pages, "rendered": rendered})
        words_read(systems, {"DocBank": pages[::SAMPLE_STEP], "rendered": rendered})
    if flags.sroie:
        score_lines(systems, "SROIE's phrases", sroie_receipts(flags.sroie), "iou")
    if flags.td500:
        labels = {sample.path: sample.words for sample in load_samples(flags.td500)}
        score_lines(systems, "MSRA-TD500's lines", labels, "td500")


if __name__ == "__main__":
    run_command(main)
