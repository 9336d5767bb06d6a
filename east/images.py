"""Finding and reading pictures."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from east.errors import InputError

IMAGE_SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
PICTURE_SUFFIX = ".boxes.jpg"  # our own drawings, which are never taken for input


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
        and not path.name.endswith(PICTURE_SUFFIX)
        and path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(source).parts)
    )
    if not images:
        raise InputError(f"{source}: no images found (looked for {', '.join(sorted(IMAGE_SUFFIXES))})")
    return images


def read_image(path: Path) -> np.ndarray:
    """(height, width, 3) RGB bytes, as a viewer shows the picture: turned by its EXIF, and on white if see-through."""
    try:
        with Image.open(path) as stored:
            image = ImageOps.exif_transpose(stored)
            if image.mode.startswith("I"):  # Pillow would clip 16-bit grey at 255
                image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
            if image.mode in ("RGBA", "LA", "PA") or "transparency" in image.info:
                image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
            return np.asarray(image.convert("RGB"))
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: cannot be read as an image ({error})") from error
