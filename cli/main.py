"""The entry point, and the one place where errors become messages and exit statuses."""

import gc
import os
import sys
from importlib import import_module
from typing import Annotated

import typer

import steerdex
from steerdex.cli import terminal
from steerdex.cli.options import IndexOption
from steerdex.store.errors import SteerdexError, UsageError

COMMANDS = {
    "Build an index": ("add", "update", "remove", "init", "merge"),
    "Find pictures": ("search", "duplicates", "compare", "eval"),
    "Look after an index": ("status", "list", "check", "compact"),
}
FAILED, WRONG_USAGE, INTERRUPTED = 1, 2, 130


def _show_version(asked: bool) -> None:
    if asked:
        terminal.line(f"steerdex {steerdex.__version__}")
        raise typer.Exit


def _root(
    context: typer.Context,
    index: IndexOption = None,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Index pictures, and find those that show the same surface or object.

    Example: idx add ./images && idx search query.jpg
    """
    if index:
        os.environ["IDX_INDEX"] = index
    if context.invoked_subcommand is None:
        terminal.line(context.get_help())
        raise typer.Exit(WRONG_USAGE)


def build_app(only: str | None = None) -> typer.Typer:
    """With `only` a command's name, the others are not even imported."""
    groups = {name: group for group, names in COMMANDS.items() for name in names}
    app = typer.Typer(
        name="idx",
        add_completion=only not in groups,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback(invoke_without_command=True)(_root)
    for name in [only] if only in groups else groups:
        module = import_module(f"steerdex.cli.commands.{name}")
        app.command(name, rich_help_panel=groups[name])(module.run)
    return app


def run(arguments: list[str]) -> int:
    """Run one command, and return its exit status."""
    command = typer.main.get_command(build_app(arguments[0] if arguments else None))
    try:
        with terminal.showing_notices():
            status = command.main(arguments, "idx", standalone_mode=False)
            sys.stdout.flush()
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        hint = f"See `{context.command_path if context else 'idx'} --help`."
        terminal.problem(f"{' '.join(error.format_message().split())} {hint}")
        return error.exit_code
    except SteerdexError as error:
        terminal.problem(str(error))
        return WRONG_USAGE if isinstance(error, UsageError) else FAILED
    except (KeyboardInterrupt, typer.Abort):
        status = INTERRUPTED
    except (BrokenPipeError, terminal.ReaderLeft):
        return 0
    except (OSError, MemoryError) as error:
        terminal.problem(f"{str(error) or 'not enough memory'}; mend that and try again")
        return FAILED
    if status == INTERRUPTED:
        terminal.message("Interrupted. What was done is kept.")
    return status or 0


def main() -> None:
    gc.set_threshold(50_000)  # collecting during the imports finds nothing, and takes time
    status = run(sys.argv[1:])
    try:
        sys.stderr.flush()
        sys.stdout.flush()
    finally:
        # Everything is closed. A reader may still be decoding, and unloading takes time too.
        os._exit(status)
