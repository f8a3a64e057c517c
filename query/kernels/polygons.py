"""What two pictures share under a homography. Both have their centre at 0 and an area of 1."""

from steerdex.native.compiler import Doubles, compiled, export, scratch_sizes
from steerdex.native.simd import at
from steerdex.query.kernels import MOST_CORNERS


@export
@scratch_sizes(other=lambda: 2 * MOST_CORNERS)
def share_polygon(
    view: Doubles,
    stretch: float,
    query_stretch: float,
    polygon: Doubles,
    areas: Doubles,
    other: Doubles,
) -> int:
    """The part of a picture that `view` takes into the query, by Sutherland and Hodgman's clip.

    Returns the number of its corners. `areas` gets its own, and that which it has in the query.
    """
    count = 4
    for corner in range(count):  # clockwise from the top left
        polygon[2 * corner] = (0.5 if 0 < corner < 3 else -0.5) * stretch
        polygon[2 * corner + 1] = (0.5 if corner > 1 else -0.5) / stretch
    for axis in range(2):
        half, row = 0.5 / query_stretch if axis else 0.5 * query_stretch, at(view, 3 * axis)
        count = _clip(polygon, count, at(view, 6), half, row, 1, other)
        count = _clip(other, count, at(view, 6), half, row, -1, polygon)
    for i in range(0, 2 * count, 2):
        x, y = polygon[i], polygon[i + 1]
        depth = view[6] * x + view[7] * y + view[8]
        other[i] = (view[0] * x + view[1] * y + view[2]) / depth
        other[i + 1] = (view[3] * x + view[4] * y + view[5]) / depth
    areas[0], areas[1] = _area(polygon, count), _area(other, count)
    return count


@compiled
def _clip(
    corners: Doubles, count: int, depth: Doubles, half: float, row: Doubles, sign: int, out: Doubles
) -> int:
    """Keep what lies inside one edge of the query."""
    a, b = half * depth[0] + sign * row[0], half * depth[1] + sign * row[1]
    c, kept = half * depth[2] + sign * row[2], 0
    for i in range(count):
        here, last = at(corners, 2 * i), at(corners, 2 * ((i or count) - 1))
        inset, last_inset = a * here[0] + b * here[1] + c, a * last[0] + b * last[1] + c
        if (inset > 0) != (last_inset > 0) and kept < MOST_CORNERS:
            share = inset / (inset - last_inset)
            out[2 * kept] = here[0] + share * (last[0] - here[0])
            out[2 * kept + 1] = here[1] + share * (last[1] - here[1])
            kept += 1
        if inset > 0 and kept < MOST_CORNERS:
            out[2 * kept], out[2 * kept + 1] = here[0], here[1]
            kept += 1
    return kept


@compiled
def _area(corners: Doubles, count: int) -> float:
    twice = 0.0
    for i in range(count):
        here, last = at(corners, 2 * i), at(corners, 2 * ((i or count) - 1))
        twice += here[0] * last[1] - here[1] * last[0]
    return abs(twice) / 2
