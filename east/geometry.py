"""Quads and rotated boxes. Every module keeps to these coordinates:

+--> x          0 ------ top ------ 1      A quad is four (x, y) vertices, clockwise on screen.
|               |         |         |      An RBOX is a pixel's distances to the top, right, bottom and left
v y           left ---- pixel --- right    edge, then the box's angle: radians within ±π/4, anticlockwise
                |         |         |      on screen. Map cell (row i, column j) stands for the input pixel
                3 ----- bottom ---- 2      (STRIDE * j, STRIDE * i).
"""

from __future__ import annotations

import math

import cv2
import numpy as np
import shapely

STRIDE = 4
SHRINK_RATIO = 0.3
UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])

_NEXT = [1, 2, 3, 0]
_PREVIOUS = [3, 0, 1, 2]


def signed_area(quads: np.ndarray) -> np.ndarray:
    """The area of each (..., 4, 2) quad, negative where it runs anticlockwise."""
    first, second = quads[..., 2, :] - quads[..., 0, :], quads[..., 3, :] - quads[..., 1, :]
    return (first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]) / 2


def edge_lengths(quads: np.ndarray) -> np.ndarray:
    """The four edges of each (..., 4, 2) quad. Edge i runs from vertex i to the next."""
    return np.linalg.norm(quads[..., _NEXT, :] - quads, axis=-1)


def tilts(quads: np.ndarray) -> np.ndarray:
    """How far each (..., 4, 2) quad's longer sides are from level or upright: radians within ±π/4, anticlockwise."""
    edges = (quads[..., _NEXT, :] - quads) @ np.array([1, -1j])
    return np.angle((edges**4).sum(axis=-1)) / 4


def levelling(tilt: float) -> np.ndarray:
    """`points @ levelling(tilt)` turns them about the origin, so that what had this tilt lies level."""
    return np.array([[math.cos(tilt), math.sin(tilt)], [-math.sin(tilt), math.cos(tilt)]])


def is_twisted(quad: np.ndarray) -> bool:
    """Whether two edges cross. A bow tie turns each way twice."""
    edges = quad[_NEXT] - quad
    turns = edges[:, 0] * edges[_NEXT, 1] - edges[:, 1] * edges[_NEXT, 0]
    return (turns > 0).sum() == (turns < 0).sum()


def hulls(quads: np.ndarray) -> np.ndarray:
    """Each (..., 4, 2) quad's convex outline for shapely, which is valid even if the quad is twisted or flat."""
    return shapely.convex_hull(shapely.multipoints(quads))


def rectangle(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)


def bounds(quads: np.ndarray) -> np.ndarray:
    """The upright rectangle round each (..., 4, 2) quad, as a quad."""
    return np.where(UNIT_SQUARE, quads.max(axis=-2, keepdims=True), quads.min(axis=-2, keepdims=True))


def clockwise(quad: np.ndarray) -> np.ndarray:
    """The same vertices, from the same start, running clockwise with no edges that cross."""
    if is_twisted(quad):
        quad = max(quad, quad[[0, 1, 3, 2]], quad[[0, 2, 1, 3]], key=lambda order: abs(signed_area(order)))
    return quad if signed_area(quad) >= 0 else quad[[0, 3, 2, 1]]


def from_top_left(quads: np.ndarray) -> np.ndarray:
    """Clockwise (..., 4, 2) quads, each from the vertex that makes its first edge the top, as RBOX has it."""
    edges = quads[..., _NEXT, :] - quads
    sides = edges - edges[..., [2, 3, 0, 1], :]  # each edge together with its opposite
    rightward = sides[..., 0] / np.maximum(np.linalg.norm(sides, axis=-1), 1e-9)
    order = (rightward.argmax(axis=-1)[..., None] + np.arange(4)) % 4
    return np.take_along_axis(quads, order[..., None], axis=-2)


def shrink(quads: np.ndarray, ratio: float = SHRINK_RATIO) -> np.ndarray:
    """Move both ends of each edge of (..., 4, 2) quads inward along it, by `ratio` of that vertex's shorter edge.

    The longer pair of edges goes first.
    """
    lengths = edge_lengths(quads)[..., None]
    moves = ratio * np.minimum(lengths, lengths[..., _PREVIOUS, :])
    is_wide = lengths[..., ::2, :].sum(axis=-2, keepdims=True) > lengths[..., 1::2, :].sum(axis=-2, keepdims=True)
    for across in (is_wide, ~is_wide):
        edges = np.where(across, quads[..., [1, 0, 3, 2], :], quads[..., ::-1, :]) - quads
        quads = quads + moves * edges / np.maximum(np.linalg.norm(edges, axis=-1, keepdims=True), 1e-9)
    return quads


def trim(quads: np.ndarray, extent: np.ndarray) -> np.ndarray:
    """Slide the sides of (n, 4, 2) quads inward, until they touch the part that a picture of `extent` (x, y) shows."""
    trimmed = quads.astype(float)
    for index in np.flatnonzero(((quads < 0) | (quads > extent)).any(axis=(1, 2)) & (signed_area(quads) >= 1)):
        quad = quads[index]
        shown = shapely.intersection(hulls(quad), shapely.box(0, 0, *extent))
        if shown.area:
            # As shares of the way along and across the box, from its centre.
            axes = (UNIT_SQUARE - 0.5).T @ quad
            shares = (shapely.get_coordinates(shown) - quad.mean(axis=0)) @ np.linalg.inv(axes)
            corners = np.where(UNIT_SQUARE, shares.max(axis=0), shares.min(axis=0)).clip(-0.5, 0.5) + 0.5
            trimmed[index] = np.where(UNIT_SQUARE, corners[:, None], 1 - corners[:, None]).prod(axis=2) @ quad
    return trimmed


def cells_inside(quad: np.ndarray, shape: tuple[int, ...], stride: int = STRIDE) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the cells of a map whose pixel lies in the quad.

    cv2.fillPoly would also fill the cells that the outline touches, which doubles the height of small text.
    """
    corners = quad / stride
    left, top = np.maximum(np.ceil(corners.min(axis=0)), 0).astype(int)
    right, bottom = np.minimum(np.floor(corners.max(axis=0)) + 1, (shape[1], shape[0])).astype(int)
    x, y = np.arange(left, right), np.arange(top, bottom)[:, None]
    inside = np.zeros((len(y), len(x)), bool)
    for (x0, y0), (x1, y1) in zip(corners, corners[_NEXT]):
        if y0 != y1:  # even-odd rule: count the edges that a ray to the right crosses
            inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
    rows, columns = np.nonzero(inside)
    return rows + top, columns + left


def encode_rbox(quad: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """The (n, 5) RBOX, from each of (n, 2) pixels, of the minimum-area rectangle round a quad."""
    # OpenCV's versions differ in which edge gives the angle, but all agree modulo 90°.
    degrees = cv2.minAreaRect((quad - quad[0]).astype(np.float32))[2]
    angle = math.radians((45 - degrees) % 90 - 45)
    cos, sin = math.cos(angle), math.sin(angle)
    outward = np.array([[-sin, -cos], [cos, -sin], [sin, cos], [-cos, sin]]).T  # top, right, bottom, left
    distances = (quad @ outward).max(axis=0) - pixels @ outward
    return np.column_stack([distances, np.full(len(pixels), angle)])


def decode_rbox(rboxes: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """The (n, 4, 2) rectangles, from their top left vertex, that (n, 5) RBOXes at (n, 2) pixels describe."""
    top, right, bottom, left, angle = rboxes.astype(float).T
    along, down = np.array([-left, right, right, -left]), np.array([-top, -top, bottom, bottom])
    cos, sin = np.cos(angle), np.sin(angle)
    return pixels[:, None] + np.array([along * cos + down * sin, down * cos - along * sin]).T
