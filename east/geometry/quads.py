"""Measuring, ordering, shrinking and trimming quads. An argument called `quads` is (..., 4, 2), and `quad` (4, 2)."""

from __future__ import annotations

import math
from typing import Sequence, Union

import cv2
import numpy as np
import shapely

STRIDE = 4  # input pixels for each cell of a map
SHRINK_RATIO = 0.3
UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])

Outlines = Union[Sequence[np.ndarray], np.ndarray]  # of any lengths, or one array if they are all quads

# For each of the four vertices, the number of another.
_NEXT = [1, 2, 3, 0]
_PREVIOUS = [3, 0, 1, 2]
_OPPOSITE = [2, 3, 0, 1]
_ALONG_TOP_OR_BOTTOM = [1, 0, 3, 2]
_ALONG_LEFT_OR_RIGHT = [3, 2, 1, 0]


def as_complex(points: np.ndarray) -> np.ndarray:
    """Return (..., 2) points as x + iy. Multiplying by a direction of length 1 then turns them clockwise on screen."""
    return points[..., 0] + 1j * points[..., 1]


def as_points(values: np.ndarray) -> np.ndarray:
    return np.stack([values.real, values.imag], axis=-1)


def rectangle(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    """Return an upright rectangle as a quad."""
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)


def bounding_boxes(quads: np.ndarray) -> np.ndarray:
    """Return the upright rectangle round each quad, as a quad."""
    return np.where(UNIT_SQUARE, quads.max(axis=-2, keepdims=True), quads.min(axis=-2, keepdims=True))


def rotated_rectangle(left: float, top: float, width: float, height: float, angle: float) -> np.ndarray:
    """Return an upright rectangle as a quad, after turning it clockwise about its centre by `angle` radians."""
    corners = (UNIT_SQUARE - 0.5) * (width, height)
    return corners @ rotation_matrix(angle) + (left + width / 2, top + height / 2)


def min_area_rectangle(points: np.ndarray) -> np.ndarray:
    """Return the smallest rotated rectangle round (n, 2) points, as a quad from its top left."""
    corners = cv2.boxPoints(cv2.minAreaRect((points - points[0]).astype(np.float32)))
    return from_top_left(clockwise(corners.astype(float) + points[0]))


def to_polygons(outlines: Outlines) -> np.ndarray:
    """Return outlines of any length as shapely geometries. One whose edges cross is mended, as shapely refuses it."""
    if isinstance(outlines, np.ndarray):
        return shapely.make_valid(shapely.polygons(outlines))
    polygons = [shapely.Polygon(outline if len(outline) >= 3 else None) for outline in outlines]
    return shapely.make_valid(np.array(polygons, object))


def convex_hulls(quads: np.ndarray) -> np.ndarray:
    """Return each quad as a shapely geometry, which is valid even if the quad is flat or its edges cross."""
    return shapely.convex_hull(shapely.multipoints(quads))


def edge_vectors(quads: np.ndarray) -> np.ndarray:
    """Return each quad's four edges. Edge i runs from vertex i to the next."""
    return quads[..., _NEXT, :] - quads


def edge_lengths(quads: np.ndarray) -> np.ndarray:
    return np.linalg.norm(edge_vectors(quads), axis=-1)


def text_heights(quads: np.ndarray) -> np.ndarray:
    """Return each quad's shortest edge, which is the height of its text whichever way that runs."""
    return edge_lengths(quads).min(axis=-1)


def signed_area(quads: np.ndarray) -> np.ndarray:
    """Return each quad's area, which is negative if its vertices run anticlockwise."""
    # The area is half the cross product of the two diagonals.
    first = quads[..., 2, :] - quads[..., 0, :]
    second = quads[..., 3, :] - quads[..., 1, :]
    return (first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]) / 2


def tilts(quads: np.ndarray) -> np.ndarray:
    """Return how far each quad is turned from level or upright, in radians within ±π/4, anticlockwise."""
    # Each edge becomes the complex number x - iy, whose angle is anticlockwise on screen.
    edges = edge_vectors(quads) @ np.array([1, -1j])
    # A rectangle's edges point 90° apart. The fourth power makes that 360°, so all four then point the same way
    # and can be added up, with the longer edges counting for more.
    return np.angle((edges**4).sum(axis=-1)) / 4


def rotation_matrix(angle: float) -> np.ndarray:
    """Return the matrix for which `points @ matrix` turns points clockwise on screen, about the origin.

    So `quad @ rotation_matrix(tilt)` makes a quad of that tilt level.
    """
    return np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])


def turns(quads: np.ndarray) -> np.ndarray:
    """Return the cross product of each edge with the next, which is positive where the outline turns clockwise."""
    edges = edge_vectors(quads)
    return edges[..., 0] * edges[..., _NEXT, 1] - edges[..., 1] * edges[..., _NEXT, 0]


def is_self_intersecting(quad: np.ndarray) -> bool:
    """Return whether two edges cross, as in a bow tie, which turns each way twice."""
    return np.sign(turns(quad)).sum() == 0


def clockwise(quad: np.ndarray) -> np.ndarray:
    """Reorder a quad's vertices to run clockwise, with no edges that cross. The first vertex stays first."""
    if is_self_intersecting(quad):
        # Of the three ways to join four points, the one that does not cross itself has the largest area.
        quad = max(quad, quad[[0, 1, 3, 2]], quad[[0, 2, 1, 3]], key=lambda order: abs(signed_area(order)))
    if signed_area(quad) < 0:
        return quad[[0, 3, 2, 1]]
    return quad


def from_top_left(quads: np.ndarray) -> np.ndarray:
    """Renumber clockwise quads to start at the top left, so that the first edge is the top, as RBOX has it."""
    edges = edge_vectors(quads)
    # Opposite edges run opposite ways, so their difference is the direction of the pair.
    directions = edges - edges[..., _OPPOSITE, :]
    rightward = directions[..., 0] / np.maximum(np.linalg.norm(directions, axis=-1), 1e-9)
    return starting_at(quads, rightward.argmax(axis=-1))


def starting_along(quads: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Renumber clockwise quads, so that each one's first edge runs most nearly in its direction, x + iy."""
    angles = np.angle(as_complex(edge_vectors(quads)) * directions.conj()[:, None])
    return starting_at(quads, np.abs(angles).argmin(axis=1))


def starting_at(quads: np.ndarray, first_vertices: np.ndarray) -> np.ndarray:
    """Renumber each quad to start at the given one of its vertices."""
    order = (first_vertices[..., None] + np.arange(4)) % 4
    return np.take_along_axis(quads, order[..., None], axis=-2)


def shrink(quads: np.ndarray, ratio: float | np.ndarray = SHRINK_RATIO) -> np.ndarray:
    """Shrink quads to their cores, which are what the score map marks as text (the paper's section 3.3.1).

    A vertex's reference length is the shorter of its two edges. Both ends of each edge move inward along it, by
    `ratio` of their reference lengths. The longer pair of opposite edges goes first.
    """
    lengths = edge_lengths(quads)[..., None]
    distances = ratio * np.minimum(lengths, lengths[..., _PREVIOUS, :])
    is_wide = lengths[..., ::2, :].sum(axis=-2, keepdims=True) > lengths[..., 1::2, :].sum(axis=-2, keepdims=True)
    quads = _move_ends_inward(quads, distances, along_top_and_bottom=is_wide)  # the long edges
    return _move_ends_inward(quads, distances, along_top_and_bottom=~is_wide)  # the short edges


def _move_ends_inward(quads: np.ndarray, distances: np.ndarray, along_top_and_bottom: np.ndarray) -> np.ndarray:
    """Move each vertex towards the other end of its top or bottom edge, or else of its left or right edge."""
    other_ends = np.where(
        along_top_and_bottom, quads[..., _ALONG_TOP_OR_BOTTOM, :], quads[..., _ALONG_LEFT_OR_RIGHT, :]
    )
    inward = other_ends - quads
    return quads + distances * inward / np.maximum(np.linalg.norm(inward, axis=-1, keepdims=True), 1e-9)


def trim_to_image(quads: np.ndarray, image_size: np.ndarray) -> np.ndarray:
    """Slide the sides of (n, 4, 2) quads inward, until they touch the part that an image of (width, height) shows.

    Clipping each vertex instead would change a tilted box's angle.
    """
    trimmed = quads.astype(float)
    sticks_out = ((quads < 0) | (quads > image_size)).any(axis=(1, 2))
    for index in np.flatnonzero(sticks_out & (signed_area(quads) >= 1)):
        quad = quads[index]
        visible = shapely.intersection(convex_hulls(quad), shapely.box(0, 0, *image_size))
        if visible.area:
            points = _to_box_coordinates(shapely.get_coordinates(visible), quad)
            trimmed[index] = _from_box_coordinates(bounding_boxes(points).clip(-0.5, 0.5), quad)
    return trimmed


def _to_box_coordinates(points: np.ndarray, quad: np.ndarray) -> np.ndarray:
    """Express points in a quad's own coordinates, in which its centre is 0 and its sides are at ±0.5."""
    axes = (UNIT_SQUARE - 0.5).T @ quad  # the mean of its top and bottom edges, and of its left and right ones
    return (points - quad.mean(axis=0)) @ np.linalg.inv(axes)


def _from_box_coordinates(points: np.ndarray, quad: np.ndarray) -> np.ndarray:
    """Go back to pixels, by bilinear interpolation between the quad's four vertices."""
    shares = points[:, None] + 0.5
    return np.where(UNIT_SQUARE, shares, 1 - shares).prod(axis=2) @ quad


def cells_inside(outline: np.ndarray, shape: tuple[int, ...], stride: int = STRIDE) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and columns of the cells of a map whose pixel lies in an outline."""
    corners = outline / stride
    left, top = np.maximum(np.ceil(corners.min(axis=0)), 0).astype(int)
    right, bottom = np.minimum(np.floor(corners.max(axis=0)) + 1, (shape[1], shape[0])).astype(int)
    x, y = np.arange(left, right), np.arange(top, bottom)[:, None]
    inside = np.zeros((len(y), len(x)), bool)
    vertices = corners.tolist()
    # A point is inside if a ray from it to the right crosses an odd number of edges.
    for (x0, y0), (x1, y1) in zip(vertices, [*vertices[1:], vertices[0]]):
        if y0 != y1:
            inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
    rows, columns = np.nonzero(inside)
    return rows + top, columns + left


def cells_filled(quad: np.ndarray, shape: tuple[int, ...], stride: int = STRIDE) -> tuple[np.ndarray, np.ndarray]:
    """Return the cells that cv2.fillPoly marks in a full-size map, of which every `stride`-th pixel is then kept."""
    corners = quad.astype(np.int32)
    # Only the quad's surroundings are drawn, from a corner that is one of the kept pixels.
    first_cell = corners.min(axis=0).clip(0) // stride
    origin = first_cell * stride
    width, height = (np.minimum(corners.max(axis=0) + 1, np.multiply(shape[1::-1], stride)) - origin).clip(0)
    canvas = np.zeros((height, width), np.uint8)
    if canvas.size:
        cv2.fillPoly(canvas, [corners - origin], (1,))
    rows, columns = np.nonzero(canvas[::stride, ::stride])
    return rows + first_cell[1], columns + first_cell[0]
