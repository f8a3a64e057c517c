from typing import Any

from steerdex import Index
from steerdex.cli import options, terminal


@options.command("init")
@options.settings
@options.index
@options.json
def run(index: str | None, as_json: bool, **settings: Any) -> None:
    """Create an index with other settings than those that `add` gives it.

    Example: idx init --preset paper
    """
    created = Index.init(index, **settings)
    if as_json:
        terminal.json_line({"path": created.path, "settings": created.status().settings})
    else:
        terminal.message(f"The index is in {created.path}. Fill it with `idx add`.")
