"""A layout says which parts of a picture have records: the whole, its windows, or its tiles."""

WHOLE = "whole"
CROPS = "crops"
_TILES = "tile:"


def root_layouts(root: str = "roots") -> list[str]:
    """SQL for each layout that a row of `roots` may ask for. It is null where the root does not."""
    return [
        f"'{WHOLE}'",
        f"CASE WHEN {root}.crops THEN '{CROPS}' END",
        f"CASE WHEN {root}.tile THEN '{_TILES}' || {root}.tile END",
    ]


def tile_layout(side: int) -> str:
    return f"{_TILES}{side}"


def tile_side(layout: str) -> int:
    """In pixels, or 0 for a layout that has no tiles."""
    return int(layout.removeprefix(_TILES)) if layout.startswith(_TILES) else 0
