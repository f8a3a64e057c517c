"""The entry point, and the one place where errors become messages and exit statuses."""

import gc
import os
import signal
import sys

import typer
from typer.main import get_command

from steerdex import SteerdexError, UsageError
from steerdex.cli.app import app
from steerdex.cli.output import terminal
from steerdex.cli.output.progress import showing_notices
from steerdex.cli.wildcards import expand_wildcards

FAILED, WRONG_USAGE, INTERRUPTED = 1, 2, 130

# These have nothing to keep, and never call BLAS, whose threads spin after numpy's import.
_QUICK_COMMANDS = ("search", "compare", "list", "status")


def run(arguments: list[str]) -> int:
    """Run one command, and return its exit status."""
    try:
        with showing_notices():
            status = get_command(app).main(arguments, "idx", standalone_mode=False)
            if status == INTERRUPTED:  # typer has caught it
                raise KeyboardInterrupt
            terminal.flush()
    except typer.TyperException as error:
        if arguments:
            command = getattr(getattr(error, "ctx", None), "command_path", "idx")
            terminal.error(f"{error.format_message().rstrip('.')}; see `{command} --help`")
        else:
            typer.echo(error.format_message(), err=True)  # the help
        return WRONG_USAGE
    except SteerdexError as error:
        terminal.error(str(error))
        return WRONG_USAGE if isinstance(error, UsageError) else FAILED
    except (KeyboardInterrupt, typer.Abort):
        terminal.error("interrupted; the index keeps what was done")
        return INTERRUPTED
    except terminal.PipeClosedError:
        return 0
    except (OSError, MemoryError) as error:
        if {"-h", "--help"} & set(arguments) and terminal.is_closed_pipe(error):  # typer prints it
            return 0
        terminal.error(f"{str(error) or 'not enough memory'}; mend that and try again")
        return FAILED
    return status or 0


def main() -> None:
    terminal.fill_closed_streams()
    gc.set_threshold(200_000)  # collecting during the imports finds nothing, and takes time
    if sys.argv[1:2] and sys.argv[1] in _QUICK_COMMANDS:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        # Python would see Ctrl-C only once a large query is decoded.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    status = run(expand_wildcards(sys.argv[1:]) if os.name == "nt" else sys.argv[1:])
    try:
        sys.stderr.flush()
        sys.stdout.flush()
    finally:
        # Everything is closed. A reader may still be decoding, and unloading takes time too.
        os._exit(status)
