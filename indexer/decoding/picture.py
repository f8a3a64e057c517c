"""The one way in: `decode`."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps

from steerdex.store.errors import PictureError

HEAD_BYTES = 64
MAX_PIXELS = 300_000_000
PICTURE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp", ".gif", ".bmp"})


@dataclass(frozen=True)
class Picture:
    image: Image.Image
    size: tuple[int, int]


def looks_like_picture(head: bytes) -> bool:
    return head.startswith((b"\xff\xd8\xff", b"\x89PNG"))


@contextmanager
def decode(
    source: bytes | Image.Image | np.ndarray, shortest_side: int | None = None
) -> Iterator[Picture]:
    try:
        if isinstance(source, np.ndarray):
            source = Image.fromarray(source)
        elif isinstance(source, bytes):
            source = Image.open(io.BytesIO(source))
        image = ImageOps.exif_transpose(source).convert("RGB")
    except Exception as error:
        raise PictureError("not a picture") from error
    yield Picture(image, image.size)
