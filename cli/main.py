"""The entry point, and the one place where errors become messages and exit statuses."""

import gc
import os
import signal
import sys
from importlib import import_module

import click

import steerdex
from steerdex.cli import options, terminal
from steerdex.store.errors import SteerdexError, UsageError

COMMANDS = {
    "Build an index": ("add", "update", "remove", "init", "merge"),
    "Find pictures": ("search", "duplicates", "serve", "compare", "eval"),
    "Look after an index": ("status", "list", "check", "compact"),
}
FAILED, WRONG_USAGE, INTERRUPTED = 1, 2, 130

# These have nothing to keep, and never call BLAS, whose threads spin after numpy's import.
_QUICK = ("search", "compare", "list", "status")


class _Commands(click.Group):
    """Imports only the command that is run."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in COMMANDS.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return import_module(f"steerdex.cli.commands.{cmd_name}").run

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for section, names in COMMANDS.items():
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            with formatter.section(section):
                formatter.write_dl(
                    [(f"{it.name:10}", it.get_short_help_str(80)) for it in commands]
                )


def _print_completion(context: click.Context, _: click.Parameter, shell: str | None) -> None:
    if shell:
        from click.shell_completion import shell_complete

        context.exit(shell_complete(context.command, {}, "idx", "_IDX_COMPLETE", f"{shell}_source"))


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@options.index
@click.version_option(steerdex.__version__, message="steerdex %(version)s")
@click.option(
    "--completion",
    type=click.Choice(["bash", "zsh", "fish"]),
    callback=_print_completion,
    is_eager=True,
    expose_value=False,
    help='Print the shell completion script, as in: eval "$(idx --completion bash)"',
)
def idx(index: str | None) -> None:
    """Index pictures, and find those that show the same surface or object.

    Example: idx add ./images && idx search query.jpg
    """
    if index:
        os.environ["IDX_INDEX"] = index


def run(arguments: list[str]) -> int:
    """Run one command, and return its exit status."""
    try:
        with terminal.showing_notices():
            status = idx.main(arguments, "idx", standalone_mode=False)
            terminal.flush()
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return WRONG_USAGE
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "idx"
        terminal.problem(f"{error.format_message().rstrip('.')}; see `{command} --help`")
        return WRONG_USAGE
    except SteerdexError as error:
        terminal.problem(str(error))
        return WRONG_USAGE if isinstance(error, UsageError) else FAILED
    except (KeyboardInterrupt, click.Abort):
        terminal.problem("interrupted; the index keeps what was done")
        return INTERRUPTED
    except terminal.ReaderLeft:
        return 0
    except (OSError, MemoryError) as error:
        terminal.problem(f"{str(error) or 'not enough memory'}; mend that and try again")
        return FAILED
    return status or 0


def main() -> None:
    gc.set_threshold(50_000)  # collecting during the imports finds nothing, and takes time
    if sys.argv[1:2] and sys.argv[1] in _QUICK:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        # Python would see Ctrl-C only once a large query is decoded.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    status = run(sys.argv[1:])
    try:
        sys.stderr.flush()
        sys.stdout.flush()
    finally:
        # Everything is closed. A reader may still be decoding, and unloading takes time too.
        os._exit(status)
