"""Which frame stands for an animation: the first, unless that one is blank."""

import struct
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice

import numpy as np
from PIL import Image

from steerdex.indexer.decoding.header import MAX_PIXELS, RGB_BYTES
from steerdex.indexer.decoding.in_memory import convert

# While later frames are looked at: the decoder's canvases, and the frames that are compared.
FRAME_BYTES = 5 * RGB_BYTES

# In levels: a lossy codec leaves this much in a frame of one colour.
_BLANK_RANGE = 6
# The search ends after this many frames, or as many pixels as the largest picture has.
_MOST_FRAMES = 500
# What decoders raise for a later frame, which does not cost the earlier ones.
_DAMAGE = (OSError, SyntaxError, ValueError, RuntimeError, IndexError, struct.error)
_GRID = (32, 32)
# A frame carries on a fade or a drawing if it is this like the last, and has more contrast.
_LEAST_CORRELATION, _LEAST_GROWTH = 0.6, 1.005


def telling_frame(first: Image.Image, later: Iterable[Image.Image]) -> Image.Image:
    """Past a blank start, the first frame that shows something, once that has fully appeared."""
    if not _is_blank(first):
        return first
    chosen, shown = first, None
    most = min(_MOST_FRAMES, MAX_PIXELS // (first.width * first.height))
    with suppress(*_DAMAGE):
        for frame in islice(later, most):
            if shown is None and _is_blank(frame):
                continue
            detail = _detail(frame)
            if shown is not None and not _carries_on(shown, detail):
                break
            chosen, shown = frame, detail
    return chosen


def later_frames(open_file: Callable[[], Image.Image]) -> Iterator[Image.Image]:
    """Those after the first, as sRGB. The file is opened only once a frame is asked for."""
    image = open_file()
    size = image.size
    with suppress(EOFError):
        while True:
            image.seek(image.tell() + 1)
            if image.size != size:  # A GIF may outgrow the size that was checked.
                return
            yield convert(image.copy())


def _is_blank(frame: Image.Image) -> bool:
    return bool(np.ptp(np.reshape(frame.getextrema(), (-1, 2)), axis=1).max() <= _BLANK_RANGE)


def _detail(frame: Image.Image) -> np.ndarray:
    small = np.asarray(frame.resize(_GRID, Image.Resampling.BOX).convert("RGB"), np.float32)
    return (small - small.mean(axis=(0, 1))).ravel()


def _carries_on(before: np.ndarray, after: np.ndarray) -> bool:
    old, new = np.linalg.norm(before), np.linalg.norm(after)
    return bool(new > _LEAST_GROWTH * old and before @ after >= _LEAST_CORRELATION * old * new)
