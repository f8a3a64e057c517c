"""The grain of each rung: statistics of steered responses that no turn of the picture changes.

docs/features.md gives every formula.
"""

from steerdex.indexer.kernels.ladder import rung_size
from steerdex.indexer.kernels.matrices import MATRIX, WIDTH, log_covariance, put_triangle
from steerdex.indexer.kernels.steering import FINE, RESPONSES, steer_row, steering_size
from steerdex.indexer.local import (
    CELL,
    FOURFOLD_MAPS,
    GRAIN_ENTRIES,
    GRAIN_PLANES,
    PLAIN_MAPS,
    TWOFOLD_MAPS,
)
from steerdex.native import LANES
from steerdex.native.arithmetic import add_fours, log, padded
from steerdex.native.compiler import Floats, Int32s, compiled, export, scratch_sizes
from steerdex.native.simd import (
    at,
    fma,
    least,
    load,
    magnitude,
    splat,
    sqrt,
    store,
    total,
)

# The planes, in order. Each run has the fine filters' maps, then the coarse ones'.
STRENGTHS, SHAPES, BALANCE, SPARSITY = 0, 6, 18, 19
TWOFOLD, FOURFOLD = PLAIN_MAPS, PLAIN_MAPS + 2 * TWOFOLD_MAPS

NOISE = 0.25  # as energy: what is fainter than this has no shape
FAINTEST = 0.15  # keeps the logarithm of a flat cell's strength finite
STRENGTH_WEIGHT, SHAPE_WEIGHT, TURNING_WEIGHT, MEANS_WEIGHT = 2, 6, 4, 1
SPARSE_AREA = 150 * 150  # a larger rung has samples enough in every other row
SPAN = CELL * LANES  # pixels, whose cells fill one vector


@compiled
def _cell_room(shapes: Int32s) -> int:
    return padded((shapes[0] // CELL) * (shapes[1] // CELL)) + LANES


@compiled
def _row_room(shapes: Int32s) -> int:
    return (shapes[1] + SPAN - 1) // SPAN * SPAN


@export
@scratch_sizes(
    maps=lambda shapes: GRAIN_PLANES * _cell_room(shapes),
    rows=lambda shapes: (GRAIN_PLANES + CELL * RESPONSES) * _row_room(shapes),
    work=lambda shapes: max(steering_size(shapes[1] + 0), 3 * MATRIX + 2 * WIDTH),
)
def describe_grain(
    ladder: Floats,
    shapes: Int32s,
    rungs: int,
    out: Floats,
    maps: Floats,
    rows: Floats,
    work: Floats,
) -> None:
    """Fill GRAIN_ENTRIES numbers for each rung."""
    room, gap = _cell_room(shapes), _row_room(shapes)
    responses = at(rows, GRAIN_PLANES * gap)
    for i in range(GRAIN_PLANES * gap):  # rows are pooled past their ends
        rows[i] = 0
    for rung in range(rungs):
        height, width = shapes[2 * rung] + 0, shapes[2 * rung + 1] + 0
        across, step = width // CELL, 2 if height * width > SPARSE_AREA else 1
        for cell_row in range(height // CELL):
            for scale in range(2):
                for i in range(CELL // step):
                    y, row = cell_row * CELL + i * step, at(responses, i * RESPONSES * gap)
                    steer_row(ladder, height, width, y, FINE + scale, row, gap, work)
                _add_rows(responses, CELL // step, width, scale, rows, gap)
            _pool(rows, gap, across, step / CELL**2, at(maps, cell_row * across), room)
        cells, entries = height // CELL * across, at(out, rung * GRAIN_ENTRIES)
        entries = _describe_group(maps, room, cells, PLAIN_MAPS, 1, entries, work)
        for first, count in ((TWOFOLD, TWOFOLD_MAPS), (FOURFOLD, FOURFOLD_MAPS)):
            entries = _describe_group(at(maps, first * room), room, cells, count, 2, entries, work)
        ladder = at(ladder, rung_size(shapes, rung))


@compiled
def _add_rows(
    responses: Floats, count: int, width: int, scale: int, sums: Floats, gap: int
) -> None:
    """Sum one scale's maps down so many rows of responses."""
    for x in range(0, width, LANES):
        slopes = saddles = spots = energies = splat(0)
        s0 = s1 = s2 = s3 = s4 = s5 = t0 = t1 = t2 = t3 = t4 = t5 = f0 = f1 = splat(0)
        for y in range(count):
            row = at(responses, y * RESPONSES * gap + x)
            dx, dy, spot = load(row, 0), load(row, gap), load(row, 2 * gap)
            saddle_x, saddle_y = load(row, 3 * gap), load(row, 4 * gap)
            slope_energy = fma(dx, dx, fma(dy, dy, 1e-6))
            saddle_energy = fma(saddle_x, saddle_x, saddle_y * saddle_y)
            slope, saddle = sqrt(slope_energy), sqrt(saddle_energy)
            energy = fma(spot, spot, slope_energy + saddle_energy)
            slopes, saddles = slopes + slope, saddles + saddle
            spots, energies = spots + magnitude(spot), energies + energy
            # From here on, contrast is divided out. An edge is the gradient with its angle doubled.
            per_slope = 1 / sqrt((energy + NOISE) * slope_energy)
            gain = per_slope * slope
            edge_x, edge_y = (dx * dx - dy * dy) * per_slope, 2 * dx * dy * per_slope
            slope, spot = slope * gain, spot * gain
            saddle_x, saddle_y = saddle_x * gain, saddle_y * gain
            bend = fma(saddle_x, edge_x, saddle_y * edge_y)
            s0, s1, s2 = s0 + spot, fma(spot, spot, s1), fma(spot * saddle, gain, s2)
            s3, s4, s5 = s3 + bend, fma(bend, spot, s4), fma(slope, slope, s5)
            t0, t1 = fma(edge_x, slope, t0), fma(edge_y, slope, t1)
            t2, t3 = t2 + saddle_x, t3 + saddle_y
            t4, t5 = fma(saddle_x, spot, t4), fma(saddle_y, spot, t5)
            f0 += fma(edge_x, edge_x, saddle_x * saddle_x) - fma(
                edge_y, edge_y, saddle_y * saddle_y
            )
            f1 = fma(edge_x, edge_y, fma(saddle_x, saddle_y, f1))
        out, shapes, twofold = at(sums, x), (s0, s1, s2, s3, s4, s5), (t0, t1, t2, t3, t4, t5)
        store(out, (SPARSITY - scale) * gap, energies)
        for i, strength in enumerate((slopes, saddles, spots)):
            store(out, (STRENGTHS + 3 * scale + i) * gap, strength)
        for i in range(TWOFOLD_MAPS):
            store(out, (SHAPES + TWOFOLD_MAPS * scale + i) * gap, shapes[i])
            store(out, (TWOFOLD + TWOFOLD_MAPS * scale + i) * gap, twofold[i])
        store(out, (FOURFOLD + FOURFOLD_MAPS * scale) * gap, f0)
        store(out, (FOURFOLD + FOURFOLD_MAPS * scale + 1) * gap, f1 + f1)


@compiled
def _pool(sums: Floats, gap: int, across: int, share: float, maps: Floats, room: int) -> None:
    """Finish one row of cells. What is written past its end, the next row overwrites."""
    for cell in range(0, across, LANES):
        out = at(maps, cell)
        for plane in range(GRAIN_PLANES):
            weight = 1 if plane < SHAPES or BALANCE <= plane < TWOFOLD else SHAPE_WEIGHT
            weight = TURNING_WEIGHT if plane >= TWOFOLD else weight
            store(
                out, plane * room, add_fours(at(sums, plane * gap + cell * CELL)) * (weight * share)
            )
        fine, coarse = sqrt(load(out, SPARSITY * room)), sqrt(load(out, BALANCE * room))
        mean = 0.6 * (load(out, 0) + load(out, room) + load(out, 2 * room))
        store(out, BALANCE * room, SHAPE_WEIGHT * fine / (fine + coarse + 2 * FAINTEST))
        store(out, SPARSITY * room, 4 * log((fine + 2 * FAINTEST) / (mean + 2 * FAINTEST)))
        for plane in range(STRENGTHS, SHAPES):
            store(out, plane * room, STRENGTH_WEIGHT * log(load(out, plane * room) + FAINTEST))


@compiled
def _describe_group(
    maps: Floats, room: int, cells: int, count: int, parts: int, out: Floats, work: Floats
) -> Floats:
    """Write the log covariance of maps of so many parts, and their means. Returns the end."""
    matrix, logarithm, means = work, at(work, MATRIX), at(work, 3 * MATRIX)
    for plane in range(count * parts):
        values, running = at(maps, plane * room), splat(0)
        store(values, cells, 0)
        for i in range(0, cells, LANES):
            running += load(values, i)
        means[plane] = total(running) / cells
        for i in range(0, cells, LANES):
            store(values, i, load(values, i) - means[plane])
        store(values, cells, 0)
    for i in range(0, count * WIDTH, LANES):
        store(matrix, i, 0)
    for row in range(count):
        # Two columns at once, so that one sum need not wait for the other.
        for column in range(0, row + 1, 2):
            other, first, second = min(column + 1, row), splat(0), splat(0)
            for part in range(parts):
                own = at(maps, (row * parts + part) * room)
                a, b = (column * parts + part) * room, (other * parts + part) * room
                for i in range(0, cells, LANES):
                    first = fma(load(own, i), load(maps, a + i), first)
                    second = fma(load(own, i), load(maps, b + i), second)
            matrix[row * WIDTH + column] = matrix[column * WIDTH + row] = total(first) / cells
            matrix[row * WIDTH + other] = matrix[other * WIDTH + row] = total(second) / cells
    log_covariance(matrix, count, logarithm, at(work, 2 * MATRIX))
    out = put_triangle(logarithm, count, out)
    if parts == 1:
        for row in range(count):
            out[row] = MEANS_WEIGHT * means[row]
        return at(out, count)
    # A turning map's mean points somewhere. Only its length and its angle to the others count.
    squares = 0.0
    for row in range(count):
        x, y = means[2 * row], means[2 * row + 1]
        squares += x * x + y * y
        out[row] = MEANS_WEIGHT * least(sqrt(x * x + y * y))
    scale = MEANS_WEIGHT / (least(sqrt(squares)) + 0.1)
    for row in range(count):
        for column in range(count):
            product = (
                means[2 * row] * means[2 * column] + means[2 * row + 1] * means[2 * column + 1]
            )
            matrix[row * WIDTH + column] = scale * product
    return put_triangle(matrix, count, at(out, count))
