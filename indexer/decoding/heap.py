"""Hands freed memory back to the system."""

import sys


def return_freed_memory() -> None:
    """glibc keeps what a thread frees for that thread, so each would keep a picture's worth."""
    if sys.platform == "linux":
        import ctypes

        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # musl has none.
            trim(ctypes.c_size_t(0))
