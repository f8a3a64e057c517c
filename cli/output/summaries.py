"""How the commands that change an index report."""

from steerdex import ScanReport, Skipped
from steerdex.cli.output import terminal
from steerdex.cli.output.formatting import plural

_COUNTS = ("added", "updated", "moved", "unchanged", "missing")
_MAX_OFFLINE_ROOTS = 10  # named one by one: each of thousands of files may be a root


def skipped_json(skipped: list[Skipped]) -> list[dict[str, object]]:
    return [each._asdict() for each in skipped]


def show_skipped(skipped: list[Skipped], verb: str = "Skipped") -> None:
    for path, reason in skipped:
        terminal.message(f"{verb} {path}: {reason}", "yellow")


def show_scan(report: ScanReport, as_json: bool) -> None:
    for path in report.offline_roots[:_MAX_OFFLINE_ROOTS]:
        terminal.message(f"{path} is offline. Its pictures are kept until `idx remove`.", "yellow")
    if more := len(report.offline_roots[_MAX_OFFLINE_ROOTS:]):
        terminal.message(f"Also offline: {plural(more, 'more root')}.", "yellow")
    if as_json:
        lists = {"skipped": skipped_json(report.skipped)}
        lists["bands_read"] = [it._asdict() for it in report.bands_read]
        terminal.json_line(vars(report) | lists)
        return
    show_skipped(report.skipped)
    if report.ignored:
        terminal.message(f"Left out {plural(report.ignored, 'file')} of other kinds than pictures.")
    if report.filtered:
        terminal.message(
            f"Left out {plural(report.filtered, 'picture')} by --include or --exclude."
        )
    _show_omissions(report)
    counts = {name: getattr(report, name) for name in _COUNTS} | {"skipped": len(report.skipped)}
    counts |= {"offline": report.offline} if report.offline else {}
    terminal.line(", ".join(f"{number:,} {name}" for name, number in counts.items()))


def bands_text(bands: tuple[int, ...]) -> str:
    return ",".join(map(str, bands))


def _show_omissions(report: ScanReport) -> None:
    if report.bands_read:
        uses = "; ".join(
            f"{bands_text(used)} of {out_of} in {plural(count, 'picture')}"
            for used, out_of, count in report.bands_read
        )
        terminal.message(f"Read bands {uses}. `idx add --bands` chooses others.")
    if report.first_page_only:
        files = plural(report.first_page_only, "file")
        terminal.message(f"Read only the first page of {files}. `idx add --pages all` reads each.")
