"""Folders of each kind of input that the speed benchmark times."""

from __future__ import annotations

from itertools import cycle
from pathlib import Path
from typing import Sequence

import cv2
import numpy as np
from PIL import Image

from benchmarks.prose_pages import render_page
from east.io.images import find_images, read_image

COUNT = 20  # of each large kind
A4_AT_300_DPI, A4_AT_200_DPI = (2480, 3508), (1654, 2339)
PHONE_SIZE = (4032, 3024)
SENSOR_NOISE = 4  # enlarged pictures are smoother than real ones, and would decode too quickly without it
SCENES, FORMS, PAGES, PHOTOS = "720p street scenes", "scanned forms", "300 dpi pages", "12-megapixel photos"


def make_inputs(scenes: Path, forms: Path | None, scratch: Path) -> dict[str, Path]:
    """Return a folder for each kind. The pages are rendered, and the photos are street scenes enlarged."""
    folders = {SCENES: scenes, PAGES: scratch / "pages", PHOTOS: scratch / "photos"}
    if forms:
        folders[FORMS] = forms
    folders[PAGES].mkdir()
    folders[PHOTOS].mkdir()
    for number, scene in enumerate(find_images(scenes)[:COUNT]):
        _page(number, A4_AT_300_DPI).save(folders[PAGES] / f"{number}.jpg", quality=90)
        photo = enlarged_photo(read_image(scene)[:, 160:-160], PHONE_SIZE)
        Image.fromarray(photo).save(folders[PHOTOS] / f"{number}.jpg", quality=90)
    return folders


def enlarged_photo(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    noise = np.empty((size[1], size[0], 3), np.int16)
    cv2.randn(noise, np.zeros(3), np.full(3, float(SENSOR_NOISE)))
    return cv2.add(cv2.resize(image, size, interpolation=cv2.INTER_CUBIC), noise, dtype=cv2.CV_8U)


def make_pdf(path: Path, page_count: int) -> Path:
    """Write a scanned document, whose pages repeat after the tenth."""
    pages = [_page(number, A4_AT_200_DPI) for number in range(10)]
    first, *others = (pages[number % len(pages)] for number in range(page_count))
    first.save(path, save_all=True, append_images=others, resolution=200)
    return path


def link_many(files: Sequence[Path], folder: Path, count: int, prefix: str = "") -> Path:
    """Fill a folder with so many numbered links, which go round the files."""
    folder.mkdir(exist_ok=True)
    for number, file in zip(range(count), cycle(files)):
        (folder / f"{prefix}{number:06}{file.suffix}").symlink_to(file.resolve())
    return folder


def _page(number: int, size: tuple[int, int]) -> Image.Image:
    """Return a page of one or two columns, in type of 9 to 12 points. An A4 page is 595 points wide."""
    font_size = round((9 + number % 4) * size[0] / 595)
    return Image.fromarray(render_page(np.random.default_rng(number), 1 + number % 2, font_size, size=size)[0])
