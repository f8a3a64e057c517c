"""A merge that a thread writes during an add loses nothing, however it ends."""

import errno
import os
import threading

import pytest
from patience import PATIENCE_SECONDS
from writing_support import (
    assert_sound,
    cheap_fit,  # noqa: F401
    fill,
    hits,
    indexed,
    settle,
)

from steerdex import Index, StorageError
from steerdex.collection import rewriting
from steerdex.collection.ingest import batches, merger, workers


@pytest.fixture(autouse=True)
def _a_commit_for_each_picture(monkeypatch):
    monkeypatch.setattr(workers, "_MOST_WAITING", 1)
    monkeypatch.setattr(batches, "_COMMIT_BYTES", 1)
    monkeypatch.setattr(batches, "_POLL_SECONDS", 0.002)
    monkeypatch.setattr(rewriting, "_MERGED_AT_ONCE", 3)
    monkeypatch.setattr(merger, "_FEWEST_ROWS", 1)


class HeldMerge:
    """The first merge has its files written, and then waits to be released."""

    def __init__(self, monkeypatch):
        self.is_written, self.is_released = threading.Event(), threading.Event()
        self._publish = merger.publish
        monkeypatch.setattr(merger, "publish", self)

    def __call__(self, *arguments):
        published = self._publish(*arguments)
        self.is_written.set()
        assert self.is_released.wait(PATIENCE_SECONDS)
        return published


def assert_no_leftovers(index):
    assert_sound(index)
    assert len(os.listdir(index.path / "data")) == 2 * index.status().segments + 1


def test_pictures_are_committed_while_a_merge_is_written(monkeypatch):
    held, counts = HeldMerge(monkeypatch), []
    fill("p", range(12))

    def watch(done, total):
        if done == total:
            held.is_released.set()  # Only this thread enters it in the catalog.
            counts.append(Index(".idx").status().segments)

    index = indexed("p", jobs=1, progress=watch)
    assert counts[0] >= 11 and held.is_written.is_set()
    assert index.status().segments < 3
    assert_no_leftovers(index)
    (at_once := indexed("p", at="other", jobs=1)).compact(), index.compact()
    assert hits(index) == hits(at_once)


def test_an_interrupted_merge_is_swept_and_the_commits_stay(monkeypatch):
    held = HeldMerge(monkeypatch)
    fill("p", range(12))
    settle()

    def interrupt(done, total):
        if done >= 6:
            assert held.is_written.wait(PATIENCE_SECONDS)
            held.is_released.set()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        indexed("p", jobs=1, progress=interrupt)
    assert Index(".idx").count() >= 6
    assert_no_leftovers(Index(".idx"))


def test_a_merge_without_room_stops_the_add_and_the_commits_stay(monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(merger, "publish", fail)
    fill("p", range(12))
    with pytest.raises(StorageError, match="make room"):
        indexed("p", jobs=1)
    assert Index(".idx").count() >= 3
    assert_no_leftovers(Index(".idx"))
