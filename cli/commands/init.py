from steerdex import Index
from steerdex.cli import options, terminal


def run(
    preset: options.PresetOption = "default",
    size: options.SizeOption = None,
    levels: options.LevelsOption = None,
    orientations: options.OrientationsOption = None,
    fraction: options.FractionOption = None,
    k: options.KOption = None,
    index: options.IndexOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Create an index with other settings than those that `add` gives it.

    Example: idx init --preset paper
    """
    share = options.as_fraction(fraction)
    created = Index.init(
        index, preset, size=size, levels=levels, orientations=orientations, fraction=share, k=k
    )
    if as_json:
        terminal.json_line({"path": created.path, "settings": created.status().settings})
    else:
        terminal.message(f"The index is in {created.path}. Fill it with `idx add`.")
