"""Turn a package of numba functions into one object file that does not need numba to run."""

import importlib
import inspect
import pkgutil
from collections.abc import Callable
from typing import Annotated, Any, TypeVar, get_args

import llvmlite.binding as llvm
import numba
from numba import types

# Kernels see an array as a pointer to its first element.
Floats = Annotated[Any, "float32"]
Bytes = Annotated[Any, "uint8"]
Int8s = Annotated[Any, "int8"]
Int16s = Annotated[Any, "int16"]
Int32s = Annotated[Any, "int32"]

Function = TypeVar("Function", bound=Callable[..., Any])

_SCALARS = {"int": types.int64, "float": types.float64}
_exports: dict[str, list[Callable[..., Any]]] = {}


def compiled(function: Function) -> Function:
    """Mark a function that kernels may call.

    It must neither allocate nor be able to raise. That rules out a `range` with a variable
    step and a tuple with a variable index.
    """
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return numba.njit(error_model="numpy", **options)(function)


def export(function: Function) -> Function:
    """Mark a kernel that Python calls through `Library`. Its annotations give its C signature."""
    _exports.setdefault(function.__module__.rpartition(".")[0], []).append(function)
    return function


def compile_package(package: str, machine: Any) -> tuple[dict[str, list[str]], bytes]:
    """Return the argument types of each exported kernel, and the object code of all."""
    for found in pkgutil.iter_modules(importlib.import_module(package).__path__):
        importlib.import_module(f"{package}.{found.name}")
    signatures = {}
    linked = None
    for function in _exports[package]:
        signatures[function.__name__] = kinds = _argument_kinds(function)
        module = _module_of(function, kinds)
        if linked is None:
            linked = module
        else:
            linked.link_in(module)
    assert linked is not None
    # numba's wrappers report errors through its runtime. These kernels have none, and once
    # everything else is private the optimiser can see that and drop those calls.
    for symbol in (*linked.functions, *linked.global_variables):
        if not symbol.is_declaration and not symbol.name.startswith("steerdex_"):
            symbol.linkage = "internal"
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(2))
    builder.getModulePassManager().run(linked, builder)
    needed = [f.name for f in linked.functions if f.is_declaration and f.name[:5] != "llvm."]
    if needed:
        raise RuntimeError(f"the kernels of {package} call into numba's runtime: {needed}")
    return signatures, machine.emit_object(linked)


def _argument_kinds(function: Callable[..., Any]) -> list[str]:
    notes = [each.annotation for each in inspect.signature(function).parameters.values()]
    return [get_args(note)[1] if get_args(note) else note.__name__ for note in notes]


def _module_of(function: Callable[..., Any], kinds: list[str]) -> Any:
    arguments = [_SCALARS.get(kind) or types.CPointer(getattr(types, kind)) for kind in kinds]
    result = types.int64 if function.__annotations__["return"] is int else types.void
    callback = numba.cfunc(result(*arguments), error_model="numpy", _nrt=False)(function)
    module = llvm.parse_assembly(callback.inspect_llvm())
    module.get_function(callback.native_name).name = f"steerdex_{function.__name__}"
    return module
