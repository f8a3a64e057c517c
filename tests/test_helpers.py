"""A long add or batch uses helper processes, and gives what threads alone would."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from unittest import mock

import numpy as np
import psutil
import pytest
from patience import PATIENCE_SECONDS
from pictures import save, texture
from writing_support import (
    assert_sound,
    cheap_fit,  # noqa: F401
    counts,
    fill,
    hits,
    indexed,
    no_decoding,
    paint,
    settle,
)

from steerdex import Index
from steerdex.collection.access import Access
from steerdex.collection.ingest import batches
from steerdex.collection.search import batch
from steerdex.collection.search.request import Request
from steerdex.native import processes, threads
from steerdex.native.processes import Child, ChildEndedError
from steerdex.query.options import Options

LARGE = 3000, 3000  # pixels, which a helper leaves to the parent


@pytest.fixture
def helped(monkeypatch):
    """Even a short run gets two helpers."""
    for module in (batches, batch):
        monkeypatch.setattr(module, "_FEWEST_FOR_HELPERS", 2)
        monkeypatch.setattr(module, "core_count", lambda: 2)
    monkeypatch.setattr("steerdex.native.threads.core_count", lambda: 2)
    before = set(psutil.Process().children())
    yield
    assert set(psutil.Process().children()) <= before


def mixed_folder():
    """Small pictures with many copies, a large one, a damaged one and a text."""
    for copy in range(3):
        for path in fill("all", range(20)):
            shutil.copy(path, f"all/{copy} of {path.name}")
    save("all/large.png", np.kron(texture(30, size=(100, 100)), np.ones((30, 30, 1), np.uint8)))
    Path("all/cut.png").write_bytes(Path("all/0.png").read_bytes()[:200])
    Path("all/notes.txt").write_text("no picture")


def stored_rows(index):
    return Access(index.path).read(lambda snapshot, _: snapshot.row_count)


def assert_same_as_alone(index, report, **options):
    alone = Index("alone.idx")
    assert report == alone.add("all", jobs=1, **options)
    assert hits(index) == hits(alone)
    assert stored_rows(index) == stored_rows(alone)  # no copy was stored twice
    assert_sound(index)


@pytest.mark.parametrize("options", [{}, {"crops": True}])
@pytest.mark.parametrize("commit_bytes", [1, 1 << 30])
def test_helpers_store_what_one_thread_would(helped, monkeypatch, commit_bytes, options):
    monkeypatch.setattr(batches, "_COMMIT_BYTES", commit_bytes)
    monkeypatch.setattr(batches, "_POLL_SECONDS", 0.002)
    mixed_folder()
    with mock.patch.object(batches, "extract", wraps=batches.extract) as own:
        report = (index := Index(".idx")).add("all", **options)
    assert [it.args[0] for it in own.call_args_list] == [Path("all/large.png").read_bytes()]
    assert counts(report) == {"added": 81, "ignored": 1, "skipped": 1}
    assert_same_as_alone(index, report, **options)


def test_helpers_know_moved_files_by_their_contents(helped):
    fill("all/old", range(6))
    index = indexed("all")
    os.rename("all/old", "all/new")
    with no_decoding():
        assert counts(index.update()) == {"moved": 6}
    assert stored_rows(index) == 6


BROKEN = {
    "dies at once": "raise SystemExit(3)",
    "dies in its work": "import steerdex.indexer.extraction as it; it.fill_record = None; {}",
    "prints first": "print('hello', end='', flush=True); {}",
}


@pytest.mark.parametrize("fault", [*BROKEN, "cannot start"])
def test_a_failing_helper_costs_nothing(helped, monkeypatch, fault):
    if fault in BROKEN:
        monkeypatch.setattr(processes, "_PROGRAM", BROKEN[fault].format(processes._PROGRAM))
    else:
        monkeypatch.setattr(sys, "executable", "no such program")
    paths = fill("all", range(6))
    assert_same_as_alone(index := Index(".idx"), index.add("all"))
    assert [it.hits for it in index.search_each("all")] == list(map(index.search, paths))


def test_an_interrupted_add_leaves_no_helper(helped):
    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    fill("all", range(40))
    settle()
    with pytest.raises(KeyboardInterrupt):
        Index(".idx").add("all", progress=interrupt)
    assert Index(".idx").update().unchanged
    assert Index(".idx").count() == 40


@pytest.mark.parametrize("options", [{}, {"top": 3, "under": "all/b", "any_rotation": True}])
def test_a_batch_with_helpers_answers_as_single_searches_do(helped, options):
    fill("all/a", range(5)), fill("all/b", range(5, 10))
    index, small = indexed("all"), [paint(f"asked/{it}.png", it, 64) for it in range(6)]
    large = save("asked/7.png", np.zeros((*LARGE, 3), np.uint8)).absolute()
    Path("asked/8.png").write_text("no picture")
    expected = [index.search(it, **options) for it in (*small, large)]
    with mock.patch.object(Index, "_search", autospec=True, side_effect=Index._search) as own:
        *answers, failed = index.search_each("asked", **options)
    assert [it.hits for it in answers] == expected
    assert "8.png: not a picture" in failed.error
    assert sorted(it.args[1].query.name for it in own.call_args_list) == ["7.png", "8.png"]


def test_a_batch_that_is_left_unfinished_leaves_no_helper(helped):
    fill("all", range(30))
    answers = indexed("all").search_each("all")
    assert next(answers).hits
    answers.close()


def test_a_helper_reads_the_catalog_that_a_repair_has_put_in_place():
    query, removed, kept = fill("all", range(3))
    index, request = indexed("all"), Request(Options(), query)
    with Child() as child:
        assert len(child.call(batch._search_small, index.path, request)) == 2
        os.replace(shutil.copy(".idx/catalog.sqlite", "copy"), ".idx/catalog.sqlite")
        index.remove(removed)
        assert [it.path for it in child.call(batch._search_small, index.path, request)] == [kept]


def test_a_child_runs_no_module_of_the_current_folder(monkeypatch):
    monkeypatch.setattr(sys, "path", ["", ".", *sys.path])
    Path("pickle.py").write_text("raise SystemExit(7)")
    with Child() as child:
        assert child.call(divmod, 7, 2) == (3, 1)


@pytest.mark.parametrize(("quota", "cores"), [("150000", 2), ("50000", 1), ("max", 64)])
def test_a_container_has_the_cores_that_its_quota_pays_for(monkeypatch, quota, cores):
    Path("cpu.max").write_text(f"{quota} 100000\n")
    monkeypatch.setattr(threads, "_CPU_QUOTA", "cpu.max")
    monkeypatch.setattr(threads, "_container_cores", threads._container_cores.__wrapped__)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert threads.core_count() == cores


def test_a_child_tells_how_it_ended():
    with Child() as child:
        assert child.call(divmod, 7, 2) == (3, 1)
        assert child.call(print, "noise") is None
        with pytest.raises(ChildEndedError) as ending:
            child.call(os._exit, 5)
    assert ending.value.status == 5


def test_a_child_ends_with_a_parent_that_is_killed():
    program = (
        "import os; from steerdex.native.processes import Child\n"
        "child = Child(); print(child.call(os.getpid), flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    deadline = time.monotonic() + PATIENCE_SECONDS
    with suppress(psutil.NoSuchProcess):
        while child.status() != psutil.STATUS_ZOMBIE:  # a container may reap no orphans
            assert time.monotonic() < deadline
            time.sleep(0.01)
