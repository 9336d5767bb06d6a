"""Pictures of detections: boxes drawn on an image, and words cut out of it."""

from __future__ import annotations

import base64

import cv2
import numpy as np

from east.geometry.curves import arc_lengths, centre_line, tangents
from east.geometry.quads import UNIT_SQUARE, Outlines, as_points, edge_lengths
from east.io.images import image_size

BOX_COLOUR = (0, 255, 120)
JPEG_QUALITY = 90
THINNEST_LINE = 2  # pixels
# Along and across, in text heights. A word's box may graze its letters. A line's is round several, and so is looser.
WORD_MARGINS, LINE_MARGINS = (0.2, 0.1), (0.2, 0.05)
MIN_LINE_LENGTH = 8  # text heights. A longer box is cropped as a line


def draw_outlines(image: np.ndarray, outlines: Outlines) -> np.ndarray:
    """Return a copy of an RGB image with the outlines on it."""
    return _draw_on(image.copy(), outlines, BOX_COLOUR)


def jpeg_with_outlines(image: np.ndarray, outlines: Outlines) -> bytes:
    """Draw on the BGR copy that encoding needs anyway, as each copy of a large photo takes a while."""
    picture = _draw_on(_to_bgr(image), outlines, BOX_COLOUR[::-1])
    return _encode(picture, ".jpg", [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])


def _draw_on(picture: np.ndarray, outlines: Outlines, colour: tuple[int, ...]) -> np.ndarray:
    """Draw in place, and return the picture. A dark edge keeps the line visible on any background."""
    points = [np.rint(outline).astype(np.int32) for outline in outlines]
    # A long screenshot is viewed by its width, so its length does not thicken the line.
    width = max(THINNEST_LINE, min(max(picture.shape[:2]), 2 * min(picture.shape[:2])) // 640)
    # Smooth lines take four times as long, which would not show in a picture that is too large to view at full size.
    line_type = cv2.LINE_AA if width == THINNEST_LINE else cv2.LINE_8
    cv2.polylines(picture, points, True, (0, 0, 0), width + 2, line_type)
    cv2.polylines(picture, points, True, colour, width, line_type)
    return picture


def cut_out(image: np.ndarray, quad: np.ndarray) -> np.ndarray:
    """Cut a box out with a small margin, and turn it so that the quad's first edge is the top."""
    word_size = edge_lengths(quad).reshape(2, 2).mean(axis=0)  # the mean of each pair of opposite edges
    is_line = word_size[0] > MIN_LINE_LENGTH * word_size[1]
    margin = np.multiply(LINE_MARGINS if is_line else WORD_MARGINS, word_size.min())
    window, low = surroundings(image, quad, 2 * margin.max())
    corners = UNIT_SQUARE * word_size + margin
    warp = cv2.getPerspectiveTransform((quad - low).astype(np.float32), corners.astype(np.float32))
    width, height = np.ceil(word_size + 2 * margin).astype(int).tolist()
    return cv2.warpPerspective(window, warp, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def unroll(image: np.ndarray, curve: np.ndarray) -> np.ndarray:
    """Cut a curved word out with a small margin, and lay it flat with the curve's first edge as the top."""
    centres, heights = centre_line(curve)
    lengths, height = arc_lengths(centres), heights.mean()
    margins = np.multiply(WORD_MARGINS, height)
    along = np.arange(-margins[0], lengths[-1] + margins[0])
    down = np.arange(-height / 2 - margins[1], height / 2 + margins[1])[:, None] / height
    directions = np.exp(1j * np.angle(np.interp(along, lengths, tangents(centres))))
    past_the_ends = along - along.clip(0, lengths[-1])
    offsets = past_the_ends + 1j * down * np.interp(along, lengths, heights)
    points = as_points(np.interp(along, lengths, centres) + offsets * directions)
    window, origin = surroundings(image, points.reshape(-1, 2), 2)
    source = (points - origin).astype(np.float32)
    return cv2.remap(window, source[..., 0], source[..., 1], cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def surroundings(image: np.ndarray, points: np.ndarray, room: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the window round some points, and its origin. OpenCV warps only images of under 32,768 pixels a side."""
    low = np.clip(points.min(axis=0) - room, 0, image_size(image) - 1).astype(int)
    high = np.maximum(points.max(axis=0) + room + 2, low + 1).astype(int)
    return image[low[1] : high[1], low[0] : high[0]], low


def encode_png(image: np.ndarray) -> bytes:
    return _encode(_to_bgr(image), ".png", [])


def encode_jpeg(image: np.ndarray, quality: int = JPEG_QUALITY) -> bytes:
    return _encode(_to_bgr(image), ".jpg", [cv2.IMWRITE_JPEG_QUALITY, quality])


def preview_url(image: np.ndarray, longest_side: int) -> str:
    """Return a smaller and rougher copy of an image, as a data URL for a web page."""
    scale = min(1, longest_side / max(image.shape[:2]))
    size = np.maximum(np.rint(scale * image_size(image)), 1).astype(int).tolist()
    jpeg = encode_jpeg(cv2.resize(image, size, interpolation=cv2.INTER_AREA), quality=75)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def _to_bgr(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_RGB2BGR)


def _encode(bgr: np.ndarray, suffix: str, options: list[int]) -> bytes:
    is_encoded, content = cv2.imencode(suffix, bgr, options)
    assert is_encoded  # no image is read that is too large for these formats
    return content.tobytes()
