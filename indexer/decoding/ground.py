"""What lies behind a transparent picture: white, unless white would hide its shapes."""

import numpy as np
from PIL import Image, ImageChops

# White is usual, as on a web page and in most flattened copies.
_WHITE, _GREY, _BLACK = 255, 128, 0
# Edges are counted on one grid, so that a picture and its thumbnail get the same ground.
_GRID = (64, 64)
# In levels. A step of this height shows an edge in full.
_CLEAR_STEP = 48
# Black will not do if it hides this share of the outline.
_MOST_LOST_ON_BLACK = 0.05


def on_white(image: Image.Image) -> Image.Image:
    """An "LA" or "RGBA" image without its alpha."""
    base = image.mode.removesuffix("A")
    flat = Image.new(base, image.size, (_WHITE,) * len(base))
    flat.paste(image, mask=image)
    return flat


def reveal(flat: Image.Image, alpha: Image.Image) -> Image.Image:
    """A whole picture that was laid on white, on a darker ground if it needs one."""
    ground = _ground(flat, alpha)
    if ground == _WHITE:
        return flat
    excess = alpha.point([round((_WHITE - ground) * (1 - level / 255)) for level in range(256)])
    return ImageChops.subtract(flat, excess.convert(flat.mode))


def _ground(flat: Image.Image, alpha: Image.Image) -> int:
    """White stays unless it hides more edges than it shows, so a pale cut-out keeps it."""
    if alpha.getextrema()[0] == 255:
        return _WHITE
    opacity, colours = _coarse(alpha) / 255, _coarse(flat)
    outline = _steps(opacity)

    def edges(levels: np.ndarray) -> tuple[float, float]:
        shown = np.minimum(_steps(levels) / _CLEAR_STEP, 1)
        return shown.sum(), np.maximum(outline - shown, 0).sum()

    shown, lost = edges(colours)
    if lost <= shown:
        return _WHITE
    _, lost = edges(colours - _WHITE * (1 - opacity))
    return _BLACK if lost <= _MOST_LOST_ON_BLACK * outline.sum() else _GREY


def _coarse(image: Image.Image) -> np.ndarray:
    """Channels x height x width."""
    small = image.resize(_GRID, Image.Resampling.BOX, reducing_gap=2)
    return np.array([np.asarray(band) for band in small.split()], np.float32)


def _steps(planes: np.ndarray) -> np.ndarray:
    """The largest change in any channel, for each pair of neighbours."""
    return np.concatenate([np.abs(np.diff(planes, axis=it)).max(axis=0).ravel() for it in (1, 2)])
