"""Apply a bank of Fourier masks to the three channels of a picture."""

from steerdex.indexer.kernels.fft import ROW, transform, transform_scratch, transform_strip
from steerdex.native import LANES
from steerdex.native.compiler import Bytes, Floats, Int32s, compiled, export, scratch_sizes
from steerdex.native.simd import at, load, minimum, store


@export
@scratch_sizes(scratch=lambda sides: 2 * sides[0] * sides[0] + transform_scratch(sides[0]))
def decompose(
    pixels: Bytes,
    sides: Int32s,
    rings: int,
    orientations: int,
    masks: Floats,
    roots: Floats,
    planes: Floats,
    bands: Floats,
    scratch: Floats,
) -> None:
    """Fill `planes` with Y, Cb and Cr, and `bands` as (ring, channel, orientation, part, y, x).

    Nothing reads the chroma of ring 0, the high-pass residual, so it is left unset. The sides of
    the first `rings` must be powers of two, and at least LANES. The masks are transposed.
    """
    side = sides[0] + 0
    area = side * side
    coloured = _to_ycbcr(pixels, area, planes)
    real, imaginary, rest = scratch, at(scratch, area), at(scratch, 2 * area)
    for channel in range(3 if rings else 0):
        flat = channel > 0 and not coloured
        if not flat:
            plane = at(planes, channel * area)
            _periodic_spectrum(plane, side, orientations, roots, real, imaginary, rest)
        mask, ring_bands, ring_roots = masks, bands, roots
        for ring in range(rings):
            n = sides[ring] + 0
            if ring > 1 and not flat:
                _keep_lowest(real, n)
                _keep_lowest(imaginary, n)
            for orientation in range(orientations if ring > 0 or channel == 0 else 0):
                band = at(ring_bands, (channel * orientations + orientation) * 2 * n * n)
                if flat:
                    for i in range(2 * n * n):
                        band[i] = 0
                else:
                    own = at(mask, orientation * n * n)
                    transform(
                        imaginary, real, own, True, at(band, n * n), band, n, ring_roots, rest
                    )
            mask = at(mask, orientations * n * n)
            ring_bands = at(ring_bands, 6 * orientations * n * n)
            ring_roots = at(ring_roots, 2 * n)


@compiled
def _to_ycbcr(pixels: Bytes, area: int, planes: Floats) -> bool:
    """Convert as JPEG does, with chroma centred on 0. Grey gives exactly 0, and returns False."""
    colour = 0
    for i in range(area):
        red = pixels[3 * i] + 0
        green, blue = pixels[3 * i + 1] - red, pixels[3 * i + 2] - red
        lift = 0.587 * green + 0.114 * blue
        planes[i] = red + lift
        planes[area + i] = (blue - lift) * (1 / 1.772)
        planes[2 * area + i] = lift * (-1 / 1.402)
        colour |= green | blue
    return colour != 0


@compiled
def _periodic_spectrum(
    plane: Floats,
    side: int,
    orientations: int,
    roots: Floats,
    real: Floats,
    imaginary: Floats,
    scratch: Floats,
) -> None:
    """The spectrum of Moisan's periodic component, which has no false edge at the border.

    The bands need (-i) ** (orientations - 1). Its sign is in the masks, and any -i is applied here.
    """
    for i in range(side * side):
        imaginary[i] = 0
    transform(plane, imaginary, plane, False, real, imaginary, side, roots, scratch)
    # The jumps lie on the border alone, so one dimension of their transform has a closed form.
    jumps, columns = scratch, at(scratch, side * ROW)
    for i in range(side * ROW):
        jumps[i] = 0
    for i in range(side):
        jumps[i * ROW] = plane[(side - 1) * side + i] - plane[i]
        jumps[i * ROW + 1] = plane[i * side + side - 1] - plane[i * side]
    transform_strip(jumps, side, roots, columns)
    for i in range(side):
        columns[i], columns[side + i] = jumps[i * ROW + 1], jumps[i * ROW + LANES + 1]
        columns[2 * side + i], columns[3 * side + i] = 1 - roots[2 * i], roots[2 * i + 1]
    for row in range(side):
        ar, ai = jumps[row * ROW], jumps[row * ROW + LANES]
        br, bi = columns[2 * side + row], columns[3 * side + row]
        for x in range(0, side, LANES):
            cr, ci = load(columns, x), load(columns, side + x)
            dr, di = load(columns, 2 * side + x), load(columns, 3 * side + x)
            # The mean has no Laplacian, and no jumps either, so any finite divisor does for it.
            gain, i = 1 / minimum(-2 * (br + dr), -1e-20), row * side + x
            first = load(real, i) - gain * (ar * dr - ai * di + (br * cr - bi * ci))
            second = load(imaginary, i) - gain * (ar * di + ai * dr + (br * ci + bi * cr))
            if orientations % 2 == 0:
                first, second = second, 0 - first
            store(real, i, first)
            store(imaginary, i, second)
    real[0] = imaginary[0] = 0


@compiled
def _keep_lowest(spectrum: Floats, n: int) -> None:
    """Cut 2n x 2n frequencies to n x n, in place."""
    for y in range(n):
        row = at(spectrum, (y if y < n // 2 else y + n) * 2 * n)
        for start, shift in ((0, 0), (n // 2, n)):
            for x in range(start, start + n // 2, LANES):
                store(spectrum, y * n + x, load(row, x + shift))
