"""Group the copies in a whole collection, without comparing every pair.

Pictures are sorted by hashes of their copy codes, made of the sides that they lie on of random
planes. Copies agree on most planes, so under some of the hashes they end up side by side.
"""

from collections.abc import Iterator

import numpy as np

from steerdex.query.copies import CODE_COSINE, likeness, shortest_sides
from steerdex.query.shortlist import FULL_SCORE, Candidates
from steerdex.store.records import CODE_LENGTH
from steerdex.store.snapshot import Snapshot

_HASHES = 24
_PLANES = 32
_REACH = 6  # how many following pictures of a sorted order each one is compared with
_AT_ONCE = 4096


def group_copies(snapshot: Snapshot, rows: np.ndarray) -> list[list[bytes]]:
    """Groups of contents among `rows`. A group's first is its largest, and the rest its copies."""
    # In the order of the contents, the groups do not depend on how the pictures were added.
    pictures = Candidates(rows, snapshot.take("keys", rows))
    rows, keys = pictures.pick(np.argsort(pictures.contents))
    codes = snapshot.take("codes", rows)["code"]
    suspects, sides = _suspects(codes), shortest_sides(keys)

    def are_copies(pairs: np.ndarray) -> np.ndarray:
        verdicts = [np.empty(0, bool)]
        for start in range(0, len(pairs), _AT_ONCE):
            some = pairs[start : start + _AT_ONCE]
            first, second = (snapshot.take("miniatures", rows[side]) for side in some.T)
            verdicts.append(likeness(first, second, sides[some].min(axis=1)).is_copy)
        return np.concatenate(verdicts)

    areas = keys["size"].astype(np.int64).prod(axis=1)
    groups = []
    for members in _components(suspects[are_copies(suspects)]):
        # A chain of small changes can lead from one picture to another, as in a time-lapse.
        left = np.array(sorted(members, key=lambda i: (-areas[i], i)))
        while len(left) > 1:
            same = are_copies(np.stack([np.full(len(left) - 1, left[0]), left[1:]], axis=1))
            if same.any():
                groups.append([keys["content"][i].tobytes() for i in (left[0], *left[1:][same])])
            left = left[1:][~same]
    return groups


def _suspects(codes: np.ndarray) -> np.ndarray:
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


def _components(pairs: np.ndarray) -> Iterator[set[int]]:
    neighbours: dict[int, list[int]] = {}
    for a, b in pairs.tolist():
        neighbours.setdefault(a, []).append(b)
        neighbours.setdefault(b, []).append(a)
    while neighbours:
        first, waiting = neighbours.popitem()
        members = {first}
        while waiting:
            members.add(member := waiting.pop())
            waiting += neighbours.pop(member, [])
        yield members
