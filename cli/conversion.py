"""Convert the command line's values without pydantic.

Typer loads it for that, which takes a fifth of a search's time. Our parameters do not need it:
each is a flag, plain text, or has a parser of its own.
"""

from collections.abc import Callable
from functools import partial
from inspect import signature
from typing import Any


class PlainCommand:
    """To be mixed into one of typer's commands or groups."""

    callback: Any

    def get_params(self, ctx: Any) -> list[Any]:
        declared = signature(self.callback).parameters
        parameters: list[Any] = super().get_params(ctx)  # type: ignore[misc]
        for it in parameters:
            parser = declared[it.name].default.parser if it.name in declared else None  # --help
            it.process_value = partial(_process, it, parser)
        return parameters


def _process(parameter: Any, parser: Callable[[str], Any] | None, context: Any, value: Any) -> Any:
    if parameter.required and not value:
        return type(parameter).process_value(parameter, context, value)  # typer has the message
    if isinstance(value, tuple):
        value = list(value)
    elif parser and isinstance(value, str):
        value = parser(value)
    return parameter.callback(context, parameter, value) if parameter.callback else value
