"""Runs a decoder in a process of its own.

LibRaw and OpenEXR report a damaged file straight to stdout and stderr, and offer Python no way to
stop them. To redirect those in this process would swallow what other threads print.
"""

import signal
import sys
from collections.abc import Callable
from typing import TypeVar

from steerdex.native.processes import Child, ChildEndedError
from steerdex.store.errors import MissingDecoderError, PictureError, ResourceError

# The interpreter, numpy and the decoder's library, in bytes.
CHILD_MEMORY = 64 * 2**20

_Loaded = TypeVar("_Loaded")
# How a process ends by a fault of its own. Any other end, such as a kill, is not the file's doing.
if sys.platform == "win32":
    # Abort, access violation, illegal instruction, division by zero, stack overflow, bad heap,
    # and fail fast.
    _CRASHES = (3, 0xC0000005, 0xC000001D, 0xC0000094, 0xC00000FD, 0xC0000374, 0xC0000409)
else:
    _FAULTS = ("SIGABRT", "SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGTRAP")
    _CRASHES = tuple(-signal.Signals[name] for name in _FAULTS)


def load_in_child(load: Callable[..., _Loaded], *arguments: object) -> _Loaded:
    """The result of `load(*arguments)`, where `load` is a module's own function."""
    try:
        with Child() as child:
            result = child.call(_result_or_error, load, *arguments)
    except OSError as error:
        raise ResourceError("cannot start a process to decode it") from error
    except ChildEndedError as error:
        if error.status in _CRASHES:
            raise RuntimeError("the decoder crashed") from error
        raise ResourceError("its decoder was stopped, perhaps for lack of memory") from error
    if isinstance(result, Exception):
        raise result
    return result


def _result_or_error(load: Callable[..., _Loaded], *arguments: object) -> _Loaded | Exception:
    try:
        return load(*arguments)
    except MissingDecoderError:  # The parent has imported it, so there was no room here.
        return MemoryError()
    except (PictureError, MemoryError) as error:
        return error
    except Exception as error:  # A library's own type may not survive pickling.
        return RuntimeError(repr(error))
