import signal
from collections.abc import Iterable
from contextlib import suppress

from steerdex import Index, ScanReport
from steerdex.cli import options
from steerdex.cli.options import flag
from steerdex.cli.output import terminal
from steerdex.cli.output.progress import progress_bar
from steerdex.cli.output.summaries import show_scan


def run(
    rehash: bool = flag("--rehash", "Read every file, whatever its size and times say."),
    watch: bool = flag("--watch", "Go on, and take in each change as it comes, until Ctrl-C."),
    jobs: int | None = options.JOBS,
    index: str | None = options.INDEX,
    as_json: bool = options.JSON,
) -> None:
    """Scan every root for new, edited, moved and deleted pictures.

    Example: idx update
    """
    with progress_bar() as progress:
        if watch:
            _show_rounds(Index(index).watch(rehash=rehash, jobs=jobs, progress=progress), as_json)
            return
        report = Index(index).update(rehash=rehash, jobs=jobs, progress=progress)
    show_scan(report, as_json)


def _show_rounds(reports: Iterable[ScanReport], as_json: bool) -> None:
    """Ctrl-C is the ordinary end. SIGTERM takes the same way, which commits what is done."""
    with suppress(KeyboardInterrupt):
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
        for number, report in enumerate(reports):
            show_scan(report, as_json)
            terminal.flush()
            if not number:
                terminal.message("Watching for changes. Ctrl-C stops.", "dim")
