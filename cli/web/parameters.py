"""The values in a request's query string. Each refusal names the parameter."""

import os
from urllib.parse import unquote_to_bytes

from flask import request

from steerdex import Box, UsageError

_MAX_INTEGER = 2**31 - 1  # beyond any count or coordinate, and within what SQLite and numpy take


def required(name: str) -> str:
    if not (value := request.args.get(name)):
        raise UsageError(f"{name} is missing; give the id of a picture or an upload")
    return value


def number(name: str, default: int, least: int = 0, most: int = _MAX_INTEGER) -> int:
    text = request.args.get(name, str(default))
    if (value := _parse_integer(text)) is None or not least <= value <= most:
        raise UsageError(f"{name} must be a whole number from {least} to {most}, not {text!r}")
    return value


def switch(name: str) -> bool:
    return bool(number(name, 0, most=1))


def box(name: str) -> Box | None:
    if not (text := request.args.get(name)):
        return None
    values = [_parse_integer(part) for part in text.split(",")]
    if len(values) != len(Box._fields) or None in values:
        raise UsageError(f"{name} must be X,Y,W,H in whole pixels, not {text!r}")
    return Box._make(values)


def folder(name: str = "under") -> str | None:
    """A path, in which %XX is a byte, since an address cannot carry one that is not UTF-8."""
    path = unquote_to_bytes(request.args.get(name, ""))
    try:
        if b"\0" not in path:
            return os.fsdecode(path) or None
    except UnicodeDecodeError:  # on Windows
        pass
    raise UsageError(f"{name} must be a path, not {path!r}")


def ids(most: int) -> list[str]:
    """Those in the request's body, since an address has no room for many."""
    given = request.get_json(force=True, silent=True)
    if not isinstance(given, list) or len(given) > most or set(map(type, given)) - {str}:
        raise UsageError(f"the body must be a JSON list of at most {most} ids")
    return given


def _parse_integer(text: str) -> int | None:
    try:
        value = int(text)
    except ValueError:
        return None
    return value if 0 <= value <= _MAX_INTEGER else None
