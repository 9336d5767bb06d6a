"""What to cut out for each box, so that an OCR engine can read it."""

from __future__ import annotations

import numpy as np
import shapely

from east.geometry.quads import as_points
from east.io.drawing import MIN_LINE_LENGTH
from east.layout.shapes import Shapes

# In text heights.
END_ROOM = 3.5  # added at a line's ends, where a short word or a formula that was not found would otherwise be lost
CLEARANCE = 0.3  # between that room and the next box


def crop_outlines(quads: np.ndarray) -> np.ndarray:
    """Lengthen the long ones of some quads, whose first edges are their tops, as far as the next box."""
    outlines = quads.astype(float)
    directions = Shapes.along_first_edges(outlines).directions
    # The ends go first, and the starts get what is left, so that no text is in two crops.
    for vertices, sign in (([1, 2], 1), ([0, 3], -1)):
        boxes = Shapes.along_first_edges(outlines)
        outward = sign * directions
        growth = _free_room(boxes, outward) * (boxes.lengths > MIN_LINE_LENGTH * boxes.heights) * outward
        outlines[:, vertices] += as_points(growth)[:, None]
    return outlines


def _free_room(boxes: Shapes, outward: np.ndarray) -> np.ndarray:
    """Return how far each box may grow in its own outward direction."""
    edges = boxes.centres + outward * boxes.lengths / 2
    reach = (END_ROOM + CLEARANCE) * boxes.heights
    paths = Shapes(edges + outward * reach / 2, outward, reach, boxes.heights / 4)
    growing, met = shapely.STRtree(boxes.polygons()).query(paths.polygons(), "intersects")
    growing, met = growing[growing != met], met[growing != met]
    distances = ((boxes.centres[met] - edges[growing]) / outward[growing]).real
    np.minimum.at(reach, growing, distances - boxes.take(met).extents(outward[growing]) / 2)
    return np.maximum(reach - CLEARANCE * boxes.heights, 0)
