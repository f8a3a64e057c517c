"""Say how well each hit matches: a copy, the same thing, close or loose."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from steerdex.indexer.features import features_of
from steerdex.indexer.resizing import resize
from steerdex.indexer.thumbnails import decode_thumbnail, thumbnail_of
from steerdex.native.threads import in_parallel
from steerdex.query.auto import found_by_votes
from steerdex.query.candidates import Candidates
from steerdex.query.context import Search
from steerdex.query.hits import MATCHES
from steerdex.query.outlines import CORNERS
from steerdex.query.overlays import unshared_part
from steerdex.query.votes import median
from steerdex.store.records import SIDE, Column

COPY, SAME, CLOSE, LOOSE = range(len(MATCHES))

# The limits on d² for a close hit. One signature must speak for it, and the other not against.
CLOSE_FITTED, CLOSE_TOLERANT = 0.4, 0.7
_LARGEST_PRODUCT, _FARTHEST_FITTED = 0.25, 1.1
# The tolerant signature must also stand out, since all plain photos have much the same grain.
_BACKGROUND, _STANDING_OUT = slice(10, 40), 0.55
_BLANK_RANGE, _BLANK_SLACK = 1, 48  # grey levels within a blank picture, and between close ones


class Label(NamedTuple):
    match: int  # a position in MATCHES
    outline: np.ndarray | None = None


def label(search: Search, hits: Candidates) -> list[Label]:
    copies, finder = search.copies, search.overlaps[0]
    copied = copies.candidates.pick(copies.is_copy).followed_by(search.own)
    is_copy = hits.among(copied)
    if search.options.method != "auto" and hits.are_parts.any():
        found_by_votes(search, 0)  # a window has no landmarks, and only votes lead to its picture's
    for mirrored in (False, True) if search.options.uses("landmarks") else ():
        finder.examine(hits.pick(~is_copy), mirrored)
    overlaps, is_close = finder.by_picture(), _are_close(search, hits.rows)
    labels = []
    for at, id in enumerate(hits.ids.tolist()):
        box = hits.keys["box"][at]
        if is_copy[at]:
            labels.append(Label(COPY, box[:2] + (CORNERS + 0.5) * box[2:]))
        elif id in overlaps and overlaps[id].is_same:
            labels.append(Label(SAME, overlaps[id].outline))
        elif is_close[at] and not _is_close_by_overlay(search, int(hits.rows[at])):
            labels.append(Label(CLOSE))
        else:
            labels.append(Label(LOOSE))
    return labels


def _are_close(search: Search, rows: np.ndarray) -> np.ndarray:
    # All of the index is the background, so that --under cannot change a label.
    everywhere = search
    if search.allowed is not None or search.options.all_places:
        options = replace(search.options, all_places=False)
        everywhere = replace(search, options=options, allowed=None)
    others = everywhere.tolerant_shortlist.rows[_BACKGROUND]
    gaps, count, limit = search.gaps(np.concatenate([rows, others])), len(rows), CLOSE_TOLERANT
    fitted, tolerant = gaps.fitted[: search.liked], gaps.tolerant_sums()[: search.liked]
    if len(others):
        limit = min(limit, _STANDING_OUT * median(tolerant[:, count:].min(axis=0)))
    by_tolerant = (tolerant <= limit) & (fitted <= _FARTHEST_FITTED)
    is_close = (_is_close_by_fitted(fitted, tolerant) | by_tolerant)[:, :count]
    for example, own in zip(search.examples, is_close, strict=False):
        # Both signatures allow for exposure, and a blank picture has nothing else.
        if np.ptp(luma := example.variants[Column.MINIATURES]["luma"][0]) <= _BLANK_RANGE:
            tones = search.snapshot.take(Column.MINIATURES, rows)["luma"].mean(axis=(1, 2))
            own &= abs(tones - luma.mean()) <= _BLANK_SLACK
    return is_close.any(axis=0)


def _is_close_by_fitted(fitted: np.ndarray, tolerant: np.ndarray) -> np.ndarray:
    return (fitted <= CLOSE_FITTED) & (fitted * tolerant <= _LARGEST_PRODUCT)


def _is_close_by_overlay(search: Search, row: int) -> bool:
    """Whether the query and a row are close only through what both have in the same place."""
    scene, thumbnail = search.query.scene, search.snapshot.thumbnail(row)
    if (part := unshared_part(scene, thumbnail)) is None:
        return False
    # The query becomes a thumbnail too, so that both have lost the same detail.
    theirs = decode_thumbnail(thumbnail, "RGB")
    own = decode_thumbnail(
        thumbnail_of(resize(scene.pixels, SIDE, SIDE), theirs.shape[1::-1]), "RGB"
    )
    left, top, right, bottom = np.rint(part * np.tile(theirs.shape[1::-1], 2)).astype(int)
    describe = partial(features_of, settings=search.snapshot.settings, landmarks=False)
    first, second = in_parallel(describe, [it[top:bottom, left:right] for it in (own, theirs)])
    return not _is_close_by_fitted(*search.gaps_between(first, second)).any()
