"""A frame as grids of cells, from fine to coarse. docs/guides/defects.md explains the numbers."""

import numpy as np
from PIL import Image
from scipy import ndimage

from steerdex.indexer.kernels import library
from steerdex.indexer.ladder import Ladder
from steerdex.indexer.local import CELL
from steerdex.indexer.resizing import resize
from steerdex.native import LANES

ENERGIES = 12  # edges, dark lines and bright lines, in four directions each
BRIGHTNESS = ENERGIES  # the next plane, and two of colour follow it

Grids = list[np.ndarray]  # of one frame, each of shape (ENERGIES + 3, rows, columns)

# Light multiplies, so a logarithm makes a mark the same in shade and in glare.
_BLACK = 0.2  # of the mean luma: it keeps the noise of dark places small
_GREY_LEVELS = 160  # to a unit of that logarithm
_FAINTEST = 0.5  # grey levels: weaker detail is all alike
_DARKEST = 16  # grey levels: darker places have less and less of a colour
# These bring brightness and colour to about the spread of the energies.
_TONE_WEIGHTS = np.array([4, 12, 12], np.float32)[:, None, None]
# A whole frame's detail changes with focus and noise, but also with a wrong surface.
_FOCUS_SHARE = 0.5
_SURROUNDINGS = 15  # cells across
# A whole frame's brightness is the lamp's doing. Its colour mostly is, but may be the wrong paint.
_LAMP_SHARES = np.array([1, 0.8, 0.8], np.float32)[:, None, None]


def cell_grids(pixels: np.ndarray, shape: tuple[float, float], levels: int) -> Grids:
    """A grid for each of two or more levels, an octave apart, then the first's with wider cells.

    `pixels` are uint8, grey or RGB, and are resized to about `shape`. Only the last grid sees a
    change of tone that is too wide to stand out from its surroundings.
    """
    counts = np.outer(0.5 ** np.arange(levels), shape) / CELL
    counts = counts.round().clip(2).astype(np.int32)
    counts[0] = 2 * counts[1]
    ladder = Ladder(pixels, CELL * counts, lasting=False)
    colours = resize(pixels, *counts[0, ::-1].tolist()).transpose(2, 0, 1).astype(np.float32, "C")
    brightness = float(colours.mean()) + 1
    energies = [_energies(ladder, level, brightness) for level in range(levels)]
    tones = [_tones(colours, it.shape[1:]) for it in energies]
    grids = [
        _grid(energy, tone - ndimage.uniform_filter(tone, _SURROUNDINGS, axes=(1, 2)))
        for energy, tone in zip(energies, tones, strict=True)
    ]
    lamp = _LAMP_SHARES * tones[1].mean(axis=(1, 2), keepdims=True)
    return [*grids, _grid(_halved(energies[0]), tones[1] - lamp)]


def resized(plane: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A float32 grid over the same frame, with other numbers of rows and columns."""
    if plane.shape == shape:
        return plane
    return np.asarray(
        Image.fromarray(plane).resize((shape[1], shape[0]), Image.Resampling.BILINEAR)
    )


def _energies(ladder: Ladder, level: int, brightness: float) -> np.ndarray:
    height, width = ladder.shapes[level].tolist()
    luma = ladder.plane(level)[:height]
    plane = np.log(np.maximum(luma, 0) / brightness + _BLACK) * _GREY_LEVELS
    out = np.empty((ENERGIES, height // CELL, -(-width // CELL // LANES) * LANES), np.float32)
    library.cell_energies(plane, height, width, out)
    return out[..., : width // CELL]


def _grid(energies: np.ndarray, tones: np.ndarray) -> np.ndarray:
    # The second root keeps strong detail from varying far more than weak detail does.
    strengths = np.sqrt(np.sqrt(_smoothed(energies)) + _FAINTEST)
    strengths -= _FOCUS_SHARE * strengths.mean(axis=(1, 2), keepdims=True)
    return np.concatenate([strengths, tones])


def _tones(colours: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    red, green, blue = _smoothed(np.array([resized(it, shape) for it in colours]))
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    lit = luma + _DARKEST
    return np.array([_level(np.log(lit)), (blue - luma) / lit, (red - luma) / lit]) * _TONE_WEIGHTS


def _level(plane: np.ndarray) -> np.ndarray:
    """Without its slope, which is light that falls from one side."""
    y, x = (np.linspace(-1, 1, count, dtype=np.float32) for count in plane.shape)
    down, across = plane.mean(axis=1) @ y / (y @ y), plane.mean(axis=0) @ x / (x @ x)
    return plane - down * y[:, None] - across * x


def _halved(planes: np.ndarray) -> np.ndarray:
    rows = planes[:, ::2] + planes[:, 1::2]
    return (rows[..., ::2] + rows[..., 1::2]) / 4


def _smoothed(planes: np.ndarray) -> np.ndarray:
    """Cells overlap their neighbours, so that it matters little where their borders fall."""
    planes = np.pad(planes, ((0, 0), (1, 1), (1, 1)), "edge")
    for _ in range(2):
        planes = planes[:, 1:] + planes[:, :-1]
        planes = planes[..., 1:] + planes[..., :-1]
    return planes / 16
