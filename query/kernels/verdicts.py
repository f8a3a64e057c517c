"""What the verdicts on a thumbnail's blocks come to."""

from steerdex.native.compiler import Bytes, Doubles, Int8s, Int32s, compiled, export, scratch_sizes
from steerdex.native.simd import at
from steerdex.query.kernels import ALIKE, CELL, DIFFERING, DOUBTFUL, OUTSIDE, PLAIN

REACH = 1.55  # of the middle's weights, in deviations of the overlap, whose edge is at 1.73
HOLE = 0.27  # of the overlap's side
RIM = 1.0  # deviations from the middle, past which captions and margins lie
FLAT = 4  # grey levels. A sky or a wall varies more.


@export
@scratch_sizes(sums=lambda rows, columns: (rows + 1) * (columns + 1))
def weigh_blocks(blocks: Int8s, rows: int, columns: int, out: Doubles, sums: Int32s) -> int:
    """Fill `out` with the alike, differing and worst of an `Agreement`. Returns its blocks."""
    count = sum_x = sum_y = squares_x = squares_y = 0
    for i in range(columns + 1):
        sums[i] = 0
    for y in range(rows):  # `sums` becomes the running sums of the verdicts, from the top left
        above, running = at(sums, y * (columns + 1)), 0
        above[columns + 1] = 0
        for x in range(columns):
            if blocks[y * columns + x] != OUTSIDE:
                running += blocks[y * columns + x]
                count, sum_x, sum_y = count + 1, sum_x + x, sum_y + y
                squares_x, squares_y = squares_x + x * x, squares_y + y * y
            above[columns + 2 + x] = above[x + 1] + running
    middle_x, middle_y = sum_x / max(count, 1), sum_y / max(count, 1)
    spread_x = squares_x / max(count, 1) - middle_x * middle_x + 0.01
    spread_y = squares_y / max(count, 1) - middle_y * middle_y + 0.01
    side = 3
    while (side + 0.5) * (side + 0.5) < HOLE * HOLE * count:
        side += 1
    alike = differing = weights = 1e-30
    worst = 0
    for i in range(rows * columns):
        y, x, verdict = i // columns, i % columns, blocks[i]
        if verdict != OUTSIDE:
            across = (x - middle_x) * (x - middle_x) / spread_x
            down = (y - middle_y) * (y - middle_y) / spread_y
            root = max(1 - (across + down) / REACH**2, 1e-3)
            weights += root * root
            alike += root * root * (verdict == ALIKE)
            differing += root * root * ((verdict == DIFFERING) + (verdict == DOUBTFUL) / 2)
            if max(across, down) < RIM**2:
                worst = min(worst, _window_sum(sums, rows, columns, y, x, side))
    out[0], out[1], out[2] = alike / weights, differing / weights, -worst / (ALIKE * side * side)
    return count


@compiled
def _window_sum(sums: Int32s, rows: int, columns: int, y: int, x: int, side: int) -> int:
    bottom, right = y + side // 2 + 1, x + side // 2 + 1
    top, left = max(bottom - side, 0), max(right - side, 0)
    upper, lower = at(sums, top * (columns + 1)), at(sums, min(bottom, rows) * (columns + 1))
    right = min(right, columns)
    return lower[right] - lower[left] - upper[right] + upper[left]


@export
def mark_shared(
    blocks: Int8s, rows: int, columns: int, luma: Bytes, height: int, width: int, shared: Bytes
) -> int:
    """Mark the blocks that two pictures have in common by design. Returns their number.

    Those are plain blocks in a bar of one tone from end to end, and any three alike in a line.
    Chance agrees only here and there.
    """
    for i in range(rows * columns):
        shared[i] = 0
    for axis in range(2):
        lines, length = (columns, rows) if axis else (rows, columns)
        line_step, step = (1, columns) if axis else (columns, 1)
        for line in range(lines):
            middle = CELL + 1 + line * CELL
            if axis:
                is_bar = _is_flat(at(luma, middle), height, width)
            else:
                is_bar = _is_flat(at(luma, middle * width), width, 1)
            run = 0
            for i in range(line * line_step, line * line_step + length * step, step):
                run = run + 1 if blocks[i] == ALIKE else 0
                if run >= 3:
                    shared[i] = shared[i - step] = shared[i - 2 * step] = 1
                elif is_bar and blocks[i] == PLAIN:
                    shared[i] = 1
    count = 0
    for i in range(rows * columns):
        count += shared[i]
    return count


@compiled
def _is_flat(pixels: Bytes, count: int, step: int) -> bool:
    darkest = brightest = pixels[0]
    for i in range(count):
        darkest, brightest = min(darkest, pixels[i * step]), max(brightest, pixels[i * step])
        if brightest - darkest > FLAT:
            return False
    return True
