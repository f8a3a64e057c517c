"""The plain way to compute what the kernels do, to take right answers from."""

import numpy as np
from pyrtools.pyramids import SteerablePyramidFreq
from scipy.spatial import cKDTree


def ycbcr(pixels):
    red, green, blue = np.moveaxis(pixels.astype(float), -1, 0)
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    return luma, (blue - luma) / 1.772, (red - luma) / 1.402


def periodic_component(plane):
    jumps = np.zeros_like(plane)
    for values, out in ((plane, jumps), (plane.T, jumps.T)):
        out[0] += values[-1] - values[0]
        out[-1] -= values[-1] - values[0]
    cosines = 2 * np.cos(2 * np.pi * np.arange(len(plane)) / len(plane)) - 2
    laplacian = cosines[:, None] + cosines
    laplacian[0, 0] = 1
    return plane - np.fft.ifft2(np.fft.fft2(jumps) / laplacian).real


def real_bands(plane, levels, orientations=4):
    """`bands[level][orientation]`, in pixel units."""
    pyramid = SteerablePyramidFreq(periodic_component(plane), levels, orientations - 1)
    return [
        [pyramid.pyr_coeffs[level, turn] / 4**level for turn in range(orientations)]
        for level in range(levels)
    ]


def divergence(first, second, k, floor):
    """Equation 10 of the first paper, corrected, on arrays of points."""
    k = min(k, len(first) - 1)
    cross = cKDTree(second).query(first, [k])[0]
    own = cKDTree(first).query(first, [k + 1])[0]
    ratios = np.log(np.maximum(cross, floor) / np.maximum(own, floor))
    return np.log(len(second) / (len(first) - 1)) + first.shape[1] * ratios.mean()
