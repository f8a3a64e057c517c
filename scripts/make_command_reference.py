"""Write docs/commands.md from the commands' own help."""

from pathlib import Path

import typer
from typer.main import get_group

from steerdex.cli.app import app

INTRODUCTION = """\
# Commands

This page is made by `scripts/make_command_reference.py`.

The index is `--index DIR`, else `$IDX_INDEX`, else the nearest `.idx` here or above. Where there is
none, `add` creates `.idx` in the current folder.

Results go to stdout, and progress and messages to stderr. A terminal gets aligned tables, in colour
unless `$NO_COLOR` is set, and a pipe gets lines of tab-separated fields. Control characters in
names are spelled out, except under `-0`. In a pipe a backslash is doubled too, except on Windows,
where `idx` expands `*` and `?` in paths itself. The exit status is 0 when done, skipped files
included, 1 on failure, 2 on wrong usage and 130 after Ctrl-C.

Paths in JSON are absolute. A byte of a name that is not UTF-8 appears as `\\udc80` to `\\udcff`,
which Python's `os.fsencode` turns back.

| With `--json` | Prints |
|---|---|
| `search` | A line per query: `query`, and `hits` with `path`, `distance`, `match`, \
`divergence`, `box`, `offline` and `outline`, as in [a hit](python.md#a-hit). A query's own file \
is no hit |
| `add`, `update`, `merge` | [The counts](collections.md), `offline_roots`, and `skipped` as a \
list of `path` and `reason` |
| `list` | A line per file: `path`, `id`, `width`, `height`, `size` |
| `duplicates` | A line per group: `paths`, `exact`, and `files` as in `list` |
| `compare` | `divergence`, and `bands` with `level`, `channel`, `orientation` and `divergence` |
| `remove` | `removed` |
| `init` | `path`, `settings` |
| `status`, `check`, `compact`, `eval` | The fields of the [Python API](python.md)'s record |
"""


def reference() -> str:
    idx = get_group(app)
    root = typer.Context(idx, info_name="idx", terminal_width=96)
    contexts = [root]
    for name in idx.list_commands(root):
        contexts.append(typer.Context(idx.get_command(root, name), root, name))
    sections = (f"\n## {it.command_path}\n\n```text\n{it.get_help()}\n```\n" for it in contexts)
    return INTRODUCTION + "".join(sections)


if __name__ == "__main__":
    (Path(__file__).parents[1] / "docs" / "commands.md").write_text(reference(), "utf-8")
