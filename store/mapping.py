"""Map a file without holding a descriptor, of which macOS allows a process 256."""

import ctypes
import mmap
import os
import sys

import numpy as np

_MAP_FIXED = 0x10  # on Linux, macOS and the BSDs


def map_file(path: str) -> mmap.mmap:
    """All of a file that is not empty, read-only."""
    with open(path, "rb", buffering=0) as file:
        if sys.platform == "win32":  # its map holds a handle, of which there are millions
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        # Before Python 3.13 a file's map keeps a descriptor. An anonymous one has none, so the
        # file is laid over one, which still unmaps the range when it goes.
        size = os.fstat(file.fileno()).st_size
        mapping = mmap.mmap(-1, size, mmap.MAP_PRIVATE, mmap.PROT_READ)
        start, flags = np.frombuffer(mapping, np.uint8).ctypes.data, mmap.MAP_SHARED | _MAP_FIXED
        if _system_mmap(start, size, mmap.PROT_READ, flags, file.fileno(), 0) != start:
            raise OSError(code := ctypes.get_errno(), os.strerror(code))
        return mapping


if sys.platform != "win32":
    _system_mmap = ctypes.CDLL(None, use_errno=True).mmap
    _system_mmap.restype = ctypes.c_void_p
    _system_mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]
