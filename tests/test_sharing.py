"""Readers beside a writer, two writers, and an index that cannot be written."""

import errno
import multiprocessing
import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import pytest
from patience import PATIENCE_SECONDS
from systems import needs_fork, needs_limits, needs_modes, not_on_windows
from writing_support import (
    assert_sound,
    bound_by_permissions,
    cheap_fit,  # noqa: F401
    command,
    fill,
    hits,
    indexed,
    names,
    with_mode,
)

from steerdex import Index
from steerdex.collection import rewriting
from steerdex.collection.search import request
from steerdex.store import files
from steerdex.store.catalog import Catalog
from steerdex.store.errors import IndexBusyError, StorageError, UsageError
from steerdex.store.writer import Writer, writing


def test_searches_during_add_and_compact_see_only_committed_states(monkeypatch):
    fill("p", range(3))
    index, reader = indexed("p"), Index()
    states, seen, stop = [hits(Index(), [0])], [], threading.Event()
    transaction = Writer.transaction

    def noting(writer):
        states.append(hits(Index(), [0]))
        return transaction(writer)

    def search():
        while not seen or not stop.is_set():
            seen.append(hits(reader, [0]))

    monkeypatch.setattr(Writer, "transaction", noting)
    with ThreadPoolExecutor(1) as pool:
        searches = pool.submit(search)
        try:
            for kind in range(3, 6):
                index.add(fill("p", [kind]))
                index.remove(f"p/{kind - 3}.png")
                index.compact()
        finally:
            stop.set()
        searches.result()
    states.append(hits(Index(), [0]))
    assert seen and all(answer in states for answer in seen)


def test_a_search_that_a_compaction_overtakes_starts_again(monkeypatch):
    fill("p", range(3))
    reader, rank, pending = indexed("p"), request.labelled_hits, ["p/0.png", "p/1.png"]

    def overtaken(search, count):
        if pending:
            Index().remove(pending.pop()), Index().compact()
        return rank(search, count)

    monkeypatch.setattr(request, "labelled_hits", overtaken)
    assert [hit.path.name for hit in hits(reader, [0])[0]] == ["2.png"]


def test_a_second_writer_says_who_holds_the_index_and_readers_go_on(idx):
    fill("p", [0])
    index = indexed("p")
    with writing(index.path) as writer, writer.transaction() as changes:
        changes.drop_root(*changes.catalog.roots().values())
        with pytest.raises(IndexBusyError, match=f"process {os.getpid()} "):
            Index(wait=0).update()
        assert len(idx("list", "--json").json) == 1


def test_a_second_writer_waits_its_turn(caplog):
    fill("p", [0]), fill("q", [1])
    index = indexed("p")
    with ThreadPoolExecutor(1) as pool:
        with writing(index.path):
            second = pool.submit(Index().add, "q")
            while "Waiting for process" not in caplog.text:
                assert not second.done()
                threading.Event().wait(0.01)
            assert index.count() == 1
        assert second.result().added == 1


def test_two_first_adds_at_once_make_one_index():
    fill("p", [0]), fill("q", [1])
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(indexed, ["p", "q"]))
    assert names(Index()) == ["p/0.png", "q/1.png"]
    assert_sound(Index())


@needs_modes
def test_a_read_only_index_is_searched_and_not_written():
    fill("a/p", range(2))
    indexed("a/p", at="a/.idx")
    os.rename("a", "b")
    with with_mode(0o555, "b/.idx", *Path("b/.idx").rglob("*")):
        found = bound_by_permissions("search", "b/p/0.png", "--paths", "--index", "b")
        assert found.stdout.splitlines() == [os.path.abspath("b/p/1.png")]
        assert bound_by_permissions("check", "--index", "b").returncode == 0
        refused = bound_by_permissions("update", "--index", "b")
    assert (refused.returncode, len(refused.stderr.splitlines())) == (1, 1)


@needs_modes
def test_add_in_a_read_only_folder_stops_at_once_and_names_the_option():
    fill("p", [0])
    with with_mode(0o555, "."):
        done = bound_by_permissions("add", "p")
    [line] = done.stderr.splitlines()
    assert done.returncode == 1 and "--index" in line


@pytest.mark.parametrize("own", ["mine/notes.txt", "mine/data/segment-1.csv"])
def test_a_folder_of_other_files_is_not_made_an_index(own):
    fill("p", [0])
    Path(own).parent.mkdir(parents=True)
    Path(own).touch()
    with pytest.raises(UsageError):
        Index("mine").add("p")
    assert [it for it in Path("mine").rglob("*") if it.is_file()] == [Path(own)]


@not_on_windows("has no flock")
@pytest.mark.parametrize("refusal", ["ENOSYS", "ENOLCK", "ENOTSUP"])
def test_where_locks_are_unsupported_a_writer_says_so_at_once(refusal):
    code = getattr(errno, refusal)
    with (
        mock.patch("fcntl.flock", side_effect=OSError(code, os.strerror(code))),
        pytest.raises(StorageError, match=r"no locks.*--index"),
    ):
        Index().add(fill("p", [0]))


@needs_fork
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_while_another_thread_reads_can_read_and_write():
    index = indexed(fill("p", range(2)))
    is_reading, is_forking = threading.Event(), threading.Event()
    os.register_at_fork(before=is_forking.set)

    def read():
        with Catalog(index.path) as catalog, catalog.consistent():
            catalog.state()
            is_reading.set(), is_forking.wait()

    child = multiprocessing.get_context("fork").Process(
        target=lambda: (hits(index), index.remove("p/0.png")), daemon=True
    )
    threading.Thread(target=read, daemon=True).start()
    is_reading.wait()
    child.start(), child.join(PATIENCE_SECONDS)
    assert child.exitcode == 0 and names(index) == ["p/1.png"]


@needs_limits
def test_an_index_may_have_more_files_than_a_process_may_open(monkeypatch):
    import resource

    monkeypatch.setattr(rewriting, "_MERGED_AT_ONCE", 1000)
    for path in fill("p", range(20)):
        index = indexed(path)
    assert len(os.listdir(".idx/data")) > 40
    for arguments in (["search", "p/0.png"], ["check"], ["compact"]):
        subprocess.run(
            command(*arguments),
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24)),
            check=True,
        )
    assert index.status().segments == 1


@pytest.mark.parametrize("step", ["FileMap", "_write_data"])
def test_too_many_open_files_are_not_blamed_on_the_disk(step):
    index = indexed(fill("p", [0]))
    failure = OSError(errno.EMFILE, os.strerror(errno.EMFILE))
    with mock.patch.object(files, step, side_effect=failure), pytest.raises(StorageError) as caught:
        index.compact()
    assert str(caught.value).endswith("; close some, or raise the limit with `ulimit -n`")
