"""Find the pictures that geometry shows to be the same: each asks the others, as a search does."""

from collections.abc import Callable
from functools import partial

import numpy as np
import xxhash

from steerdex.analysis.duplicates.files import Covered
from steerdex.analysis.duplicates.suspects import Pair
from steerdex.analysis.duplicates.work import each
from steerdex.collection.reports import Progress
from steerdex.indexer.decoding import decode
from steerdex.indexer.resizing import pixels_of
from steerdex.indexer.thumbnails import decode_thumbnail
from steerdex.query.overlaps import OverlapFinder
from steerdex.query.scene import LARGEST_SIDE, Scene
from steerdex.query.shortlist import Candidates
from steerdex.query.votes import Forest, row_bits, vote
from steerdex.store.errors import PictureError
from steerdex.store.records import SIDE, Box, Column
from steerdex.store.snapshot import Snapshot
from steerdex.store.verdicts import Verdicts

_EXAMINED = (12, 4)  # of the pictures with the most votes: as the asker is, and mirrored
_MOST_IN_OWN_TREE = 4096  # pictures. In the stored trees, the leaves would be mostly others'.
_KEPT_ANSWERS = 3  # from earlier runs, which may have been about other folders


def same_pairs(
    snapshot: Snapshot,
    covered: Covered,
    askers: list[int],
    asked: list[int],
    cache: Verdicts,
    progress: Progress | None,
) -> list[Pair]:
    """Rows of `askers` with the rows of `asked` that show the same thing."""
    rows = {covered.content(row).hex(): row for row in asked}
    # An answer lasts while the same pictures are asked, and have their landmarks.
    described = snapshot.has(Column.LANDMARKS, np.array(asked, np.intp))
    among = xxhash.xxh3_128_hexdigest("".join(sorted(np.compress(described, list(rows)))).encode())

    def key(row: int) -> bytes:
        return covered.content(row) + bytes([covered.is_readable(row)])

    def ask(row: int) -> list[str]:
        scene = _scene_of(snapshot, covered, row)
        finder = OverlapFinder(snapshot, scene)
        for mirrored, voted in enumerate(poll(scene.probes)):
            best = voted[voted != row][: _EXAMINED[mirrored]]
            finder.examine(Candidates(best, snapshot.take(Column.KEYS, best)), bool(mirrored))
        return [covered.content(it.row).hex() for it in finder.found.values() if it.is_same]

    askers_now = [row for row in askers if covered.files(row)] if asked else []
    answers = {row: cache[key(row)].get(among) for row in askers_now if key(row) in cache}
    unknown = [row for row in askers_now if answers.get(row) is None]
    poll = _poll_of(snapshot, np.compress(described, asked).astype(np.intp))
    for row, same in each(ask, unknown, progress):
        answers[row] = same
        earlier = list(cache[key(row)].items()) if key(row) in cache else []
        cache[key(row)] = dict([*earlier[-_KEPT_ANSWERS:], (among, same)])
    return [(row, rows[it]) for row in askers_now for it in answers[row]]


def _poll_of(snapshot: Snapshot, rows: np.ndarray) -> Callable[..., list[np.ndarray]]:
    """Gives the best of the rows by a scene's votes, and by its mirror image's."""
    if len(rows) > _MOST_IN_OWN_TREE:
        return partial(vote, Forest.of(snapshot), excluded=~row_bits(snapshot.row_count, rows))
    forest, nothing = Forest.among(snapshot, rows), row_bits(len(rows))
    return lambda probes: [rows[it] for it in vote(forest, probes, nothing)]


def _scene_of(snapshot: Snapshot, covered: Covered, row: int) -> Scene:
    """From the file, or from the thumbnail while that cannot be read."""
    width, height = snapshot.take(Column.KEYS, np.array([row]))["size"][0].tolist()
    try:
        with decode(covered.read(row) or b"", LARGEST_SIDE) as picture:
            pixels = pixels_of(picture, Box(0, 0, *picture.size), SIDE)
    except PictureError:
        pixels = decode_thumbnail(snapshot.thumbnail(row), "RGB")
    return Scene(pixels, (width, height))
