"""The door of the API, where each argument is checked and given the type that the layers take.

An argument's name means the same in every method, so its name says how it is converted. Which
values of that type make sense is known further in.
"""

import inspect
import math
import operator
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial, wraps
from io import IOBase
from numbers import Real
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from steerdex.collection.paths import PathLike
from steerdex.collection.reports import Answer, Stored
from steerdex.query.hits import Hit
from steerdex.store.errors import UsageError
from steerdex.store.records import Box

Paths = PathLike | Iterable[PathLike]
Region = Iterable[int]
Class = TypeVar("Class", bound=type)
Converter = Callable[[Any], Any]  # raises TypeError or ValueError

_LARGEST = 2**53  # above any count, and sums of a few still fit the integers of SQLite and numpy
_MOST_SHOWN = 60  # characters of a wrong value


def flatten(groups: Iterable[Paths]) -> list[PathLike]:
    return [path for it in groups for path in ([it] if isinstance(it, str | os.PathLike) else it)]


def _plain(value: Any) -> Any:
    """The number in a tensor or an array without axes."""
    return value.item() if getattr(value, "ndim", None) == 0 else value


def _number(value: Any) -> float:
    value = _plain(value)
    if isinstance(value, bool) or not isinstance(value, Real) or math.isnan(value):
        raise TypeError
    return float(value)


def _whole(value: Any) -> int:
    value = _plain(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool):
        raise TypeError
    return max(-_LARGEST, min(operator.index(value), _LARGEST))


def _wholes(value: Any) -> tuple[int, ...]:
    if isinstance(value, str | bytes | set | Mapping):
        raise TypeError
    return tuple(map(_whole, value if isinstance(value, Iterable) else [value]))


def _seconds(value: Any) -> float | None:
    if (seconds := _number(value)) < 0:
        raise ValueError
    return None if math.isinf(seconds) else seconds


def _flag(value: Any) -> bool:
    value = _plain(value)
    if value is not None and (not isinstance(value, Real) or value not in (0, 1)):
        raise TypeError
    return bool(value)


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError
    return "".join(value)  # `str` of an enum's member would be its name


def _texts(value: Any) -> tuple[str, ...]:
    return tuple(map(_text, [value] if isinstance(value, str) else value))


def _globs(value: Any) -> tuple[str, ...]:
    given = [value] if isinstance(value, str | os.PathLike) else value
    return tuple(filter(None, (_text(os.fspath(it)) for it in given)))


def _path(value: Any) -> str:
    if b"\0" in os.fsencode(value):
        raise ValueError
    return _text(os.fsdecode(value))


def _paths(value: Any) -> list[str]:
    return list(map(_path, [value] if isinstance(value, str | bytes | os.PathLike) else value))


def _box(value: Any) -> Box:
    if isinstance(value, str | bytes | set | Mapping):
        raise TypeError
    return Box(*(_whole(int(it)) for it in value))


def _query(value: Any) -> Any:
    """Pixels are checked as they are decoded."""
    if isinstance(value, Stored):
        id, box, page, path = value
        box, path = None if box is None else _box(box), path and Path(_path(path))
        return Stored(_text(id), box, page and _whole(page), path)
    return _path(value) if isinstance(value, str | os.PathLike) else value


def _queries(value: Any) -> list[Any]:
    is_many = isinstance(value, Iterable) and not isinstance(value, _SINGLE_QUERIES)
    return list(map(_query, value if is_many else [value]))


def _hit(value: Any) -> Stored:
    return _query(Stored(value.id, getattr(value, "box", None), getattr(value, "page", None)))


def _all_of(kind: type, values: Any) -> list[Any]:
    values = list(values)
    if not all(isinstance(it, kind) for it in values):
        raise TypeError
    return values


def _function(value: Any) -> Any:
    if not callable(value):
        raise TypeError
    return value


def _event(value: Any) -> Any:
    _function(value.is_set)
    return value


def _index(value: Any) -> str:
    return _path(value if isinstance(value, str | bytes | os.PathLike) else value.path)


_SINGLE_QUERIES = (str, bytes, bytearray, os.PathLike, np.ndarray, Stored)
# What each kind must be, how it is converted, and the names that are of it.
_KINDS: list[tuple[str, Converter, str]] = [
    ("a whole number", _whole, "top k levels size orientations tile jobs skip limit side page"),
    ("whole numbers", _wholes, "bands evaluate.levels"),
    ("a whole number", _whole, "count evaluate.queries"),
    ("a number", _number, "fraction"),
    ("a number of seconds from 0", _seconds, "wait"),
    ("True or False", _flag, "crops rehash repair edited retakes sparsity tiles"),
    ("True or False", _flag, "one_per_folder all_places any_rotation ignore_color"),
    ("text", _text, "preset only method kind id pages scheduler"),
    ("a name or a list of names", _texts, "methods"),
    ("an id or a list of ids", _texts, "ids"),
    ("a pattern or a list of patterns", _globs, "include exclude"),
    ("a path", _path, "path under against move_to folder labels good"),
    ("a path or a list of paths", _paths, "paths"),
    ("an index or its path", _index, "other"),
    ("four whole numbers X,Y,W,H", _box, "region box"),
    ("a path, bytes, a Pillow image, an array or Stored", _query, "query first second picture"),
    ("a query or a list of queries", _queries, "like unlike queries"),
    ("a hit or Stored", _hit, "hit"),
    ("a list of hits", partial(_all_of, Hit), "hits"),
    ("a list of answers", partial(_all_of, Answer), "answers"),
    ("a threading.Event", _event, "stop"),
    ("a function", _function, "progress"),
]
CONVERTERS = {name: (kind, convert) for kind, convert, names in _KINDS for name in names.split()}


def _converted(method: str, name: str, value: Any) -> Any:
    if not (known := CONVERTERS.get(f"{method}.{name}") or CONVERTERS.get(name)):
        raise TypeError(f"{method}() got an unexpected keyword argument {name!r}")
    kind, convert = known
    if isinstance(value, Iterator) and not isinstance(value, IOBase):
        value = list(value)  # what the caller's own generator raises is no fault of its type
    try:
        return convert(value)
    except (TypeError, ValueError, AttributeError, OverflowError):
        raise UsageError(f"{name} must be {kind}, not {value!r:.{_MOST_SHOWN}}") from None


def _checking(cls: type, function: Callable[..., Any]) -> Callable[..., Any]:
    signature, method = inspect.signature(function), function.__name__

    @wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        bound = signature.bind(*arguments, **keywords)
        for name, value in bound.arguments.items():
            parameter = signature.parameters[name]
            if parameter.kind is parameter.VAR_POSITIONAL:
                value = tuple(_converted(method, name, it) for it in value)
            elif parameter.kind is parameter.VAR_KEYWORD:
                given = ((key, it) for key, it in value.items() if it is not None)
                value = {key: _converted(method, key, it) for key, it in given}
            elif name not in ("self", "cls") and not (value is None is parameter.default):
                value = _converted(method, name, value)
            bound.arguments[name] = value
        return function(*bound.args, **bound.kwargs)

    # Where pickle finds it, as when a pool of processes is given `Index.compare`.
    checked.__module__, checked.__qualname__ = cls.__module__, f"{cls.__qualname__}.{method}"
    return checked


def checking_arguments(cls: Class) -> Class:
    """Put the constructor and every public method behind the door, inherited ones too."""
    for name, member in inspect.getmembers_static(cls):
        if name == "__init__" or not name.startswith("_"):
            if isinstance(member, staticmethod | classmethod):
                setattr(cls, name, type(member)(_checking(cls, member.__func__)))
            elif inspect.isfunction(member):
                setattr(cls, name, _checking(cls, member))
    return cls
