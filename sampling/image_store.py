"""Quick access to any part of a training image.

Small images are decoded whole, and kept in memory while there is room. Decoding a 20-megapixel photo for each crop
would starve a GPU, and few of them fit in memory. So a large image is decoded once, and written to disk as a pyramid of
JPEG tiles. A crop then decodes only the few tiles that it covers, at about the size that it needs.
"""

from __future__ import annotations

import io
import math
import zipfile
from itertools import product
from pathlib import Path
from typing import NamedTuple, Sequence

import cv2
import numpy as np

from east.io.images import image_size, read_image, read_image_size
from east.io.output_folder import atomic_write

MAX_UNTILED_PIXELS = 3_000_000
TILE_SIDE = 512
TILE_QUALITY = (cv2.IMWRITE_JPEG_QUALITY, 95, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444)


class ImagePart(NamedTuple):
    """Part of an image, perhaps at a reduced size."""

    pixels: np.ndarray
    origin: np.ndarray  # where its top left corner is in the image
    reduction: np.ndarray  # the image's pixels for each of its own, in x and y

    def to_own_pixels(self, points: np.ndarray) -> np.ndarray:
        return (points - self.origin) / self.reduction

    def shrunk(self, top_left: np.ndarray, bottom_right: np.ndarray, scale: float) -> ImagePart:
        """Return the part that holds a window of the image, at `scale` of the image's size."""
        own_size = image_size(self.pixels)
        start = np.clip(self.to_own_pixels(top_left), 0, own_size - 1).astype(int)
        end = np.clip(np.ceil(self.to_own_pixels(bottom_right)), start + 1, own_size).astype(int)
        covered = (end - start) * self.reduction
        size = np.ceil(covered * scale).astype(int)
        window = self.pixels[start[1] : end[1], start[0] : end[0]]
        pixels = cv2.resize(window, size.tolist(), interpolation=cv2.INTER_AREA)
        return ImagePart(pixels, self.origin + start * self.reduction, covered / size)


class ImageStore:
    """Several processes may share one `tile_folder`. With none, large images are decoded whole like the others."""

    def __init__(self, paths: Sequence[Path], cache_bytes: int, tile_folder: Path | None = None) -> None:
        self._paths = paths
        self._free_bytes = cache_bytes
        self._tile_folder = tile_folder
        self._sizes: dict[int, np.ndarray] = {}
        self._cache: dict[int, np.ndarray] = {}

    def size(self, index: int) -> np.ndarray:
        """Return an image's width and height."""
        if index not in self._sizes:
            self._sizes[index] = np.array(read_image_size(self._paths[index]))
        return self._sizes[index]

    def read(self, index: int, top_left: np.ndarray, bottom_right: np.ndarray, scale: float) -> ImagePart:
        """Return a part that holds at least this window, in enough detail to be shown at `scale`."""
        size = self.size(index)
        if not self._tile_folder or size.prod() <= MAX_UNTILED_PIXELS:
            return ImagePart(self._read_whole(index), np.zeros(2), np.ones(2))
        tile_file = self._tile_folder / f"{index}.zip"
        if not tile_file.exists():
            atomic_write(tile_file, _pack_tiles(read_image(self._paths[index])))
        return _read_tiles(tile_file, size, top_left, bottom_right, scale)

    def _read_whole(self, index: int) -> np.ndarray:
        if index in self._cache:
            return self._cache[index]
        image = read_image(self._paths[index])
        if image.nbytes <= self._free_bytes:  # draws are random, so evicting another image would gain nothing
            self._cache[index] = image
            self._free_bytes -= image.nbytes
        return image


def _level_sizes(size: np.ndarray) -> list[np.ndarray]:
    """Return the size of each level of a pyramid. Each is half of the last, down to a single tile."""
    sizes = [size]
    while sizes[-1].max() > TILE_SIDE:
        sizes.append((sizes[-1] + 1) // 2)
    return sizes


def _pack_tiles(image: np.ndarray) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for level, (width, height) in enumerate(size.tolist() for size in _level_sizes(image_size(image))):
            if level:
                image = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
            for top, left in product(range(0, height, TILE_SIDE), range(0, width, TILE_SIDE)):
                _, tile = cv2.imencode(".jpg", image[top : top + TILE_SIDE, left : left + TILE_SIDE], TILE_QUALITY)
                archive.writestr(f"{level}/{top}/{left}", tile.tobytes())
    return content.getvalue()


def _read_tiles(
    tile_file: Path, size: np.ndarray, top_left: np.ndarray, bottom_right: np.ndarray, scale: float
) -> ImagePart:
    level_sizes = _level_sizes(size)
    # This is the smallest level that need not be enlarged to reach `scale`.
    level = int(np.clip(math.floor(math.log2(1 / scale)), 0, len(level_sizes) - 1))
    level_size = level_sizes[level]
    reduction = size / level_size
    start = np.clip(top_left / reduction, 0, level_size - 1).astype(int) // TILE_SIDE * TILE_SIDE
    end = np.clip(np.ceil(bottom_right / reduction), start + 1, level_size).astype(int)
    rows = []
    with zipfile.ZipFile(tile_file) as archive:
        for top in range(start[1], end[1], TILE_SIDE):
            names = [f"{level}/{top}/{left}" for left in range(start[0], end[0], TILE_SIDE)]
            rows.append(np.hstack([_decode_tile(archive.read(name)) for name in names]))
    return ImagePart(np.vstack(rows), start * reduction, reduction)


def _decode_tile(content: bytes) -> np.ndarray:
    return np.asarray(cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR))
