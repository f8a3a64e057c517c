from typing import Annotated

import typer

from steerdex import Index
from steerdex.cli import options, terminal
from steerdex.query.hits import CHANNELS


def run(
    first: Annotated[str, typer.Argument(metavar="A", help="A picture.")],
    second: Annotated[str, typer.Argument(metavar="B", help="Another picture.")],
    preset: options.PresetOption = "default",
    size: options.SizeOption = None,
    levels: options.LevelsOption = None,
    orientations: options.OrientationsOption = None,
    fraction: options.FractionOption = None,
    k: options.KOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Show the divergence D(A || B), in total and per band. It needs no index.

    Example: idx compare bark.jpg sand.jpg
    """
    share = options.as_fraction(fraction)
    comparison = Index.compare(
        first,
        second,
        preset,
        size=size,
        levels=levels,
        orientations=orientations,
        fraction=share,
        k=k,
    )
    rows = [
        (level, channel, values)
        for level, channels in enumerate(comparison.bands.tolist(), 1)
        for channel, values in zip(CHANNELS, channels, strict=True)
    ]
    if as_json:
        bands = [
            {"level": level, "channel": channel, "orientation": number, "divergence": value}
            for level, channel, values in rows
            for number, value in enumerate(values)
        ]
        terminal.json_line({"divergence": comparison.total, "bands": bands})
        return
    terminal.line(f"divergence {comparison.total:.3f}", "bold")
    count = comparison.bands.shape[-1]
    terminal.table(
        [(str(level), channel, *(f"{it:.3f}" for it in values)) for level, channel, values in rows],
        ("level", "channel", *(f"{180 * number / count:.0f}°" for number in range(count))),
        right=range(2, 2 + count),
    )
