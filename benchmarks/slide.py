"""Index a generated slide by its tiles, and measure the peak memory of each command.

    python benchmarks/slide.py FOLDER [--side 50000] [--tile 512] [--striped]

FOLDER gets the slide, of about 0.6 GB, and its index. It needs Linux or macOS.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile
from PIL import Image
from timing import duration, idx, machine, print_table

_PIECE = 256  # the side of the file's own tiles, as scanners write them
_STRIP = 16
_DISTINCT = 509  # pieces, which are compressed once and laid in a random order
_QUALITY = 60


def _tissue(random: np.random.Generator, width: int, height: int) -> bytes:
    grain = int(random.integers(3, 24))
    coarse = random.integers(90, 256, (height // grain + 1, width // grain + 1), np.uint8)
    stain = np.asarray(Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC))
    pixels = (stain[..., None] * random.uniform(0.5, 1, 3)).astype(np.uint8)
    return bytes(imagecodecs.jpeg8_encode(pixels, level=_QUALITY))


def write_slide(path: Path, side: int, is_striped: bool) -> None:
    random = np.random.default_rng(0)
    width, height = (side, _STRIP) if is_striped else (_PIECE, _PIECE)
    distinct = [_tissue(random, width, height) for _ in range(_DISTINCT)]

    def pieces() -> Iterator[bytes]:
        for _ in range(-(-side // width) * -(-side // height)):
            yield distinct[random.integers(_DISTINCT)]

    layout = {"rowsperstrip": height} if is_striped else {"tile": (height, width)}
    options = {"photometric": "ycbcr", "compression": "jpeg", "bigtiff": True, **layout}
    tifffile.imwrite(path, pieces(), shape=(side, side, 3), dtype=np.uint8, **options)


def measured(command: Sequence[str]) -> tuple[str, list[str]]:
    """What it prints, and its peak resident memory, its processor time and its time."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        assert child.stdout
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    seconds = usage.ru_utime + usage.ru_stime, time.perf_counter() - start
    return output, [f"{peak / 1e6:,.0f} MB", *map(duration, seconds)]


def rows(folder: Path, side: int, tile: int, is_striped: bool) -> Iterator[list[str]]:
    slide, index, patch = folder / "slide.tif", folder / "index", folder / "patch.png"
    shutil.rmtree(index, ignore_errors=True)
    write_slide(slide, side, is_striped)
    output, figures = measured(idx(index, "add", slide, "--tile", tile, "--json"))
    if skipped := json.loads(output)["skipped"]:
        raise SystemExit(skipped[0]["reason"])
    yield [f"`add --tile {tile}`", *figures]

    from steerdex.indexer.decoding import decode
    from steerdex.store.records import Box

    box = Box(side // 2 // tile * tile, side // 3 // tile * tile, tile, tile)
    with decode(slide, region=box) as picture:
        picture.image.save(patch)
    output, figures = measured(idx(index, "search", patch, "--json"))
    if (found := json.loads(output)["hits"][0]["box"]) != list(box):
        raise SystemExit(f"a patch from {box} was found at {found}")
    yield ["`search` with a patch, which finds its place", *figures]
    for command in "check", "duplicates":
        yield [f"`{command}`", *measured(idx(index, command))[1]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--side", type=int, default=50_000)
    parser.add_argument("--tile", type=int, default=512)
    parser.add_argument("--striped", action="store_true")
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    print(f"A slide of {given.side:,} pixels a side, on {machine()}\n")
    heads = "Command", "Peak memory", "Processor time", "Time"
    print_table(heads, rows(given.folder, given.side, given.tile, given.striped))


if __name__ == "__main__":
    main()
