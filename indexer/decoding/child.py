"""Runs a decoder in a process of its own.

LibRaw and OpenEXR report a damaged file straight to stdout and stderr, and offer Python no way to
stop them. To redirect those in this process would swallow what other threads print.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable

from PIL import Image

from steerdex.store.errors import PictureError, ResourceError

# The interpreter, numpy and the decoder's library, in bytes.
CHILD_MEMORY = 64 * 2**20

_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


def load_in_child(load: Callable[..., Image.Image], *arguments: object) -> Image.Image:
    """The result of `load(*arguments)`, where `load` is a module's own function."""
    try:
        finished = subprocess.run(
            [sys.executable, "-c", _PROGRAM, *map(str, sys.path)],
            input=pickle.dumps((load, arguments)),
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # The callers' threads already fill the cores.
            env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            # A Ctrl-C that reached the child would pass for a damaged file.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            check=True,
        )
    except OSError as error:
        raise ResourceError("cannot start a process to decode it") from error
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
        except (PictureError, MemoryError) as error:
            result = error
        pickle.dump(result, answer)
