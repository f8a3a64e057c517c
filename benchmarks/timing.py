"""Time rivals in turn, and print what came out as Markdown."""

import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from steerdex.native.threads import core_count

PROGRAM = Path(sys.executable).with_name("idx")  # the installed command, as a user would start it
WITHOUT_AVX512 = {"NUMBA_CPU_NAME": "haswell"}

Trial = Callable[[int], float]  # from the number of the repeat to its seconds


def seconds_of(work: Callable[..., object], *arguments: object, **options: object) -> float:
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def interleaved(trials: Mapping[str, Trial], repeats: int) -> dict[str, np.ndarray]:
    """Each trial's seconds. Drift hits all alike, and a first round to warm up is not counted."""
    seconds: dict[str, list[float]] = {name: [] for name in trials}
    for repeat in range(repeats + 1):
        for name in list(trials)[:: -1 if repeat % 2 else 1]:
            seconds[name].append(trials[name](repeat))
    return {name: np.array(each[1:]) for name, each in seconds.items()}


def idx(index: Path, *arguments: object) -> list[str]:
    return list(map(str, (PROGRAM, "--index", index, *arguments)))


def run(command: Sequence[object], **variables: str) -> str:
    words = list(map(str, command))
    done = subprocess.run(words, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(words)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= size:
            return f"{figure(seconds / size)} {unit}"
    return f"{figure(seconds * 1e6)} µs"


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.{1 if value >= 10 else 2}f}"


def machine() -> str:
    import llvmlite.binding as llvm

    cores, system = core_count(), f"{platform.system()}, Python {platform.python_version()}"
    return f"{cores} cores ({llvm.get_host_cpu_name()}), {system}"


def print_table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Rows are printed as they come, since some take minutes."""
    print("| " + " | ".join(heads) + " |\n" + "|---" * len(heads) + "|", flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
