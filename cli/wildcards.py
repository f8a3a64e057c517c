"""Expand *.jpg, which the shells of Windows leave to each program.

Typer's own expansion would also take `--include *.jpg` for files, and `photo[1].jpg` for a pattern.
"""

import glob
import os
from typing import Any

from typer.core import TyperOption
from typer.main import get_command

from steerdex.cli.app import app


def expand_wildcards(arguments: list[str]) -> list[str]:
    """An option's value stays as it is, and so does a pattern that matches nothing."""
    if not any(map(_has_wildcards, arguments)):
        return arguments
    group: Any = get_command(app)
    command, expanded, is_value = group, [], False
    for argument in arguments:
        is_operand = not is_value and not argument.startswith("-")
        expanded += _matches(argument) if is_operand else [argument]
        if is_operand and command is group:
            command = group.get_command(None, argument) or group
        options = (it for it in command.params if isinstance(it, TyperOption) and not it.is_flag)
        is_value = not is_value and any(argument in it.opts for it in options)
    return expanded


def _has_wildcards(argument: str) -> bool:
    return "*" in argument or "?" in argument  # no name on Windows holds either


def _matches(argument: str) -> list[str]:
    pattern = os.path.expanduser(argument).replace("[", "[[]")
    return (_has_wildcards(argument) and sorted(glob.glob(pattern, recursive=True))) or [argument]
