"""What is shown while the library works: its notices, and a progress bar."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from steerdex.cli.output import terminal


class _NoticeHandler(logging.Handler):
    """Shows each of the library's notices once."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (text := record.getMessage()) not in self._shown:
            self._shown.add(text)
            terminal.message(text, "dim")


@contextmanager
def showing_notices() -> Iterator[None]:
    logger, handler = logging.getLogger("steerdex"), _NoticeHandler()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


@contextmanager
def progress_bar(unit: str = "file") -> Iterator[Callable[[int, int], None] | None]:
    """A `progress` callback that shows the rate and the time left, if anyone is watching."""
    if not sys.stderr.isatty():
        yield None
        return
    from tqdm import tqdm

    bar = None

    def show(done: int, total: int) -> None:
        nonlocal bar
        if bar is None and done < total:
            bar = tqdm(total=total, unit=unit, leave=False, dynamic_ncols=True, smoothing=0.1)
        if bar is None:
            return
        if done < bar.n or total != bar.total:
            bar.reset(total)
        bar.update(done - bar.n)
        if done >= total:  # the line is free for what is printed next
            bar.close()
            bar = None

    try:
        yield show
    finally:
        if bar is not None:
            bar.close()
