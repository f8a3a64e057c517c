"""Load a package of kernels as machine code, compiling it only the first time.

Importing numba and reading its cache takes longer than a whole search. So numba runs once,
and later processes hand the object code that it made straight to LLVM's loader.
"""

import ctypes
import functools
import json
import logging
import math
import os
import threading
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import xxhash

from steerdex.native import KERNEL_PACKAGES, cache
from steerdex.native.errors import KernelError
from steerdex.native.target import processor, target_machine
from steerdex.native.threads import scratch

Kernel = Callable[..., int]

RAISED = -(2**63)  # what the machine code returns if a kernel raises

_SCALARS: dict[str, Any] = {"int": ctypes.c_int64, "float": ctypes.c_double}
# `array.ctypes.data` takes as long as a small kernel. numpy's ABI has that pointer as an array's
# first field, right after the header that all objects have.
_DATA_OFFSET, _pointer_at = object.__basicsize__, ctypes.c_void_p.from_address
_locks: dict[int, threading.Lock] = {}
_log = logging.getLogger("steerdex")


class Signature(NamedTuple):
    """How to call a kernel."""

    kinds: dict[str, str]  # of each parameter: a scalar's type, or that of an array's elements
    scratch: dict[str, list[str]]  # for each scratch parameter, those that its size depends on


class Library:
    """The `@export` functions of a package, as attributes. A call releases the GIL."""

    def __init__(self, package: str, file: str, constants: tuple[ModuleType, ...]) -> None:
        """`constants` are the outside modules whose values the kernels may compile in."""
        self._package = package
        self._folder = Path(file).parent
        self._constants = [Path(str(module.__file__)) for module in constants]
        self._engine: Any = None

    def __getattr__(self, name: str) -> Kernel:
        if not name.startswith("_"):
            self.load()
        return object.__getattribute__(self, name)

    def load(self) -> None:
        """If this package must be compiled, every other that must be is compiled alongside."""
        with _loading(os.getpid()):
            if self._load_cached():
                return
            from steerdex.native.child import compile_together

            others = [it for it in libraries() if it is not self and not it._load_cached()]
            # Named first, so that a source edited meanwhile is compiled again.
            names = {it: it._cache_name() for it in (self, *others)}
            _announce_compiling()
            codes = compile_together([it._package for it in names])
            for (library, name), code in zip(names.items(), codes, strict=True):
                library._link(code)
                if not cache.write(library._folder, name, code):
                    _log.warning(
                        "The compiled kernels cannot be kept; "
                        "set NUMBA_CACHE_DIR to a folder that only you can write."
                    )

    def sources(self) -> list[Path]:
        """The files whose change makes the machine code stale."""
        own, shared = self._folder.glob("*.py"), Path(__file__).parent.glob("*.py")
        return [*sorted(own), *sorted(shared), *self._constants]

    def _load_cached(self) -> bool:
        if self._engine is None:
            _check_executable_memory()
            if code := cache.read(self._folder, self._cache_name()):
                self._link(code)
        return self._engine is not None

    def _cache_name(self) -> str:
        import llvmlite

        key = xxhash.xxh3_64(repr((llvmlite.__version__, processor())).encode())
        for source in self.sources():
            key.update(source.read_bytes())
        return f"{self._package}-{key.hexdigest()}.kernels"

    def _link(self, code: bytes) -> None:
        """`code` is a line of JSON with each kernel's signature, then an object file."""
        import llvmlite.binding as llvm

        header, object_file = code.split(b"\n", 1)
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
        engine.add_object_file(llvm.ObjectFileRef.from_data(object_file))
        engine.finalize_object()
        for name, signature in json.loads(header).items():
            setattr(self, name, _bind(engine, name, Signature(*signature)))
        self._engine = engine


@functools.cache  # After a failure, each thread that was waiting tries again.
def _announce_compiling() -> None:
    _log.warning(
        "Compiling steerdex's kernels for this processor. This happens once, in under a minute."
    )


def _loading(process: int) -> threading.Lock:
    """One lock per process, since a forked child has none of its parent's threads."""
    return _locks.setdefault(process, threading.Lock())


def libraries() -> list[Library]:
    return [import_module(package).library for package in KERNEL_PACKAGES]


def _check_executable_memory() -> None:
    import llvmlite.binding as llvm

    try:
        llvm.check_jit_execution()
    except OSError as error:
        raise KernelError(
            "this system forbids executable memory, which the kernels need; allow it for Python "
            "(execmem under SELinux, MemoryDenyWriteExecute=no under systemd)"
        ) from error


def _bind(engine: Any, name: str, signature: Signature) -> Kernel:
    """Wrap a kernel so that it gets its scratch memory, and a wrong array raises."""
    kinds, places = signature.kinds, list(signature.kinds)

    def function(prototype: Any, symbol: str, parameters: list[str]) -> Kernel:
        if not (address := engine.get_function_address(f"steerdex_{symbol}")):
            raise KernelError(f"the compiled kernels lack {symbol}; reinstall steerdex and numba")
        c_types = [_SCALARS.get(kinds[it], ctypes.c_void_p) for it in parameters]
        return prototype(ctypes.c_int64, *c_types)(address)

    kernel = function(ctypes.CFUNCTYPE, name, places)
    given = places[: len(places) - len(signature.scratch)]
    arrays = [(at, np.dtype(kinds[it])) for at, it in enumerate(given) if kinds[it] not in _SCALARS]
    # A size takes less time than handing over the GIL would, so these calls keep it.
    sizes = [
        (
            function(ctypes.PYFUNCTYPE, f"{name}_{it}_size", needs),
            [places.index(need) for need in needs],
            np.dtype(kinds[it]).itemsize / np.dtype(np.float32).itemsize,
        )
        for it, needs in signature.scratch.items()
    ]

    def call(*arguments: Any) -> int:
        if len(arguments) != len(given):
            raise TypeError(f"{name} takes {len(given)} arguments, not {len(arguments)}")
        raw, memories = list(arguments), []
        for at, dtype in arrays:
            array = raw[at]
            if not isinstance(array, np.ndarray) or array.dtype != dtype:
                raise TypeError(f"argument {at} must be an array of {dtype}")
            if not array.flags.c_contiguous:
                raise TypeError(f"argument {at} must be contiguous")
            raw[at] = _pointer_at(id(array) + _DATA_OFFSET)
        for number, (size, needs, floats_each) in enumerate(sizes):
            floats = math.ceil(size(*[raw[at] for at in needs]) * floats_each)
            memories.append(scratch(floats, f"scratch {number}"))  # it must outlive its pointer
            raw.append(_pointer_at(id(memories[-1]) + _DATA_OFFSET))
        if (result := kernel(*raw)) == RAISED:
            raise RuntimeError(f"the kernel {name} raised an exception")
        return result

    return call
