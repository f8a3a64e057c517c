from typing import Any

import click

from steerdex import Index
from steerdex.cli import options, terminal
from steerdex.query.hits import CHANNELS


@options.command("compare")
@click.argument("first", metavar="A", type=options.PATH)
@click.argument("second", metavar="B", type=options.PATH)
@options.settings
@click.option("--index", hidden=True, expose_value=False)
@options.json
def run(first: str, second: str, as_json: bool, **settings: Any) -> None:
    """Show the divergence D(A || B), in total and per band. It needs no index.

    Example: idx compare bark.jpg sand.jpg
    """
    comparison = Index.compare(first, second, **settings)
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
