from steerdex import Index
from steerdex.cli import options, terminal
from steerdex.cli.summaries import show_scan


@options.command("update")
@options.flag("--rehash", help="Read every file, whatever its size and times say.")
@options.jobs
@options.index
@options.json
def run(rehash: bool, jobs: int | None, index: str | None, as_json: bool) -> None:
    """Scan every root for new, edited, moved and deleted pictures.

    Example: idx update
    """
    with terminal.progress_bar() as progress:
        report = Index(index).update(rehash=rehash, jobs=jobs, progress=progress)
    show_scan(report, as_json)
