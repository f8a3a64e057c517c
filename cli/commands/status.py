import os

from steerdex import Index, RootStatus
from steerdex.cli import options
from steerdex.cli.output import terminal
from steerdex.cli.output.formatting import format_size, plural
from steerdex.cli.output.summaries import bands_text
from steerdex.cli.output.terminal import Styled

_MAX_SINGLE_FILES = 10  # shown one by one


def run(index: str | None = options.INDEX, as_json: bool = options.JSON) -> None:
    """Show the roots, the counts, the size on disk and why files were skipped.

    Example: idx status
    """
    status = Index(index).status()
    if as_json:
        terminal.json_line({**status._asdict(), "roots": [it._asdict() for it in status.roots]})
        return
    settings = status.settings
    size = f"{format_size(status.size)} in {plural(status.segments, 'segment')}"
    if status.reclaimable:
        size += f"; `idx compact` frees about {format_size(status.reclaimable)}"
    facts = {
        "index": f"{status.path} (format {status.format_version})",
        "settings": f"{settings.preset}: size {settings.size}, {settings.levels} levels, "
        f"{settings.orientations} orientations, fraction {settings.fraction:.4g}, k {settings.k}",
        "pictures": f"{status.pictures:,} in {plural(status.records, 'record')}",
        "on disk": size,
        "not pictures": f"{status.ignored:,}",
        "skipped": f"{sum(status.skipped.values()):,}",
    }
    if status.filtered:
        facts["filtered"] = f"{plural(status.filtered, 'picture')} left out by patterns"
    if status.outdated:
        facts["outdated"] = f"{plural(status.outdated, 'picture')} waiting for `idx update`"
    terminal.table((Styled(name, "dim"), value) for name, value in facts.items())
    if status.skipped:
        terminal.line()
        reasons = ((f"{count:,}", reason) for reason, count in status.skipped.items())
        terminal.table(reasons, ("files", "skipped because"), right=(0,))
    singles = {root for root in status.roots if root.pictures == 1 and os.path.isfile(root.path)}
    hidden = singles if len(singles) > _MAX_SINGLE_FILES else set()
    if shown := [root for root in status.roots if root not in hidden]:
        terminal.line()
        terminal.table(map(_root_row, shown), ("pictures", "state", "root", ""), right=(0,))
    if hidden:
        terminal.line(f"{len(hidden):,} more roots are single files.")


def _root_row(root: RootStatus) -> tuple[terminal.Cell, ...]:
    rules = [f"--include '{glob}'" for glob in root.include]
    rules += [f"--exclude '{glob}'" for glob in root.exclude]
    rules += [f"({root.filtered:,} left out)"] * bool(root.filtered)
    rules += ["--crops"] * root.crops + [f"--tile {root.tile}"] * bool(root.tile)
    rules += [f"--bands {bands_text(root.bands)}"] if root.bands else []
    rules += [f"--pages {root.pages}"] * (root.pages != "first")
    state = Styled("online", "green") if root.online else Styled("offline", "yellow")
    return f"{root.pictures:,}", state, str(root.path), " ".join(rules)
