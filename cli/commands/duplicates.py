from steerdex import Duplicate, DuplicateGroup, Index, MoveReport, UsageError
from steerdex.cli import options
from steerdex.cli.options import OUTPUT, flag, option
from steerdex.cli.output import spreadsheet, terminal
from steerdex.cli.output.formatting import format_size, plural, short_path
from steerdex.cli.output.progress import progress_bar
from steerdex.cli.output.terminal import Styled


def run(
    edited: bool = flag("--edited", "Also group crops, captions, mirror images and other edits."),
    under: str | None = options.UNDER,
    against: str | None = option("DIR", "Only groups with files both in this folder and outside."),
    move_to: str | None = option("DIR", "Move the lesser copies here, keeping their folders."),
    index: str | None = options.INDEX,
    sheet: str | None = option(
        "FILE", "Draw the groups in a .png, .jpg or .webp. Further pages are numbered.", OUTPUT
    ),
    as_json: bool = options.JSON,
    as_csv: bool = options.CSV,
) -> None:
    """List groups in which nothing is lost by keeping only the best copy. No file is deleted.

    Example: idx duplicates --edited --under test --against train
    """
    options.check_one_format(as_json, as_csv)
    if edited and move_to is not None:
        raise UsageError("--move-to cannot go with --edited, since an edit is no copy; drop one")
    library, pages, report = Index(index), None, None
    if sheet is not None:
        from steerdex.cli.visual.pages import Pages

        pages = Pages(sheet, library)
    with progress_bar("check") as progress:
        if move_to is None:
            groups = library.duplicates(
                edited=edited, under=under, against=against, progress=progress
            )
        else:
            report = library.move_duplicates(
                move_to, under=under, against=against, progress=progress
            )
            groups = report.groups
    outcomes = Outcomes(report)
    (_print_json if as_json else _print_csv if as_csv else _show)(groups, outcomes)
    if report:
        _summarise(report)
    if pages:
        pages.save(groups)


class Outcomes:
    """What became of each file."""

    def __init__(self, report: MoveReport | None) -> None:
        self.is_moving = report is not None
        self.targets = {it.source: it.target for it in report.moved} if report else {}
        self.reasons = dict(report.stayed) if report else {}

    def is_offline(self, file: Duplicate) -> bool:
        return file.path not in self.targets and file.offline

    def fields(self, file: Duplicate) -> dict[str, object]:
        moving = {"moved_to": self.targets.get(file.path), "stayed": self.reasons.get(file.path)}
        return {"offline": self.is_offline(file), **(moving if self.is_moving else {})}


def _print_json(groups: list[DuplicateGroup], outcomes: Outcomes) -> None:
    for group in groups:
        files = [terminal.public_fields(it) | outcomes.fields(it) for it in group.files]
        terminal.json_line({"paths": group.paths, "exact": group.is_exact, "files": files})


def _print_csv(groups: list[DuplicateGroup], outcomes: Outcomes) -> None:
    names = ["path", "kind", "width", "height", "size", "id", "against", "offline"]
    names += ["moved_to", "stayed"] if outcomes.is_moving else []
    rows = (
        [number, *map((terminal.public_fields(file) | outcomes.fields(file)).get, names)]
        for number, group in enumerate(groups, 1)
        for file in group.files
    )
    spreadsheet.write(["group", *names], rows)


def _show(groups: list[DuplicateGroup], outcomes: Outcomes) -> None:
    rows: list[tuple[terminal.Cell, ...]] = []
    for number, group in enumerate(groups, 1):
        for file in group.files:
            kind = Styled(file.kind, "green" if file.kind == "best" else "")
            pixels = f"{file.width} x {file.height}"
            note = "offline" if outcomes.is_offline(file) else ""
            note = "moved" if file.path in outcomes.targets else note
            row = str(number), kind, pixels, format_size(file.size), file.path
            # In a pipe, the path ends the line unless there is something to say.
            rows.append((*row, Styled(note, "yellow")) if note or terminal.is_terminal() else row)
    if not rows:
        terminal.message("No duplicates.")
        return
    terminal.table(rows, ("group", "copy", "pixels", "size", "path", ""), right=(0, 2, 3))
    if not outcomes.is_moving:
        spare = format_size(sum(group.spare_bytes for group in groups))
        terminal.message(f"{plural(len(groups), 'group')}; the lesser copies take {spare}.")


def _summarise(report: MoveReport) -> None:
    for path, reason in report.stayed:
        terminal.message(f"{short_path(path)} stayed: {reason}")
    if any(it.against for group in report.groups for it in group.files):
        for best in (group.files[0] for group in report.groups if not group.files[0].against):
            terminal.message(f"{short_path(best.path)} stayed: it is the best of its group")
    moved = f"Moved {plural(len(report.moved), 'file')}"
    record = f"{short_path(report.record)} records each move. Run `idx update` next."
    terminal.message(f"{moved}. {record}" if report.moved else f"{moved}.")
