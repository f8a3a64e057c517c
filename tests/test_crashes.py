"""A failure at any step of the write order leaves a sound index that has lost nothing."""

import errno
import gc
import os
import shutil
import signal
import subprocess
import sys
import threading
from itertools import count
from pathlib import Path
from unittest import mock

import pytest
from patience import PATIENCE_SECONDS
from systems import needs_fork, needs_limits
from writing_support import (
    STEPS,
    assert_sound,
    at_each_step,
    cheap_fit,  # noqa: F401
    command,
    counts,
    fill,
    hits,
    indexed,
    names,
    paint,
    settle,
    small_drive,
    watching_reads,
)

from steerdex import Index
from steerdex.collection.ingest import batches
from steerdex.store import writer
from steerdex.store.errors import StorageError


def no_space():
    return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.fixture
def index():
    """Two segments and an unneeded record, over a folder that has changed since."""
    fill("p", range(3)), fill("q", [3]), fill("other", [4])
    indexed("other", at="other.idx")
    indexed("p").add("q")
    os.remove("p/2.png")
    Index().update()
    paint("p/new.png", 5), os.rename("p/1.png", "p/moved.png")
    settle()
    return Index()


WRITES = {
    "add": lambda index: index.add("p", "other"),
    "update": lambda index: index.update(),
    "compact": lambda index: index.compact(),
    "merge": lambda index: index.merge("other.idx"),
}


@pytest.mark.parametrize(
    ("write", "failure"),
    [("add", no_space), ("update", KeyboardInterrupt), ("compact", no_space), ("merge", no_space)],
)
def test_a_failure_at_each_step_loses_nothing(index, write, failure):
    ids = {entry.id for entry in index.list()}
    shutil.copytree(".idx", "start")
    WRITES[write](index)
    expected, failed = (names(index), hits(Index())), set()
    for doomed in count():
        index = Index(shutil.copytree("start", f"{doomed}.idx"))
        steps = []

        def observe(step, _, steps=steps, doomed=doomed):
            # A file's datasets count as one step.
            if step != "write" or steps[-1:] != ["write"]:
                steps.append(step)
                if len(steps) == doomed + 1:
                    failed.add(step)
                    raise failure()

        with at_each_step(observe):
            try:
                WRITES[write](index)
            except (StorageError, KeyboardInterrupt) as error:
                assert "\n" not in str(error)
        if len(steps) <= doomed:
            break
        if os.name == "nt":  # the error's frames keep files mapped, which cannot be deleted there
            gc.collect()
        assert_sound(index)
        assert ids <= {entry.id for entry in index.list()}
        WRITES[write](index)
        assert (names(index), hits(Index(index.path))) == expected
        assert len(os.listdir(index.path / "data")) == 2 * index.status().segments + 1
    assert failed == {*STEPS, "committed"}


def test_data_is_durable_before_its_commit_and_deleted_after(index):
    steps = []
    with at_each_step(lambda step, _: steps.append(step)):
        index.compact()
    publishing = "fsync rename" if os.name == "nt" else "fsync rename fsync"  # the folder's
    story = " ".join(steps).replace("write ", "").replace(publishing, "publish")
    # The fsync before the commit is the ledger's.
    assert story.startswith("publish publish fsync commit committed delete")


def test_a_failure_while_the_index_is_made_leaves_room_for_the_next_try():
    fill("p", [0])
    with mock.patch.object(os, "replace", side_effect=no_space()), pytest.raises(StorageError):
        Index().add("p")
    assert not Index().exists
    assert counts(Index().add("p")) == {"added": 1}


def test_a_connection_made_anew_after_ctrl_c_is_as_durable(index):
    with writer.writing(index.path) as held:
        held._connection.invalidate()
        assert held._connection.exec_driver_sql("PRAGMA synchronous").scalar_one() == 3


@pytest.mark.parametrize("failure", [KeyboardInterrupt, RuntimeError])
def test_whatever_stops_a_run_what_was_done_is_kept(failure):
    fill("p", range(6))
    settle()

    def stop(path):
        if path.name == "3.png":
            raise failure

    with watching_reads(stop), pytest.raises(failure):
        Index().add("p", jobs=1)
    assert counts(Index().add("p")) == {"unchanged": 3, "added": 3}


def test_a_long_run_commits_as_it_goes(monkeypatch):
    monkeypatch.setattr(batches, "_FIRST_COMMIT_SECONDS", 0)
    fill("p", range(2))
    index, is_listed = Index(), threading.Event()

    def hold_the_last(_):
        assert len(opened) == 1 or is_listed.wait(PATIENCE_SECONDS)

    with watching_reads(hold_the_last) as opened:
        index.add("p", jobs=1, progress=lambda *_: Index().count() == 1 and is_listed.set())
    assert is_listed.is_set() and index.count() == 2


_STUCK_ON_THE_LAST = """
import signal, threading
from steerdex.collection.ingest import batches
from steerdex.cli.main import main

def extract(*arguments, real=batches.extract, calls=[], **options):
    calls.append(1)
    if len(calls) == 3:
        signal.raise_signal(signal.SIGINT)
        threading.Event().wait()
    return real(*arguments, **options)

signal.signal(signal.SIGINT, signal.default_int_handler)
batches.extract = extract
main()
"""


def test_ctrl_c_does_not_wait_for_a_slow_picture():
    fill("p", range(3))
    program = [sys.executable, "-c", _STUCK_ON_THE_LAST, "add", "p", "--jobs", "1"]
    done = subprocess.run(program, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    assert done.returncode == 128 + signal.SIGINT
    assert done.stderr.strip() == "idx: interrupted; the index keeps what was done"
    assert names(Index()) == ["p/0.png", "p/1.png"]


@needs_limits
@pytest.mark.parametrize("limit", [1000, 70_000])
def test_a_limit_on_file_size_gives_one_line_and_a_sound_index(index, limit):
    import resource

    before = names(index)
    fill("p/more", range(10, 15))
    done = subprocess.run(
        command("update"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        capture_output=True,
        text=True,
    )
    [line] = done.stderr.splitlines()
    assert done.returncode == 1 and str(index.path) in line
    assert names(index) == before
    assert_sound(index)


def test_a_disk_that_fills_at_any_point_leaves_a_sound_index(capfd):
    fill("p", [0]), fill("q", [1, 2])
    with small_drive("disk"):
        index = indexed("p", at="disk/index")
        ballast = Path("disk/ballast")
        ballast.write_bytes(bytes(shutil.disk_usage("disk").free))
        for failures in count():
            try:
                index.add("q")
                break
            except StorageError as error:
                assert "space" in str(error) and "\n" not in str(error)
            assert_sound(index)
            assert "p/0.png" in names(index)
            os.truncate(ballast, ballast.stat().st_size - 4096 * (1 + failures))
        assert failures > 5 and index.count() == 3
    assert capfd.readouterr().err == ""


@needs_fork
def test_sigkill_at_seeded_moments_loses_nothing():
    script = Path(__file__).parents[1] / "benchmarks" / "kill.py"
    done = subprocess.run([sys.executable, script, "--kills", "20"], capture_output=True, text=True)
    assert done.returncode == 0 and "nothing was lost" in done.stdout, done.stderr
