"""The speed table's rows about queries."""

import json
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from unittest import mock

import faiss
import networks
import numpy as np
import pair
import peer
from bench import Bench
from ratios import Row, Target, compared, fastest
from samples import copy_into, multiply_into
from timing import WITHOUT_AVX512, Trial, idx, interleaved, run, seconds_of

from steerdex import Index
from steerdex.query import auto

_QUERIES_PER_ROUND = 32
_BATCH, _PEER_SAMPLE = 1000, 12 * peer.BATCH * peer.CORES


def _stand_ins(network: peer.Network, bench: Bench, count: int) -> np.ndarray:
    """A flat index takes the same time whatever it holds, so its vectors are random."""
    length = peer.embed(network, bench.queries[:1]).shape[1]
    return np.random.default_rng(0).standard_normal((count, length), np.float32)


def search_once(bench: Bench) -> Iterator[Row]:
    files, index = copy_into(bench.new_path(), bench.pictures), Index(bench.new_path())
    index.add(files[0].parent)
    model, stored, names = networks.exported_dino(bench.work), bench.new_path(), bench.new_path()
    vectors = _stand_ins(peer.onnx_network(model), bench, len(files))
    faiss.write_index(peer.flat_index(vectors), str(stored))
    names.write_text("\n".join(map(str, files)))

    def process(*command: object, **variables: str) -> Trial:
        return lambda repeat: seconds_of(run, [*command, bench.query(repeat)], **variables)

    # `idx search` keeps numpy's threads from spinning at start-up, so the peer may too.
    script = partial(process, sys.executable, peer.__file__, model, stored, names)
    trials = {
        "ours": process(*idx(index.path, "search")),
        "peer": script(),
        "peer, quiet BLAS": script(OPENBLAS_NUM_THREADS="1"),
    }
    seconds = interleaved(trials, 3 * bench.repeats)
    theirs = seconds[fastest(seconds, lambda name: name != "ours")]
    work = f"One `idx search` of {len(files):,} pictures, whole process"
    rival = "a one-shot script of DINOv2 and FAISS"
    yield compared(work, seconds["ours"], rival, theirs, Target(0.75, 0.5, is_time=True))


def search_warm(bench: Bench, count: int) -> Iterator[Row]:
    index, network = bench.synthetic(count), peer.onnx_network(networks.exported_dino(bench.work))
    vectors = _stand_ins(network, bench, count)
    # FAISS spreads queries over the cores, so a single query may do better on shards.
    whole, shards = peer.quantized_index(vectors), faiss.IndexShards(vectors.shape[1], True)
    for part in np.array_split(vectors, peer.CORES):
        shards.add_shard(peer.quantized_index(part))
    del vectors, part

    def trial(search: Callable[[Path], object], queries: list[Path], repeat: int) -> float:
        numbers = range(repeat * _QUERIES_PER_ROUND, (repeat + 1) * _QUERIES_PER_ROUND)
        return float(np.mean([seconds_of(search, queries[it % len(queries)]) for it in numbers]))

    rivals = {
        "DINOv2 and a flat 8-bit FAISS index": partial(peer.search, network, whole),
        "DINOv2 and a flat 8-bit FAISS shard on each core": partial(peer.search, network, shards),
    }
    kinds = _by_landmark_use(index, bench)
    trials = {name: partial(trial, search, bench.queries) for name, search in rivals.items()}
    trials |= {kind: partial(trial, index.search, queries) for kind, queries in kinds.items()}
    seconds = interleaved(trials, 2 * bench.repeats)
    best = fastest(seconds, rivals.__contains__)
    work = f"One `Index.search` of {count:,} pictures, warm: the mean of both kinds"
    mean = np.mean([seconds[kind] for kind in kinds], axis=0)
    yield compared(work, mean, best, seconds[best], Target(3, 10))
    for kind in kinds:
        yield compared(kind, seconds[kind], "the same", seconds[best])


def _by_landmark_use(index: Index, bench: Bench) -> dict[str, list[Path]]:
    """Queries of each kind. Asking them also brings the index into memory, as a server has it."""
    kinds: dict[bool, list[Path]] = {True: [], False: []}
    for query in bench.queries:
        with mock.patch.object(auto, "vote", wraps=auto.vote) as vote:
            index.search(query)
        kinds[vote.called].append(query)
    names = {True: "that search all the landmarks", False: "that do not"}
    return {
        f"queries {names[it]} ({len(some)} of {len(bench.queries)})": some
        for it, some in kinds.items()
        if some
    }


def search_batch(bench: Bench, count: int) -> Iterator[Row]:
    index, model = bench.synthetic(count), networks.exported_dino(bench.work)
    queries, network = (
        multiply_into(bench.new_path(), bench.queries, _BATCH),
        peer.onnx_network(model, 1),
    )
    stored, sample = peer.quantized_index(_stand_ins(network, bench, count)), queries[:_PEER_SAMPLE]

    def ours() -> None:
        answers = run(idx(index.path, "search", queries[0].parent, "--json"))
        assert len(answers.splitlines()) == len(queries)

    def theirs() -> None:
        stored.search(peer.unit(peer.embed(network, sample, peer.CORES)), 10)

    trials = {
        "ours": lambda _: seconds_of(ours) / len(queries),
        "theirs": lambda _: seconds_of(theirs) / len(sample),
    }
    own, other = interleaved(trials, bench.repeats).values()
    work = f"`idx search` of a folder of {len(queries):,} among {count:,}, whole process, each"
    yield compared(work, own, "DINOv2, loaded, and FAISS, batched", other, Target(5, 15))


def divergence(bench: Bench) -> Iterator[Row]:
    def measure(**variables: str) -> dict[str, np.ndarray]:
        command = [sys.executable, pair.__file__, 3 * bench.repeats, *bench.queries]
        return {name: np.array(it) for name, it in json.loads(run(command, **variables)).items()}

    here, older, rival = measure(), measure(**WITHOUT_AVX512), "prebuilt `cKDTree`s"
    work = "The divergence of one pair, paper's settings, one core"
    yield compared(work, here["kernel"], rival, here["scipy"], Target(20, 30))
    yield compared("the same", here["kernel"], "our kernel without leaf bounds", here["unbounded"])
    yield compared("the same, kernels without AVX-512", older["kernel"], rival, older["scipy"])
