"""The complex steerable pyramid of Simoncelli and Freeman, in the Fourier domain.

The masks are those of pyrtools' `SteerablePyramidFreq`, and its real bands are the real parts
of these. There are three departures. Coefficients are in pixel units at every level. The
picture's periodic component (Moisan, 2011) stands in for the picture, since wrapping around
makes false edges. And ring 0 is the high-pass residual, split by the same angular masks.
"""

from dataclasses import dataclass
from functools import lru_cache
from math import comb

import numpy as np

from steerdex.indexer.kernels import library
from steerdex.native import LANES
from steerdex.native.threads import aligned

# pyrtools samples its two profiles this finely, and interpolates.
_RADIAL_STEPS = 256
_ANGULAR_STEPS = 1024


@dataclass(frozen=True, eq=False)
class FilterBank:
    """The masks for one shape of pyramid. Ring `j + 1` is level `j`."""

    sides: np.ndarray
    orientations: int
    masks: np.ndarray  # each one transposed
    roots: np.ndarray


class Pyramid:
    """The bands of one picture. Its memory can be filled again for the next."""

    def __init__(self, bank: FilterBank) -> None:
        self.bank = bank
        self.side = int(bank.sides[0])
        self.planes = aligned(3 * self.side**2).reshape(3, self.side, self.side)
        self.bands = aligned(6 * len(bank.masks))
        # The kernel's transform needs a power of two that fills its lanes.
        self._compiled_rings = int((bank.sides >= LANES).sum()) * (self.side.bit_count() == 1)

    def fill(self, pixels: np.ndarray) -> "Pyramid":
        """Decompose uint8 RGB `pixels` of shape (side, side, 3)."""
        bank, side, rings = self.bank, self.side, self._compiled_rings
        if pixels.shape != (side, side, 3):
            raise ValueError(f"expected pixels of shape {(side, side, 3)}, not {pixels.shape}")
        shape = bank.sides, rings, bank.orientations
        library.decompose(pixels, *shape, bank.masks, bank.roots, self.planes, self.bands)
        if rings < len(bank.sides):
            self._fill_rings_from(rings)
        return self

    def _fill_rings_from(self, first: int) -> None:
        """What the kernel does, on numpy's transform, which takes any side."""
        side, orientations = self.side, self.bank.orientations
        spectra = _periodic_spectra(self.planes.astype(float))
        spectra *= 1 if orientations % 2 else -1j  # the masks hold the rest of (-i) ** order
        start = orientations * int(np.square(self.bank.sides[:first]).sum())
        for n in self.bank.sides[first:].tolist():
            kept, stop = _lowest_frequencies(n, side), start + orientations * n * n
            lowest = spectra[:, kept[:, None], kept]
            bands = self.bands[6 * start : 6 * stop].reshape(3, orientations, 2, n, n)
            for turn, mask in enumerate(self.bank.masks[start:stop].reshape(-1, n, n)):
                band = np.fft.ifft2(lowest * mask.T, norm="forward")
                bands[:, turn, 0], bands[:, turn, 1] = band.real, band.imag
            start = stop


def _periodic_spectra(planes: np.ndarray) -> np.ndarray:
    """Of each plane's periodic component, without its mean."""
    waves = 1 - np.exp(2j * np.pi * np.fft.fftfreq(planes.shape[-1]))
    # The jumps lie on the border alone, so one dimension of their transform has a closed form.
    jumps = np.fft.fft(planes[:, -1] - planes[:, 0])[:, None, :] * waves[:, None]
    jumps += np.fft.fft(planes[:, :, -1] - planes[:, :, 0])[:, :, None] * waves
    laplacian = -2 * (waves.real[:, None] + waves.real)
    laplacian[0, 0] = 1
    spectra = np.fft.fft2(planes) - jumps / laplacian
    spectra[:, 0, 0] = 0
    return spectra


def _lowest_frequencies(count: int, side: int) -> np.ndarray:
    return np.r_[: (count + 1) // 2, side - count // 2 : side]


@lru_cache(maxsize=8)
def filter_bank(side: int, levels: int, orientations: int) -> FilterBank:
    frequencies = 2 * np.fft.fftfreq(side)
    x, y = frequencies[None, :], frequencies[:, None]
    octaves = np.log2(np.maximum(np.hypot(x, y), 2 / side))
    angular = _angular_masks(np.arctan2(y, x), orientations)
    # The inverse transform's scale, and the sign of (-i) ** order.
    gain = (-1) ** ((orientations - 1) // 2) / side**2
    sides, masks = [side], [angular * (gain * _high_pass(octaves))]
    low = _low_pass(octaves)
    for level in range(levels):
        n = -(-side // 2**level)
        kept = _lowest_frequencies(n, side)
        shifted = octaves[np.ix_(kept, kept)] + level + 1
        radial = gain * low[np.ix_(kept, kept)] * _high_pass(shifted)
        sides.append(n)
        masks.append(angular[:, kept[:, None], kept] * radial)
        low[np.ix_(kept, kept)] *= _low_pass(shifted)
    roots = np.concatenate([np.exp(-2j * np.pi * np.arange(n) / n) for n in sides])
    return FilterBank(
        np.array(sides, np.int32),
        orientations,
        np.concatenate([mask.swapaxes(1, 2).ravel() for mask in masks], dtype=np.float32),
        roots.astype(np.complex64).view(np.float32),
    )


_TRANSITION = np.linspace(-1, 0, _RADIAL_STEPS + 1)


def _high_pass(octaves: np.ndarray) -> np.ndarray:
    return np.interp(octaves, _TRANSITION, np.cos(np.pi / 2 * _TRANSITION))


def _low_pass(octaves: np.ndarray) -> np.ndarray:
    return np.interp(octaves, _TRANSITION, -np.sin(np.pi / 2 * _TRANSITION))


def _angular_masks(angles: np.ndarray, orientations: int) -> np.ndarray:
    order = orientations - 1
    samples = np.pi * np.arange(-2 * _ANGULAR_STEPS, _ANGULAR_STEPS + 1) / _ANGULAR_STEPS
    cosine = np.cos(samples)
    # A single orientation has no half plane to keep, so its band is real.
    lobe = 2 * np.maximum(cosine, 0) ** order if order else np.ones_like(cosine)
    lobe *= np.sqrt(4**order / (orientations * comb(2 * order, order)))
    turns = np.pi * np.arange(orientations) / orientations
    return np.interp(angles - turns[:, None, None], samples, lobe)
