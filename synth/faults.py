"""What a camera, a scanner or a thermal printer does to a clean picture. Each returns it, with a homography."""

from __future__ import annotations

import cv2
import numpy as np

from east.geometry.quads import rectangle, rotation_matrix
from east.io.images import image_size

MIN_SIZE_TO_THRESHOLD = 18  # smaller type falls apart in black and white


def camera(pixels: np.ndarray, font_size: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Show the picture askew on some surface, unevenly lit, soft and noisy."""
    degrees = rng.uniform(-30, 30) if rng.random() < 0.2 else rng.normal(0, 3)
    homography, size = _askew(image_size(pixels), degrees, 0.03, rng)
    surface = 255 * (rng.random(3) * _smooth_noise(size, 12, rng) + rng.random()) / 2
    photo = cv2.warpPerspective(pixels, homography, size, surface.astype(np.uint8), borderMode=cv2.BORDER_TRANSPARENT)
    light = rng.uniform(0.85, 1.1) - rng.uniform(0, 0.45) * _smooth_noise(size, 3, rng)
    return _soft_and_noisy(photo * light * rng.uniform(0.92, 1.04, 3).astype(np.float32), font_size, rng), homography


def scanner(pixels: np.ndarray, font_size: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Turn the page slightly, speckle it, and perhaps make it grey, or black and white as a fax does."""
    homography, size = _askew(image_size(pixels), rng.normal(0, 0.8), 0, rng)
    scan = cv2.warpPerspective(pixels, homography, size, borderValue=(255, 255, 255))
    for x, y in rng.integers(size, size=(int(rng.exponential(60)), 2)).tolist():
        cv2.circle(scan, (x, y), int(rng.integers(2)), (60, 60, 60), cv2.FILLED)
    scan = _soft_and_noisy(scan, font_size, rng)
    if rng.random() < 0.6:
        grey = cv2.cvtColor(scan, cv2.COLOR_RGB2GRAY)
        if font_size > MIN_SIZE_TO_THRESHOLD and rng.random() < 0.7:
            grey = _black_and_white(grey, font_size, rng)
        scan = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
    return scan, homography


def _black_and_white(grey: np.ndarray, font_size: float, rng: np.random.Generator) -> np.ndarray:
    """Threshold a page, with the ragged, clogged or broken strokes of a copy of a copy."""
    soft = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), font_size * rng.uniform(0.01, 0.05))
    paper = float(np.median(soft[::4, ::4]))
    depth = max(paper - float(soft.min()), 60)
    grain = cv2.GaussianBlur(rng.standard_normal(soft.shape[:2], np.float32), (0, 0), 0.8)
    # The cut lies nearer to the paper's level than to the darkest ink's, so that pale and thin strokes are kept.
    cut = paper - depth * rng.uniform(0.13, 0.3)
    return np.where(soft + grain * depth * rng.uniform(0, 0.14) > cut, 255, 0).astype(np.uint8)


def thermal_printer(pixels: np.ndarray, font_size: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Fade the print in patches and in upright streaks, then photograph or scan it."""
    size = image_size(pixels)
    strength = 1 - rng.uniform(0, 0.4) * _smooth_noise(size, 6, rng)
    strength[:, rng.random(size[0]) < rng.uniform(0, 0.04)] *= 0.3
    paper = pixels[0, 0].astype(np.float32)
    faded = (paper + (pixels - paper) * strength).astype(np.uint8)
    return (camera if rng.random() < 0.6 else scanner)(faded, font_size, rng)


def screenshot(pixels: np.ndarray, font_size: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    return pixels, np.eye(3)


def _askew(
    size: np.ndarray, degrees: float, perspective: float, rng: np.random.Generator
) -> tuple[np.ndarray, tuple[int, int]]:
    """Return a homography that turns a picture and moves its corners, and the size that holds the whole result."""
    corners = rectangle(0, 0, *size)
    moved = (corners + rng.normal(0, perspective * size.min(), (4, 2))) @ rotation_matrix(np.radians(degrees))
    moved -= moved.min(axis=0)
    width, height = np.ceil(moved.max(axis=0)).astype(int).tolist()
    return cv2.getPerspectiveTransform(corners.astype(np.float32), moved.astype(np.float32)), (width, height)


def _smooth_noise(size: np.ndarray | tuple[int, int], patches: int, rng: np.random.Generator) -> np.ndarray:
    """Return (height, width, 1) values from 0 to 1 that change about so many times across the picture."""
    return cv2.resize(rng.random((patches, patches), np.float32), (int(size[0]), int(size[1])))[..., None]


def _soft_and_noisy(pixels: np.ndarray, font_size: float, rng: np.random.Generator) -> np.ndarray:
    soft = cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), rng.uniform(0.2, 0.3 + min(font_size / 30, 1.5)))
    noise = rng.uniform(0, 7) * rng.standard_normal((*soft.shape[:2], 1), np.float32)
    return np.clip(soft + noise, 0, 255).astype(np.uint8)
