"""How the questions' time grows with the collection, and how many true neighbours are found.

    python benchmarks/questions_scale.py WORK FOLDER... [--cpu]

The commands run on synthetic indexes of 10,000 and 100,000 pictures, whose folders are labels at
random. Their subjects come in five views, which are easy to find. So `neighbors` is also tried on
about 100,000 real tiles of 32 pixels, cut from the pictures in the folders. All is kept in WORK.
"""

import argparse
import os
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import synthetic
from PIL import Image
from samples import distinct_pictures
from speed_scale import share_found
from timing import duration, idx, machine, print_table, run

from steerdex import Index
from steerdex.indexer.neighbors import nearest_others

_SMALL, _LARGE = 10_000, 100_000
_TILE, _K = 32, 10

Clock = Callable[[], float]


def cpu_seconds() -> float:
    """Of this process and of its finished children."""
    return sum(os.times()[:4])


def timed(clock: Clock, work: Callable[[], object]) -> tuple[float, object]:
    start, result = clock(), work()
    return clock() - start, result


def tiled(work: Path, pictures: Sequence[Path]) -> Index:
    index, chosen, tiles = Index(work / "real-tiles"), [], 0
    while pictures[len(chosen) :] and tiles < _LARGE:
        chosen.append(pictures[len(chosen)])
        with Image.open(chosen[-1]) as image:
            tiles += -(-image.width // _TILE) * -(-image.height // _TILE)
    index.add(chosen, tile=_TILE)
    return index


def _command_rows(indexes: list[Index], clock: Clock) -> Iterator[list[str]]:
    for command in ("audit", "clusters", "outliers"):
        seconds = []
        for index in indexes:
            top = synthetic.pictures_of(index)
            first, *others = top.iterdir()
            folder = [top if others else first] if command == "audit" else []
            seconds.append(
                timed(clock, partial(run, idx(index.path, command, *folder, "--json")))[0]
            )
        yield [f"`idx {command}`", *map(duration, seconds), f"{seconds[1] / seconds[0]:.1f}"]


def _neighbour_row(name: str, index: Index, tiles: bool, clock: Clock) -> list[str]:
    seconds, found = timed(clock, partial(index.neighbors, _K, tiles=tiles))
    exact_seconds, (_, true) = timed(
        clock, lambda: nearest_others(index.vectors(tiles=tiles).vectors, _K)
    )
    speed = *map(duration, (seconds, exact_seconds)), f"{exact_seconds / seconds:.1f}"
    return [f"{len(true):,} {name}", f"{share_found(found.distances, true):.1%}", *speed]


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the questions on large collections.")
    parser.add_argument("work", type=Path, help="where the indexes are kept")
    parser.add_argument("folders", type=Path, nargs="+", help="real pictures to start from")
    parser.add_argument("--cpu", action="store_true", help="processor time, for a busy machine")
    given = parser.parse_args()
    clock, pictures = (
        cpu_seconds if given.cpu else time.perf_counter,
        distinct_pictures(given.folders),
    )
    indexes = [synthetic.kept(given.work, it, pictures) for it in (_SMALL, _LARGE)]
    print(f"{machine()}, in {'processor' if given.cpu else 'elapsed'} time\n")
    print_table(("Command", f"{_SMALL:,}", f"{_LARGE:,}", "Ratio"), _command_rows(indexes, clock))
    cases = (
        ("synthetic pictures", indexes[1], False),
        ("real tiles", tiled(given.work, pictures), True),
    )
    heads = "`neighbors` of", f"True {_K} nearest found", "Time", "All pairs", "Ratio"
    print_table(heads, (_neighbour_row(*it, clock) for it in cases))


if __name__ == "__main__":
    main()
