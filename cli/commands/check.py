import typer

from steerdex import Index
from steerdex.cli import options
from steerdex.cli.options import flag
from steerdex.cli.output import terminal
from steerdex.cli.output.formatting import plural
from steerdex.cli.output.progress import progress_bar
from steerdex.cli.output.summaries import show_skipped, skipped_json


def run(
    repair: bool = flag("--repair", "Rebuild what is damaged or missing."),
    index: str | None = options.INDEX,
    as_json: bool = options.JSON,
) -> None:
    """Verify the catalog, the checksums and the trees.

    Example: idx check --repair
    """
    with progress_bar() as progress:
        report = Index(index).check(repair=repair, progress=progress)
    if as_json:
        terminal.json_line({"ok": report.ok, **report._asdict(), "lost": skipped_json(report.lost)})
    else:
        terminal.table(
            [("damaged:", it) for it in report.faults]
            + [("repaired:", it) for it in report.repaired]
        )
        show_skipped(report.lost, "Could not rebuild" if repair else "Waiting for")
        if report.ok:
            terminal.line("The index is sound.")
    if report.lost:
        waiting = plural(len(report.lost), "picture")
        terminal.message(f"{waiting} must be read again: run `idx update` once they can be.")
    if not report.ok:
        advice = (
            "restore it from a backup, or add the pictures to a new one"
            if repair
            else "run `idx check --repair`"
        )
        terminal.error(f"the index is damaged; {advice}")
    if not report.ok or (repair and report.lost):
        raise typer.Exit(1)
