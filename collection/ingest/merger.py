"""Keep a run's segments few. A large merge is written by a thread, while the writer goes on."""

from concurrent.futures import Future, ThreadPoolExecutor

from steerdex.collection.fitting import read_fit
from steerdex.collection.rewriting import (
    crowded_group,
    drop_superseded,
    merge_small_segments,
    records_in,
    sources_of,
)
from steerdex.collection.storing import Published, enter, publish
from steerdex.store.interrupts import uninterrupted
from steerdex.store.writer import Writer

_SUPERSEDED_SHARE = 1 / 2  # of a segment. Rewriting it any sooner would copy its rows many times.
_FEWEST_ROWS = 2048  # for the thread. Fewer are merged before the readers would have to wait.


class Merger:
    """While a merge is under way, the writer must only add. A sweep would take its files."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._thread = ThreadPoolExecutor(1, "steerdex")
        self._merge: Future[Published] | None = None
        self._replaced: list[int] = []

    def advance(self, *, is_last: bool) -> None:
        """After each commit."""
        writer = self._writer
        if self._merge:
            if not (is_last or self._merge.done()):
                return
            enter(writer, self._merge.result(), replacing=self._replaced)
            self._merge = None
            writer.sweep()
        drop_superseded(writer, _SUPERSEDED_SHARE)
        if is_last or not self._start():
            merge_small_segments(writer)

    def _start(self) -> bool:
        writer, catalog = self._writer, self._writer.catalog
        numbers, fit = crowded_group(writer), catalog.state().fit
        rows = sum(it.rows for it in catalog.segments() if it.number in numbers)
        # An outdated record may be described again meanwhile, and the merge would bring it back.
        if rows < _FEWEST_ROWS or not fit or set(numbers) & set(catalog.outdated_segments()):
            return False
        sources, projections = sources_of(writer, numbers, include_dead=True), read_fit(writer, fit)
        self._merge = self._thread.submit(lambda: publish(writer, records_in(sources), projections))
        self._replaced = numbers
        return True

    def close(self) -> None:
        """Nothing writes once the index is released. An unfinished merge is left to the sweep."""
        with uninterrupted():
            self._thread.shutdown()
        self._merge = None
