"""What can be decoded, and the one way to open a file."""

import io
import os
import stat
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image

from steerdex.indexer.decoding.formats import HEAD_BYTES, identify, refuse_unread
from steerdex.store.errors import PictureError

# A path stands for a TIFF that is too large to be read into memory.
File = bytes | Path
Source = File | Image.Image | np.ndarray

_MOST_FILE_BYTES = 4 << 30  # the largest picture that can be decoded whole, as uncompressed floats
_MOST_TIFF_BYTES = 64 << 20  # a larger one is read where it lies
_NONBLOCK = getattr(os, "O_NONBLOCK", 0)  # Windows has no named pipes among its files


def regular_only(path: str | bytes | os.PathLike[str], flags: int) -> int:
    """An `opener` for `open` that refuses a pipe or a device, where reading could wait for ever."""
    descriptor = os.open(path, flags | _NONBLOCK)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError("not a regular file")
    return descriptor


def open_file(file: File) -> BinaryIO:
    return io.BytesIO(file) if isinstance(file, bytes) else open(file, "rb", opener=regular_only)


def head_of(file: File) -> bytes:
    with open_file(file) as stream:
        return stream.read(HEAD_BYTES)


def is_tiff(head: bytes) -> bool:
    known = identify(head)
    return known is not None and known.name == "TIFF"


def stays_on_disk(head: bytes, size: int) -> bool:
    """Whether a file that begins so is given by its path. Refuses one that cannot be read."""
    refuse_unread(head)
    if size > _MOST_TIFF_BYTES and is_tiff(head):
        return True
    _check_size(size)
    return False


def read_all(stream: BinaryIO) -> bytes:
    _check_size(stream.seek(0, os.SEEK_END))
    stream.seek(0)
    return stream.read()


def _check_size(size: int) -> None:
    if size > _MOST_FILE_BYTES:
        raise PictureError(f"larger than {_MOST_FILE_BYTES >> 30} GiB")
