"""Finding and reading pictures."""

from __future__ import annotations

import re
import struct
import warnings
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Iterator

import numpy as np
import pi_heif
from PIL import Image

from east.errors import InputError
from east.geometry import clockwise

FORMAT_SUFFIXES = {
    "AVIF": ".avif",
    "BMP": ".bmp",
    "GIF": ".gif",
    "HEIF": ".heic .heif",
    "JPEG": ".jfif .jpe .jpeg .jpg",
    "JPEG2000": ".jp2",
    "PNG": ".png",
    "PPM": ".pbm .pgm .pnm .ppm",
    "TIFF": ".tif .tiff",
    "WEBP": ".webp",
}
IMAGE_SUFFIXES = " ".join(FORMAT_SUFFIXES.values()).split()
PICTURE_SUFFIX, CROP_SUFFIX = ".boxes.jpg", ".word-{:04d}.png"
OUR_PICTURES = r"\.(boxes\.jpg|word-\d+\.png)$"  # never taken for input

MAX_PIXELS, MAX_SIDE = 200_000_000, 65_500
EXIF_ORIENTATION = 0x0112
# ImageOps.exif_transpose also rewrites the other tags, and fails on a camera's malformed ones.
_TURNS = "FLIP_LEFT_RIGHT ROTATE_180 FLIP_TOP_BOTTOM TRANSPOSE ROTATE_270 TRANSVERSE ROTATE_90"
TURNS = {orientation: Image.Transpose[name] for orientation, name in enumerate(_TURNS.split(), 2)}

pi_heif.register_heif_opener()
# Pillow warns above its own limit, and refuses at twice that.
if Image.MAX_IMAGE_PIXELS:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def find_images(source: Path) -> list[Path]:
    """The images in a folder and its sub-folders, in name order, or the one file given. Hidden files are skipped."""
    if source.is_file():
        return [source]
    if not source.is_dir():
        raise InputError(f"{source}: no such file or folder")
    images = sorted(
        path
        for path in source.rglob("*")
        if path.suffix.lower() in IMAGE_SUFFIXES
        and not re.search(OUR_PICTURES, path.name)
        and (path.is_file() or not path.exists())  # a broken link is kept, to be named as unreadable
        and not any(part.startswith(".") for part in path.relative_to(source).parts)
    )
    if not images:
        raise InputError(f"{source}: no images found (looked for {', '.join(IMAGE_SUFFIXES)})")
    return images


def read_image(file: Path | BinaryIO, name: object = None) -> np.ndarray:
    """(height, width, 3) RGB bytes, as a viewer shows the picture: turned by its EXIF, and on white if see-through."""
    with _opened(file, name or file) as image:
        image.load()  # NumPy would swallow a decoder's error
        if _orientation(image) > 1 and image.format != "TIFF":  # whose decoder turns it
            image = image.transpose(TURNS[_orientation(image)])
        if image.mode.startswith("I"):  # Pillow would clip 16-bit grey at 255
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        if image.mode == "F" and image.getextrema()[1] <= 1:  # type: ignore[operator]
            image = image.point(lambda level: level * 255)
        if image.mode in ("RGBA", "LA", "PA") or "transparency" in image.info:
            see_through, image = image.convert("RGBA"), Image.new("RGB", image.size, "white")
            image.paste(see_through, mask=see_through)
            del see_through
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def verify_image(path: Path) -> tuple[int, int]:
    """Decode a file as cheaply as its format allows, and give the width and height that a viewer shows."""
    with _opened(path, path) as image:
        width, height = image.size
        image.draft("L", (1, 1))
        image.load()
        if image.format == "TIFF":
            return image.size
        return (height, width) if _orientation(image) > 4 else (width, height)


def count_pixels(path: Path) -> int:
    """From the header alone. An unreadable file has none: whatever reads it will name it."""
    try:
        with _opened(path, path) as image:
            return image.width * image.height
    except InputError:
        return 0


def turn_as_shown(quads: np.ndarray, path: Path) -> np.ndarray:
    """Move quads on a file's stored pixels to where a viewer shows them."""
    with _opened(path, path) as image:
        orientation, size = _orientation(image), image.size
    mirrored = (orientation in (2, 3, 7, 8), orientation in (3, 4, 6, 7))
    quads = np.where(mirrored, size - quads, quads)[..., :: -1 if orientation > 4 else 1]
    return np.array([clockwise(quad) for quad in quads]).reshape(-1, 4, 2)


def _orientation(image: Image.Image) -> int:
    orientation = image.getexif().get(EXIF_ORIENTATION)
    return orientation if isinstance(orientation, int) and 1 <= orientation <= 8 else 1


def _stream(file: Path | BinaryIO) -> BinaryIO:
    """Given a path, Pillow would map the file into memory, which scrambles a turned TIFF."""
    return file.open("rb") if isinstance(file, Path) else file


@contextmanager
def _opened(file: Path | BinaryIO, name: object) -> Iterator[Image.Image]:
    too_large = f"{name}: larger than the limit of {MAX_PIXELS // 10**6} megapixels and {MAX_SIDE:,} pixels a side"
    Image.init()
    formats = [known for known in FORMAT_SUFFIXES if known in Image.OPEN]  # another would run Ghostscript
    try:
        with _stream(file) as stream, Image.open(stream, formats=formats) as image:
            if image.width * image.height > MAX_PIXELS or max(image.size) > MAX_SIDE:
                raise InputError(too_large)
            yield image
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(too_large) from error
    except Image.UnidentifiedImageError as error:
        raise InputError(f"{name}: cannot be read as an image (not in a known format)") from error
    except (OSError, EOFError, RuntimeError, SyntaxError, ValueError, struct.error) as error:
        raise InputError(f"{name}: cannot be read as an image ({error})") from error
