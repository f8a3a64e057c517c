from steerdex import Index
from steerdex.cli import options, terminal


@options.command("compact")
@options.index
@options.json
def run(index: str | None, as_json: bool) -> None:
    """Reclaim the space of deleted pictures, and merge small segments.

    Example: idx compact
    """
    report = Index(index).compact()
    if as_json:
        terminal.json_line(report._asdict())
    else:
        before = (
            terminal.count(report.segments_before, "segment"),
            terminal.size(report.size_before),
        )
        after = terminal.count(report.segments_after, "segment"), terminal.size(report.size_after)
        terminal.line(f"From {', '.join(before)} to {', '.join(after)}")
