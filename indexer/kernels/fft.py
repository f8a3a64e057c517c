"""The 2-D Fourier transform of a square held as two planes, real and imaginary.

Each lane transforms a column of its own, so the butterflies need no shuffles. The result is left
transposed, which a transform back undoes.
"""

from steerdex.native import LANES
from steerdex.native.compiler import Floats, compiled
from steerdex.native.simd import Lanes, at, fma, load, prefetch, store, transpose

ROW = 2 * LANES  # a row of a strip: its real lanes, then its imaginary ones
HALF_ROOT = 0.5**0.5

Four = tuple[Lanes, Lanes, Lanes, Lanes, Lanes, Lanes, Lanes, Lanes]  # real, imaginary, real, ...


@compiled
def transform_scratch(side: int) -> int:
    return 2 * side * (side + ROW)


@compiled
def transform(
    real: Floats,
    imaginary: Floats,
    mask: Floats,
    is_masked: bool,
    out_real: Floats,
    out_imaginary: Floats,
    side: int,
    roots: Floats,
    scratch: Floats,
) -> None:
    """Without scaling. `side` is a power of two, and at least LANES. `out` may be the input.

    `roots` holds the cosine and the negated sine of 2πi/side, in pairs. Swapping the real and
    imaginary parts, of the input and of the output, gives the inverse transform.
    """
    size = side * ROW
    turned, strips = scratch, at(scratch, 2 * side * side)
    for column in range(0, side, LANES):
        source = at(real, column), at(imaginary, column), side
        _radix_4(*source, at(mask, column), is_masked, strips, side, 1, roots)
        done = _middle_passes(strips, side, roots)
        _last_pass(done, side, done, at(done, LANES), ROW)
        for row in range(0, side, LANES):
            corner = row * 2 * side + column * ROW
            for part in (0, LANES):
                transpose(at(done, row * ROW + part), ROW, at(turned, corner + part), ROW)
            for line in range(0, LANES * LANES, LANES):  # what the second half will write
                prefetch(out_real, column * side + row * LANES + line)
                prefetch(out_imaginary, column * side + row * LANES + line)
    for column in range(0, side, LANES):
        strip = at(turned, column // LANES * size)
        _radix_4(strip, at(strip, LANES), ROW, mask, False, strips, side, 1, roots)
        done = _middle_passes(strips, side, roots)
        _last_pass(done, side, at(out_real, column), at(out_imaginary, column), side)


@compiled
def transform_strip(strip: Floats, side: int, roots: Floats, scratch: Floats) -> None:
    """The 1-D transform of each lane of a strip, in place."""
    _radix_4(strip, at(strip, LANES), ROW, strip, False, scratch, side, 1, roots)
    _last_pass(_middle_passes(scratch, side, roots), side, strip, at(strip, LANES), ROW)


@compiled
def _middle_passes(strips: Floats, side: int, roots: Floats) -> Floats:
    """The passes between the first and the last, from one of two strips to the other."""
    strip, other, stride = strips, at(strips, side * ROW), 4
    while stride * 8 < side:
        _radix_4(strip, at(strip, LANES), ROW, strip, False, other, side, stride, roots)
        strip, other, stride = other, strip, stride * 4
    return strip


@compiled
def _radix_4(
    real: Floats,
    imaginary: Floats,
    step: int,
    mask: Floats,
    is_masked: bool,
    target: Floats,
    side: int,
    stride: int,
    roots: Floats,
) -> None:
    """One pass of Stockham's algorithm, which leaves the output in order. Rows are `step` apart."""
    gap, apart = side // 4 * step, stride * ROW
    for first in range(0, side // 4, stride):
        for offset in range(stride):
            i = (first + offset) * step
            ar, ai, br, bi, cr, ci, dr, di = _four(at(real, i), at(imaginary, i), gap)
            if is_masked:
                a, b = load(mask, i), load(mask, i + gap)
                c, d = load(mask, i + 2 * gap), load(mask, i + 3 * gap)
                ar, ai, br, bi = ar * a, ai * a, br * b, bi * b
                cr, ci, dr, di = cr * c, ci * c, dr * d, di * d
            ar, ai, br, bi, cr, ci, dr, di = _butterfly((ar, ai, br, bi, cr, ci, dr, di))
            out = at(target, (4 * first + offset) * ROW)
            store(out, 0, ar)
            store(out, LANES, ai)
            _store_turned(at(out, apart), br, bi, at(roots, 2 * first))
            _store_turned(at(out, 2 * apart), cr, ci, at(roots, 4 * first))
            _store_turned(at(out, 3 * apart), dr, di, at(roots, 6 * first))


@compiled
def _last_pass(strip: Floats, side: int, real: Floats, imaginary: Floats, step: int) -> None:
    """Of radix 4, or of 8 if `side` is no power of 4. It may be done in place."""
    is_eightfold, gap = side & 0x2AAAAAAA, side // 4 * ROW
    count = side // (8 if is_eightfold else 4)
    for row in range(count):
        source = at(strip, row * ROW)
        even = _butterfly(_four(source, at(source, LANES), gap))
        if is_eightfold:
            source = at(source, gap // 2)
            ar, ai, br, bi, cr, ci, dr, di = _butterfly(_four(source, at(source, LANES), gap))
            br, bi = (br + bi) * HALF_ROOT, (bi - br) * HALF_ROOT
            dr, di = (di - dr) * HALF_ROOT, (dr + di) * -HALF_ROOT
            odd = ar, ai, br, bi, ci, 0 - cr, dr, di
            for k in range(4):
                low, high = (row + k * count) * step, (row + (k + 4) * count) * step
                store(real, low, even[2 * k] + odd[2 * k])
                store(imaginary, low, even[2 * k + 1] + odd[2 * k + 1])
                store(real, high, even[2 * k] - odd[2 * k])
                store(imaginary, high, even[2 * k + 1] - odd[2 * k + 1])
        else:
            for k in range(4):
                store(real, (row + k * count) * step, even[2 * k])
                store(imaginary, (row + k * count) * step, even[2 * k + 1])


@compiled
def _four(real: Floats, imaginary: Floats, gap: int) -> Four:
    a, b = (load(real, 0), load(imaginary, 0)), (load(real, gap), load(imaginary, gap))
    c = load(real, 2 * gap), load(imaginary, 2 * gap)
    return a[0], a[1], b[0], b[1], c[0], c[1], load(real, 3 * gap), load(imaginary, 3 * gap)


@compiled
def _butterfly(four: Four) -> Four:
    ar, ai, br, bi, cr, ci, dr, di = four
    ar, ai, cr, ci = ar + cr, ai + ci, ar - cr, ai - ci
    br, bi, dr, di = br + dr, bi + di, br - dr, bi - di
    return ar + br, ai + bi, cr + di, ci - dr, ar - br, ai - bi, cr - di, ci + dr


@compiled
def _store_turned(row: Floats, real: Lanes, imaginary: Lanes, root: Floats) -> None:
    cosine, sine = root[0], root[1]
    store(row, 0, fma(real, cosine, imaginary * -sine))
    store(row, LANES, fma(imaginary, cosine, real * sine))
