"""Map a file without holding a descriptor, of which macOS allows a process 256."""

import ctypes
import mmap
import os
import sys
from contextlib import suppress

import numpy as np

_MAP_FIXED = 0x10  # on Linux, macOS and the BSDs
_LARGE_PAGE = 2 << 20


class FileMap:
    """All of a file that is not empty, read-only."""

    def __init__(self, path: str) -> None:
        with open(path, "rb", buffering=0) as file:
            size = os.fstat(file.fileno()).st_size
            self._mapping = _map(file.fileno(), size)
        self.memory = np.frombuffer(self._mapping, np.uint8, size)

    def prefetch(self, start: int, length: int) -> None:
        """Have the disk start on these bytes. A fault would read far around them."""
        self._advise("MADV_WILLNEED", start, length, mmap.PAGESIZE)

    def prefer_large_pages(self, start: int, length: int) -> None:
        """For bytes that are read all over. Looking up small pages is half of a tree search."""
        if length >= _LARGE_PAGE // 2:
            self._advise("MADV_HUGEPAGE", start, length, _LARGE_PAGE)

    def _advise(self, advice: str, start: int, length: int, page: int) -> None:
        if hasattr(mmap, advice) and start < len(self.memory):
            first, stop = start - start % page, _rounded_up(start + length, page)
            with suppress(OSError):  # a kernel may be built without it
                self._mapping.madvise(getattr(mmap, advice), first, stop - first)


def _rounded_up(count: int, unit: int) -> int:
    return -(-count // unit) * unit


def _map(descriptor: int, size: int) -> mmap.mmap:
    if sys.platform == "win32":  # its map holds a handle, of which there are millions
        return mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ)
    # Before Python 3.13 a file's map keeps a descriptor. An anonymous one has none, so the file is
    # laid over one, which still unmaps the range when it goes. Linux starts a range of whole large
    # pages at the start of one.
    room = _rounded_up(size, _LARGE_PAGE) if size >= _LARGE_PAGE else size
    mapping = mmap.mmap(-1, room, mmap.MAP_PRIVATE, mmap.PROT_READ)
    start, flags = np.frombuffer(mapping, np.uint8).ctypes.data, mmap.MAP_SHARED | _MAP_FIXED
    if _system_mmap(start, size, mmap.PROT_READ, flags, descriptor, 0) != start:
        raise OSError(code := ctypes.get_errno(), os.strerror(code))
    return mapping


if sys.platform != "win32":
    _system_mmap = ctypes.CDLL(None, use_errno=True).mmap
    _system_mmap.restype = ctypes.c_void_p
    _system_mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]
