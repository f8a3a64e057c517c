"""How well and how fast `idx outliers --good` finds defects, beside PatchCore.

    python benchmarks/defects.py PRODUCT... [--peer none|time|auc] [--good N] [--cpu]

A product is a folder with `good`, `test-good`, `test-bad` and `masks`. A mask is a PNG that is
named like its bad frame, and is bright where the defect is.
"""

import argparse
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from samples import percent
from timing import duration, figure, interleaved, machine, print_table

from steerdex.analysis.defects.inspector import Inspector
from steerdex.analysis.defects.verdicts import Verdict
from steerdex.collection.search.queries import pictures_in

TIMED_FRAMES, REPEATS = 4, 3
HEADS = ("Product", "AUC", "Good called unusual", "Bad found", "Box touches mask", "Box's share")
TIME_HEADS = ("Learning", "A frame")
PEER_HEADS = {"none": (), "time": ("PatchCore", "Ratio"), "auc": ("PatchCore", "Ratio", "Its AUC")}

Clock = Callable[[], float]


def auc(good: Sequence[float], bad: Sequence[float]) -> float:
    return percent((np.sign(np.subtract.outer(bad, good)).ravel() + 1) / 2)


def touches(verdict: Verdict, masks: Path) -> bool:
    x, y, width, height = verdict.box
    with Image.open(masks / f"{verdict.path.stem}.png") as mask:
        return bool(np.asarray(mask.convert("L"))[y : y + height, x : x + width].max() > 127)


def seconds_each(
    judges: dict[str, Callable[[Path], object]], frames: Sequence[Path], clock: Clock
) -> dict[str, float]:
    """From a file to its score, one frame at a time."""

    def trial(judge: Callable[[Path], object]) -> float:
        start = clock()
        for frame in frames:
            judge(frame)
        return (clock() - start) / len(frames)

    trials = {name: lambda _, judge=judge: trial(judge) for name, judge in judges.items()}
    return {name: float(np.median(it)) for name, it in interleaved(trials, REPEATS).items()}


def row_of(product: Path, most_good: int | None, peer: str, clock: Clock) -> list[str]:
    good, fine, bad = (pictures_in(product / it) for it in ("good", "test-good", "test-bad"))
    good = [good[at] for at in sorted(np.random.default_rng(0).permutation(len(good))[:most_good])]
    start = clock()
    inspector = Inspector(good)
    learning = clock() - start
    passed, failed = list(inspector.judge_all(fine)), list(inspector.judge_all(bad))
    shares = (
        auc([it.score for it in passed], [it.score for it in failed]),
        percent(it.unusual for it in passed),
        percent(it.unusual for it in failed),
        percent(touches(it, product / "masks") for it in failed),
        100 * np.median([np.prod(it.box[2:]) / np.prod(it.size) for it in failed]),
    )
    judges: dict[str, Callable] = {"ours": inspector.judge}
    if peer != "none":
        from patchcore import PatchCore

        judges["peer"] = PatchCore(good if peer == "auc" else good[:TIMED_FRAMES]).score
    seconds = seconds_each(judges, fine[:: max(1, len(fine) // TIMED_FRAMES)][:TIMED_FRAMES], clock)
    row = [product.name, *(f"{it:.1f}" for it in shares), duration(learning)]
    row += map(duration, seconds.values())
    if peer != "none":
        row.append(f"{figure(seconds['peer'] / seconds['ours'])}x")
    if peer == "auc":
        row.append(f"{auc(*([*map(judges['peer'], it)] for it in (fine, bad))):.1f}")
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("products", nargs="+", type=Path)
    parser.add_argument("--peer", choices=PEER_HEADS, default="time", help="what to measure of it")
    parser.add_argument("--good", type=int, help="learn from only this many good frames")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, on a busy machine")
    options = parser.parse_args()
    clock = time.process_time if options.cpu else time.perf_counter
    print(f"{machine()}. Shares are in %, and times are {'CPU' if options.cpu else 'wall'} time.\n")
    rows = (row_of(it, options.good, options.peer, clock) for it in options.products)
    print_table((*HEADS, *TIME_HEADS, *PEER_HEADS[options.peer]), rows)


if __name__ == "__main__":
    main()
