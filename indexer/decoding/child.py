"""Runs a decoder in a process of its own.

LibRaw and OpenEXR report a damaged file straight to stdout and stderr, and offer Python no way to
stop them. To redirect those in this process would swallow what other threads print.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from typing import TypeVar

from steerdex.store.errors import MissingDecoderError, PictureError, ResourceError

# The interpreter, numpy and the decoder's library, in bytes.
CHILD_MEMORY = 64 * 2**20

_Loaded = TypeVar("_Loaded")
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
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
        finished = subprocess.run(
            [sys.executable, "-c", _PROGRAM, *map(str, sys.path)],
            input=pickle.dumps((load, arguments)),
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # The callers' threads already fill the cores.
            env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            # A Ctrl-C is for the parent to answer.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            check=False,
        )
    except OSError as error:
        raise ResourceError("cannot start a process to decode it") from error
    if finished.returncode in _CRASHES:
        raise RuntimeError("the decoder crashed")
    if finished.returncode:
        raise ResourceError("its decoder was stopped, perhaps for lack of memory")
    result = pickle.loads(finished.stdout)
    if isinstance(result, Exception):
        raise result
    return result


def serve() -> None:
    with os.fdopen(os.dup(1), "wb") as answer:
        os.dup2(2, 1)
        load, arguments = pickle.load(sys.stdin.buffer)
        try:
            result = load(*arguments)
        except MissingDecoderError:  # The parent has imported it, so there was no room here.
            result = MemoryError()
        except (PictureError, MemoryError) as error:
            result = error
        except Exception as error:  # A library's own type may not survive pickling.
            result = RuntimeError(repr(error))
        pickle.dump(result, answer)
