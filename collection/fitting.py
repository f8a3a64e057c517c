"""Keep the signatures fitted to the collection. A fit depends on the contents alone."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
import xxhash

from steerdex.indexer.fit import fit, starting_fit
from steerdex.indexer.signature import SPACES, Projection
from steerdex.store.files import Manifest, MappedFile
from steerdex.store.fits import publish_fit, publish_signatures, read_sample
from steerdex.store.records import Column
from steerdex.store.rows import Run
from steerdex.store.segments import descriptors_in
from steerdex.store.writer import Writer

SAMPLE_SIZE = 4096  # the lowest content hashes: the same sample in whatever order they came
_STALE_SHARE = 1 / 16  # of the sample, changed since the last fit
# A fit takes as long as describing about 300 pictures, so a small sample must change by half, kept
# within these numbers. Fewer pictures than the first say little beside the generated ones.
FEWEST_CHANGES = (8, 32)
_POLLED = 768  # of the sample, which are enough to tell that share

Projections = dict[str, Projection]


def read_fit(writer: Writer, manifest: Manifest) -> Projections:
    file = MappedFile(writer.data, manifest)
    return {space: Projection.read(file, space) for space in SPACES}


def publish_starting_fit(writer: Writer) -> Manifest:
    """Makes a first commit searchable at no cost. It has no sample, so it is stale at once."""
    return _publish_fit(writer, starting_fit(), np.empty(0, "<u8"))


def project_segment(writer: Writer, projections: Projections, segment: Manifest) -> Manifest:
    descriptors = descriptors_in(writer.data, segment, writer.settings)
    signatures = {space: it.signatures(descriptors) for space, it in projections.items()}
    return publish_signatures(writer.data, signatures)


def refit_if_stale(writer: Writer) -> None:
    if manifest := writer.catalog.state().fit:
        old = read_sample(MappedFile(writer.data, manifest))[:_POLLED]
        runs = writer.catalog.lowest_runs(_POLLED)
        size, is_new = max(len(old), len(runs)), ~np.isin(_identities(runs), old)
        changed = size - np.count_nonzero(~is_new)
        rows = max(changed, sum(run.rows for run in compress(runs, is_new)))  # tiles count too
        if changed > _STALE_SHARE * size and rows >= np.clip(size // 2, *FEWEST_CHANGES):
            refit(writer)


def refit(writer: Writer) -> None:
    """Fit again, and give every record its new signature, in one commit."""
    snapshot, runs = writer.snapshot(), writer.catalog.lowest_runs(SAMPLE_SIZE)
    rows = snapshot.rows_of(runs)[_even_sample(runs)]
    projections = fit(snapshot.take(Column.DESCRIPTORS, rows), snapshot.take(Column.HALVES, rows))
    manifest = _publish_fit(writer, projections, _identities(runs))
    signatures = {
        segment.number: project_segment(writer, projections, segment.file.manifest)
        for segment in snapshot.segments
    }
    with writer.transaction() as changes:
        changes.set_state(fit=manifest.to_json())
        for number, file in signatures.items():
            changes.set_signatures(number, file)


def _even_sample(runs: Sequence[Run]) -> np.ndarray:
    """Positions among the runs' rows: as many of each run as the sample has room for.

    Tiles get room by the share of pictures that have them, or they would swamp other roots.
    """
    counts = np.array([run.rows for run in runs], np.intp)
    tiled = np.count_nonzero(counts > 1) / max(1, len({run.content for run in runs}))
    room = len(runs) + (SAMPLE_SIZE - len(runs)) * tiled**2
    quota = int(counts.max(initial=1))
    while np.minimum(counts, quota).sum() > room:
        quota -= max(1, quota // 16)
    taken = np.minimum(counts, quota)
    run = np.repeat(np.arange(len(counts)), taken)
    rank = np.arange(taken.sum()) - (np.cumsum(taken) - taken)[run]
    return (np.cumsum(counts) - counts)[run] + (2 * rank + 1) * counts[run] // (2 * taken[run])


def _identities(runs: Sequence[Run]) -> np.ndarray:
    return np.array([xxhash.xxh3_64_intdigest(r.content + r.layout.encode()) for r in runs], "<u8")


def _publish_fit(writer: Writer, projections: Projections, sample: np.ndarray) -> Manifest:
    spaces = {space: (it.mean, it.axes) for space, it in projections.items()}
    return publish_fit(writer.data, spaces, sample)
