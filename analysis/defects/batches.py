"""Work on every core, with results that come as they are made."""

from collections.abc import Callable, Iterator, Sequence

from steerdex.native.threads import Item, Result, core_count, in_parallel

_EACH_CORE = 8  # items in a batch: few enough for progress to move, and for memory to stay small


def in_batches(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    size = _EACH_CORE * core_count()
    for start in range(0, len(items), size):
        yield from in_parallel(work, items[start : start + size])
