"""Where a query and stored pictures show the same thing in the same arrangement.

Landmarks propose a view of the picture. The query is then laid over its thumbnail, since a shared
caption, logo or frame gives matching landmarks too.
"""

import math
from typing import NamedTuple

import numpy as np

from steerdex.indexer.thumbnails import decode_thumbnail
from steerdex.query import outlines
from steerdex.query.alignment import Agreement, agreement_of, compare_blocks
from steerdex.query.candidates import Candidates
from steerdex.query.kernels import library
from steerdex.query.scene import Probes, Scene
from steerdex.store.records import Column
from steerdex.store.snapshot import Snapshot


class _Proof(NamedTuple):
    """The least of each measure that shows two pictures to be of the same thing."""

    shared: float  # of the one that overlaps more
    inliers: int
    matched: float  # of the stored landmarks in the overlap
    alike: float  # of the blocks that have any detail
    blocks: int = 20


_PROOFS = (
    _Proof(0.97, 5, 0.15, 0.97),  # a small crop: few landmarks, and nothing differs
    _Proof(0.97, 10, 0.04, 0.97, blocks=150),  # small among clutter, and nothing differs
    _Proof(0.93, 10, 0.15, 0.7),  # one lies within the other
    _Proof(0.4, 12, 0.3, 0.85),  # a part, which two pieces of a regular pattern nearly have too
)
_LEAST_ALIKE = 0.2  # of the overlap's middle, which a frame or a caption leaves out
_WORST_HOLE = 0.7  # Past this, a part of the middle shows something else.
_CHANCE = 8  # inliers, which unrelated pictures seldom pass
_MIRROR = np.diag([-1, 1, 1])


class Overlap(NamedTuple):
    row: int
    support: float  # the logarithm of the inliers over chance, as far as the pixels bear them out
    outline: np.ndarray | None  # (4, 2) in the original's pixels, if it is the same thing

    @property
    def is_same(self) -> bool:
        return self.outline is not None

    @property
    def strength(self) -> tuple[bool, float]:
        return self.is_same, self.support


def match_landmarks(
    probes: Probes, landmarks: np.ndarray, stretches: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each stored row: the homography to the query, and how many landmarks agree with it."""
    views, inliers = np.zeros((len(landmarks), 3, 3)), np.empty(len(landmarks), np.float32)
    own = probes.codes, probes.places, len(probes.codes)
    theirs = map(np.ascontiguousarray, (landmarks["codes"], landmarks["places"]))
    library.match_landmarks(*own, *theirs, stretches.astype(np.float32), len(views), views, inliers)
    return views, inliers


class OverlapFinder:
    """For one query. It compares each row at most once each way round."""

    def __init__(self, snapshot: Snapshot, scene: Scene) -> None:
        self._snapshot, self._scene = snapshot, scene
        self._tried: tuple[set[int], set[int]] = set(), set()
        self._ids: dict[int, int] = {}
        self.found: dict[int, Overlap] = {}  # by row

    def by_picture(self) -> dict[int, Overlap]:
        """By the candidates' ids. Of a picture's tiles, the one that matches best counts."""
        ascending = sorted(self.found.values(), key=lambda it: it.strength)
        return {self._ids[it.row]: it for it in ascending}

    def examine(self, candidates: Candidates, mirrored: bool) -> None:
        """Add those that overlap the query, or its mirror image, to `found`."""
        tried, rows = self._tried[mirrored], candidates.rows
        is_new = np.array([row not in tried for row in rows.tolist()], bool)
        new = candidates.pick(is_new & self._snapshot.has(Column.LANDMARKS, rows))
        if not len(rows := new.rows):
            return
        tried.update(rows.tolist())
        boxes, landmarks = new.keys["box"], self._snapshot.take(Column.LANDMARKS, rows)
        stretches = np.sqrt(boxes[:, 2] / boxes[:, 3])
        views, inliers = match_landmarks(self._scene.probes[mirrored], landmarks, stretches)
        counts = np.count_nonzero(landmarks["places"][..., 3], axis=1)
        for at in np.flatnonzero(inliers >= _PROOFS[0].inliers).tolist():
            row, view = int(rows[at]), _MIRROR @ views[at] if mirrored else views[at]
            known = self.found.get(row, Overlap(row, 0, None))
            if not known.is_same:
                overlap = self._check(row, boxes[at], view, float(inliers[at]), counts[at])
                if overlap.strength > known.strength:
                    self.found[row], self._ids[row] = overlap, int(new.ids[at])

    def _check(
        self, row: int, box: np.ndarray, view: np.ndarray, inliers: float, landmarks: int
    ) -> Overlap:
        stretch = math.sqrt(box[2] / box[3])
        polygon, own_share, query_share = outlines.shared_part(view, stretch, self._scene.stretch)
        expected = own_share * landmarks
        if not own_share or (inliers <= _CHANCE and inliers < _PROOFS[0].matched * expected):
            return Overlap(row, 0, None)
        luma = decode_thumbnail(self._snapshot.thumbnail(row))
        zoom = math.sqrt(query_share / own_share)
        agreement = agreement_of(compare_blocks(self._scene, view, zoom, luma, stretch))
        borne_out = min(max(4 * agreement.alike - 0.2, 0), 1)
        support = borne_out * math.log(max(inliers / _CHANCE, 1))
        if not _is_proven(inliers, expected, max(own_share, query_share), agreement):
            return Overlap(row, support, None)
        corners = outlines.four_corners(polygon) / [stretch, 1 / stretch] + 0.5
        return Overlap(row, support, box[:2] + corners * box[2:])


def _is_proven(inliers: float, expected: float, shared: float, agreement: Agreement) -> bool:
    blocks, alike, differing, worst = agreement
    if alike < _LEAST_ALIKE or worst > _WORST_HOLE:
        return False
    return any(
        shared >= proof.shared
        and blocks >= proof.blocks
        and inliers >= max(proof.inliers, proof.matched * expected)
        and alike >= proof.alike * (alike + differing)
        for proof in _PROOFS
    )
