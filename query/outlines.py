"""What two pictures share under a homography, as a polygon."""

from typing import NamedTuple

import numpy as np

from steerdex.query.kernels import MOST_CORNERS, library

CORNERS = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])


class Shared(NamedTuple):
    """Both pictures have their centre at the origin and an area of 1."""

    polygon: np.ndarray
    area: float
    area_in_query: float


def shared_part(view: np.ndarray, stretch: float, query_stretch: float) -> Shared:
    """The part of a picture that `view` takes into the query."""
    polygon, areas = np.empty((MOST_CORNERS, 2)), np.empty(2)
    count = library.share_polygon(view, stretch, query_stretch, polygon, areas)
    return Shared(polygon[:count], *areas.tolist())


def four_corners(polygon: np.ndarray) -> np.ndarray:
    """Drop the corners that add least. The rest go clockwise from the one nearest the top left."""
    while len(polygon) > 4:
        back, on = (np.roll(polygon, it, axis=0) - polygon for it in (1, -1))
        ears = abs(back[:, 0] * on[:, 1] - back[:, 1] * on[:, 0])
        polygon = np.delete(polygon, ears.argmin(), axis=0)
    polygon = polygon.take(range(4), axis=0, mode="clip")
    return np.roll(polygon, -polygon.sum(axis=1).argmin(), axis=0)
