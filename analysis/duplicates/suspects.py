"""Find the pairs that are worth a proof: a few for each picture, without comparing every pair.

Pictures are sorted by hashes of their copy codes, made of the sides that they lie on of random
planes. Copies agree on most planes, so under some of the hashes they end up side by side. Pages of
one form, or frames from a fixed camera, all have one code. In such a crowd the miniatures make a
shortlist, and the thumbnails, which can show a digit, choose from it.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

import numpy as np
from PIL import Image

from steerdex.indexer.thumbnails import decode_thumbnail
from steerdex.query.copies import CODE_COSINE, compare_miniatures, shortest_sides
from steerdex.query.shortlist import FULL_SCORE, Candidates
from steerdex.store.records import CODE_LENGTH, Column
from steerdex.store.snapshot import Snapshot

Pair = tuple[int, int]  # of rows

_HASHES = 24
_PLANES = 32
_REACH = 6  # how many following pictures of a sorted order each one is compared with
# The suspects of a picture among those of its own size, and among the larger. Reductions share
# their artefacts, so they can be nearer to each other than to their sources.
_NEAREST, _SHORTLIST = (2, 3), 24
_SKETCH, _KEPT_SKETCHES = (96, 96), 8192  # thumbnails, brought to one shape
_LEAF, _TREES = 1024, 3  # A larger crowd is cut into such leaves, in so many ways.
# Miniatures are square, so two smooth pictures of different shapes can look alike in them.
_SHAPE_SLACK = 0.45  # as a log of aspect ratios. It lets 3:2 be squashed to a square.
_GRADIENT_COSINE = 0.6  # JPEG takes this much from a faint texture.
_AT_ONCE = 4096


def suspected_pairs(
    snapshot: Snapshot, rows: list[int], is_readable: Callable[[int], bool]
) -> Iterator[Pair]:
    given = np.array(rows, np.intp)
    # In the order of the contents, the pairs do not depend on how the pictures were added.
    pictures = Candidates(given, snapshot.take(Column.KEYS, given))
    pictures = pictures.pick(np.argsort(pictures.ids))
    alike = _alike_codes(snapshot.take(Column.CODES, pictures.rows)["code"])
    found = [np.empty((0, 2), np.intp)]
    for crowd in connected(alike.tolist()):
        if len(able := np.array([it for it in crowd if is_readable(int(pictures.rows[it]))])) > 1:
            found.append(able[_nearest_pairs(snapshot, pictures.pick(able))])
    pairs = np.concatenate(found)
    for start in range(0, len(pairs), _AT_ONCE):
        some = pairs[start : start + _AT_ONCE]
        first, second = (snapshot.take(Column.MINIATURES, pictures.rows[it]) for it in some.T)
        keys = pictures.keys[some]
        sides = np.minimum(*map(shortest_sides, keys.T))
        shapes = np.log(keys["size"][..., 0] / keys["size"][..., 1])
        is_suspect = compare_miniatures(first, second, sides, _GRADIENT_COSINE).is_copy
        is_suspect &= np.ptp(shapes, axis=1) <= _SHAPE_SLACK
        yield from map(tuple, pictures.rows[some[is_suspect]].tolist())


def _nearest_pairs(snapshot: Snapshot, crowd: Candidates) -> np.ndarray:
    """Positions of shape (n, 2), that join each picture to its nearest."""
    count = len(crowd.rows)
    if count <= min(_NEAREST) + 1:
        return np.stack(np.triu_indices(count, 1), axis=1)

    @lru_cache(_KEPT_SKETCHES)
    def sketch(at: int) -> np.ndarray:
        luma = decode_thumbnail(snapshot.thumbnail(int(crowd.rows[at])))
        return np.asarray(Image.fromarray(luma).resize(_SKETCH, Image.Resampling.BILINEAR)).ravel()

    pairs = set()
    for asker, kind, others in _shortlists(snapshot, crowd):
        gaps = np.array([sketch(it) for it in others], np.float32) - sketch(asker)
        nearest = np.argsort(np.einsum("ij,ij->i", gaps, gaps), kind="stable")[: _NEAREST[kind]]
        pairs |= {(min(asker, others[at]), max(asker, others[at])) for at in nearest}
    return np.array(sorted(pairs))


def _shortlists(snapshot: Snapshot, crowd: Candidates) -> Iterator[tuple[int, int, list[int]]]:
    """Each picture's nearest by miniature: as kind 0 of its own size, and as kind 1 larger."""
    count = len(crowd.rows)
    miniatures = snapshot.take(Column.MINIATURES, crowd.rows)
    planes = [miniatures[it].reshape(count, -1) for it in ("luma", "tint")]
    vectors = np.concatenate(planes, axis=1, dtype=np.float32)
    vectors -= np.rint(vectors.mean(axis=0))
    sizes, found = crowd.keys["size"].prod(axis=1), []
    for leaf in _all_leaves(vectors):
        products, most = vectors[leaf] @ vectors[leaf].T, min(_SHORTLIST, len(leaf) - 1)
        gaps = products.diagonal() + products.diagonal()[:, None] - 2 * products
        np.fill_diagonal(gaps, np.inf)
        is_larger = np.sign(sizes[leaf] - sizes[leaf, None])
        for kind in (0, 1):
            among = np.where(is_larger == kind, gaps, np.inf)
            nearest = np.argpartition(among, most, axis=1)[:, :most]
            nearness = np.take_along_axis(among, nearest, 1).ravel()
            links = np.stack([np.repeat(2 * leaf + kind, most), nearness, leaf[nearest].ravel()])
            found.append(links[:, np.isfinite(nearness)])
    askers, nearness, others = np.concatenate(found, axis=1)
    order = np.lexsort((others, nearness, askers))
    for some in np.split(order, np.flatnonzero(np.diff(askers[order])) + 1):
        listed = list(dict.fromkeys(others[some].astype(int).tolist()))[:_SHORTLIST]
        yield *divmod(int(askers[some[0]]), 2), listed


def _all_leaves(vectors: np.ndarray) -> Iterator[np.ndarray]:
    """A large crowd is cut by where each picture departs most from the rest, and in other ways."""
    by_place = np.argsort(np.abs(vectors).argmax(axis=1), kind="stable")
    yield from np.array_split(by_place, -(-len(vectors) // _LEAF))
    for seed in range(_TREES if len(vectors) > _LEAF else 0):
        yield from _leaves(vectors, np.arange(len(vectors)), np.random.default_rng(seed))


def _leaves(
    vectors: np.ndarray, some: np.ndarray, random: np.random.Generator
) -> Iterator[np.ndarray]:
    """Halves of halves, each cut across a direction in which the pictures differ much."""
    if len(some) <= _LEAF:
        yield some
        return
    sample = vectors[random.choice(some, 128)]
    sample -= sample.mean(axis=0)
    direction = sample[0] @ sample.T @ sample
    for half in np.array_split(some[np.argsort(vectors[some] @ direction, kind="stable")], 2):
        yield from _leaves(vectors, half, random)


def _alike_codes(codes: np.ndarray) -> np.ndarray:
    """Pairs of positions whose codes are alike, of shape (n, 2)."""
    random, found = np.random.default_rng(0), [np.empty(0, np.int64)]
    for _ in range(_HASHES):
        planes = random.integers(-127, 128, (CODE_LENGTH, _PLANES)).astype(np.float32)
        hashes = np.empty(len(codes), np.uint32)
        for start in range(0, len(codes), _AT_ONCE):
            above = codes[start : start + _AT_ONCE].astype(np.float32) @ planes > 0
            hashes[start : start + _AT_ONCE] = np.packbits(above, axis=1).view(">u4")[:, 0]
        order = np.argsort(hashes, kind="stable")
        for start in range(0, len(codes), _AT_ONCE):
            near = order[start : start + _AT_ONCE + _REACH]
            vectors = codes[near].astype(np.float32)
            for gap in range(1, _REACH + 1):
                scores = np.einsum("ij,ij->i", vectors[:-gap], vectors[gap:])
                alike = np.flatnonzero(scores >= CODE_COSINE * FULL_SCORE)
                a, b = near[alike], near[alike + gap]
                found.append(np.minimum(a, b) * len(codes) + np.maximum(a, b))
        found = [np.unique(np.concatenate(found))]
    return np.stack(np.divmod(found[0], max(1, len(codes))), axis=1)


def connected(pairs: Iterable[Iterable[int]]) -> Iterator[list[int]]:
    """The groups that the pairs join, each in ascending order."""
    links: dict[int, list[int]] = {}
    for first, second in pairs:
        links.setdefault(first, []).append(second)
        links.setdefault(second, []).append(first)
    for start in list(links):
        group, waiting = [], [start]
        while waiting:
            if (reached := links.pop(one := waiting.pop(), None)) is not None:
                group.append(one)
                waiting += reached
        if group:
            yield sorted(group)
