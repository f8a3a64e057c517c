"""The speed table's rows about getting pictures in."""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from unittest import mock

import networks
import numpy as np
import peer
import sift
import synthetic
import torch
from bench import Bench
from PIL import Image
from ratios import Row, Target, alone, compared, fastest
from samples import copy_into, distinct_pictures, multiply_into
from timing import PROGRAM, WITHOUT_AVX512, Trial, idx, interleaved, run, seconds_of

from steerdex import Index
from steerdex.collection.ingest import refresh

SMALL_INDEX = 1000

_PEER_SAMPLE = 12 * peer.BATCH * peer.CORES  # whole batches, so that no core idles at the end
_SIFT_SAMPLE = 1000
_TORCH_BATCH = 16
_SINGLE_ADDS, _SINGLY = 20, 60
_LONG_ADD = 20_000  # pictures, which are enough for segments to be merged
_LARGEST_SERIAL_SHARE = 0.08


def _adding(bench: Bench, files: Sequence[Path], **variables: str) -> Trial:
    """Seconds per picture for `idx add` of the files' folder into a new index."""

    def add(index: Path) -> None:
        report = json.loads(run(idx(index, "add", files[0].parent, "--json"), **variables))
        assert report["added"] == len(files), report

    def trial(_repeat: int) -> float:
        seconds = seconds_of(add, index := bench.new_path())
        shutil.rmtree(index)
        return seconds / len(files)

    return trial


def add_small(bench: Bench) -> Iterator[Row]:
    files, model = copy_into(bench.new_path(), bench.pictures), networks.exported_dino(bench.work)
    sample, for_sift = files[:_PEER_SAMPLE], files[:_SIFT_SAMPLE]

    def embedding(network: peer.Network, streams: int, batch: int = peer.BATCH) -> Trial:
        def fill() -> None:
            peer.flat_index(peer.embed(network, sample, streams, batch))

        return lambda _: seconds_of(fill) / len(sample)

    onnx, bfloat16 = "DINOv2, ONNX Runtime", "DINOv2, PyTorch bfloat16"
    classical = f"OpenCV's SIFT at {sift.SIDE} px, {peer.CORES} threads, with no index"
    trials = {
        "ours": _adding(bench, files),
        f"{onnx}, each batch on all cores": embedding(peer.onnx_network(model), 2),
        f"{onnx}, a batch on each core": embedding(peer.onnx_network(model, 1), peer.CORES),
        "older": _adding(bench, files, **WITHOUT_AVX512),
        bfloat16: embedding(
            networks.on_pytorch(networks.ClassToken, torch.bfloat16), 1, _TORCH_BATCH
        ),
        classical: lambda _: seconds_of(sift.describe_all, for_sift) / len(for_sift),
        "pHash": lambda _: seconds_of(networks.phashes, files) / len(files),
    }
    seconds = interleaved(trials, bench.repeats)
    best = fastest(seconds, lambda name: name.startswith(onnx))
    work = f"`idx add` of {len(files):,} small pictures, whole process, each"
    yield compared(work, seconds["ours"], best, seconds[best], Target(20, 35))
    yield compared("the same", seconds["ours"], classical, seconds[classical], Target(3, 8))
    for rival in (bfloat16, "pHash"):
        yield compared("the same", seconds["ours"], rival, seconds[rival])
    rival = "DINOv2 as above, still with every instruction"
    yield compared("the same, kernels without AVX-512", seconds["older"], rival, seconds[best])


def serial_share(bench: Bench) -> Iterator[Row]:
    """The share of processor time that holds this process's GIL, or runs on the writer's thread.

    It is a bound from above: all of the writer's time, and the other threads' time outside the
    system, although kernels and hashes release the GIL. The fit is left out. It takes no longer for
    more pictures, and BLAS spreads it over the cores.
    """
    import resource  # Linux alone tells a thread's time in the system

    def times() -> np.ndarray:
        return np.r_[resource.getrusage(resource.RUSAGE_THREAD).ru_stime, os.times()[:4]]

    def share(files: Sequence[Path]) -> float:
        index, before = Index(bench.new_path()), times()
        with mock.patch.object(refresh, "refit_if_stale"):
            assert index.add(files[0].parent).added == len(files)
        writer_in_system, own, *rest = times() - before
        shutil.rmtree(index.path)
        return (own + writer_in_system) / (own + sum(rest))

    for count in (len(bench.pictures), _LONG_ADD):
        files = multiply_into(bench.new_path(), bench.pictures, count)
        middle = float(np.median([share(files) for _ in range(bench.repeats)]))
        work = f"`Index.add` of {count:,}: the share that holds the GIL or is the writer's"
        must = f"< {_LARGEST_SERIAL_SHARE:.0%}"
        yield alone(work, f"{middle:.1%}", must, middle < _LARGEST_SERIAL_SHARE)


def _decode_reduced(path: Path) -> None:
    """At an eighth of each side, the least that libjpeg gives, and in one read."""
    with Image.open(path) as image:
        image.draft("RGB", (1, 1))
        image.decodermaxblock = path.stat().st_size
        image.load()


def add_camera(bench: Bench, camera: Path, count: int) -> Iterator[Row]:
    files = multiply_into(bench.new_path(), distinct_pictures([camera]), count)

    def decode() -> None:
        with ThreadPoolExecutor(peer.CORES) as pool:
            list(pool.map(_decode_reduced, files))

    trials = {"ours": _adding(bench, files), "pillow": lambda _: seconds_of(decode) / count}
    ours, pillow = interleaved(trials, bench.repeats).values()
    shutil.rmtree(files[0].parent)
    work = f"`idx add` of {count:,} camera JPEGs, whole process, each"
    rival = f"Pillow's decode at 1/8 alone, {peer.CORES} threads"
    yield compared(work, ours, rival, pillow, Target(1.3, 1.1, is_time=True))


def _walk(folder: str) -> None:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir():
                _walk(entry.path)
            else:
                entry.stat()


def update(bench: Bench, count: int) -> Iterator[Row]:
    folder = str(synthetic.pictures_of(bench.synthetic(count)))
    with bench.clone(count) as index:

        def look() -> None:
            assert index.update().unchanged == count

        trials = {"ours": lambda _: seconds_of(look), "walk": lambda _: seconds_of(_walk, folder)}
        ours, walk = interleaved(trials, 3 * bench.repeats).values()
    work, rival = f"`Index.update` of {count:,} unchanged files", "`os.scandir` with `stat`"
    yield compared(work, ours, rival, walk, Target(3, 1.5, is_time=True))


def add_one(bench: Bench, count: int) -> Iterator[Row]:
    files = multiply_into(bench.new_path(), bench.queries, _SINGLE_ADDS + 1)

    def trial(index: Index, repeat: int) -> float:
        return seconds_of(index.add, files[repeat])

    with bench.clone(count) as large, bench.clone(SMALL_INDEX) as small:
        trials = {"large": partial(trial, large), "small": partial(trial, small)}
        to_large, to_small = interleaved(trials, _SINGLE_ADDS).values()
        assert large.count() == count + len(files)
    work = f"`Index.add` of one picture to {count:,}, median of {_SINGLE_ADDS}"
    rival = f"adding it to {SMALL_INDEX:,}"
    yield compared(work, to_large, rival, to_small, Target(1.5, 1.1, is_time=True))


def add_singly(bench: Bench) -> Iterator[Row]:
    files = copy_into(bench.new_path(), bench.pictures[:_SINGLY])

    def one_at_a_time(index: Index) -> None:
        for file in files:
            index.add(file)

    trials = {
        "singly": lambda _: seconds_of(one_at_a_time, Index(bench.new_path())),
        "together": lambda _: seconds_of(Index(bench.new_path()).add, files),
    }
    singly, together = interleaved(trials, bench.repeats).values()
    work = f"`Index.add` of {len(files)} pictures to a new index, one at a time"
    yield compared(work, singly, "all at once", together, Target(6, 3, is_time=True))


def first_compile(bench: Bench, earlier: Path) -> Iterator[Row]:
    """Up to the first hits, since a release may compile some kernels only for a search."""

    def trial(program: object, _repeat: int) -> float:
        index, cache = bench.new_path(), str(bench.new_path())
        empty = {"NUMBA_CACHE_DIR": cache, "XDG_CACHE_HOME": cache}
        steps = ("add", *bench.pictures[:2]), ("search", bench.query(0))
        return sum(seconds_of(run, [program, "--index", index, *it], **empty) for it in steps)

    trials = {"ours": partial(trial, PROGRAM), "earlier": partial(trial, earlier)}
    ours, theirs = interleaved(trials, bench.repeats).values()
    work, rival = "The first `idx add` and `idx search`, which compile", run([earlier, "--version"])
    yield compared(work, ours, rival.strip(), theirs, Target(1, 0.5, is_time=True))
