"""Time steerdex beside its peers, on the same pictures and cores.

    python benchmarks/speed.py FOLDER... --camera FOLDER --earlier IDX [--work DIR] [--only ROW]

The first run builds the large index, which takes about 37 GB for a million pictures with their
files. Rows that write do so to a clone, so a kept index never changes.
"""

import gc
import logging
from functools import partial
from pathlib import Path

import speed_adding
import speed_scale
import speed_searching
from bench import bench_of, parser_with
from ratios import HEADS
from timing import machine, print_table

ROWS = (
    "add",
    "serial",
    "camera",
    "search",
    "warm",
    "batch",
    "divergence",
    "update",
    "add-one",
    "singly",
    "neighbors",
    "compile",
    "memory",
    "refit",
    "check",
)


def main() -> None:
    parser = parser_with("Time steerdex beside its peers.", repeats=3)
    add = parser.add_argument
    add("--camera", type=Path, help="a folder of camera JPEGs")
    add("--camera-files", type=int, default=1000, help="made from those; default: %(default)s")
    add("--earlier", type=Path, help="the `idx` of an earlier release, to compile beside")
    add("--large", type=int, default=1_000_000, help="pictures; some rows take a tenth")
    add("--only", nargs="+", choices=ROWS, help="the rows to run")
    given = parser.parse_args()
    chosen, large, tenth = given.only or ROWS, given.large, given.large // 10
    for row, option in (("camera", "camera"), ("compile", "earlier")):
        if row in chosen and not getattr(given, option):
            parser.error(f"the {row} row needs --{option}")
    rows = {
        "add": speed_adding.add_small,
        "serial": speed_adding.serial_share,
        "camera": partial(speed_adding.add_camera, camera=given.camera, count=given.camera_files),
        "search": speed_searching.search_once,
        "warm": partial(speed_searching.search_warm, count=large),
        "batch": partial(speed_searching.search_batch, count=tenth),
        "divergence": speed_searching.divergence,
        "update": partial(speed_adding.update, count=tenth),
        "add-one": partial(speed_adding.add_one, count=large),
        "singly": speed_adding.add_singly,
        "neighbors": partial(speed_scale.neighbors, count=tenth),
        "compile": partial(speed_adding.first_compile, earlier=given.earlier),
        "memory": partial(speed_scale.memory, count=large, added=tenth),
        "refit": partial(speed_scale.refit, count=large),
        "check": partial(speed_scale.check, count=large),
    }
    logging.getLogger("torch").setLevel(logging.ERROR)
    gc.freeze()  # or every full collection would walk through PyTorch's modules on our time
    print(f"{machine()}. Medians, and the range of the ratio over interleaved rounds.\n")
    with bench_of(given) as bench:
        print_table(HEADS, (row for name in chosen for row in rows[name](bench)))


if __name__ == "__main__":
    main()
