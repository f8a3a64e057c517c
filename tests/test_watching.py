"""`update --watch`. Each test waits for what must come, however long that takes."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections import Counter
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
from patience import PATIENCE_SECONDS
from systems import needs_links, needs_signals, not_on_windows
from writing_support import (
    assert_sound,
    cheap_fit,  # noqa: F401
    command,
    counts,
    fill,
    indexed,
    names,
    no_decoding,
    paint,
    small_drive,
)

from steerdex import Index
from steerdex.collection.ingest import arrivals, scan, watch
from steerdex.collection.roots import events, walk

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="is about Linux")


@pytest.fixture(autouse=True)
def _hurried(monkeypatch):
    for module in (arrivals, watch):
        monkeypatch.setattr(module, "QUIET_SECONDS", 0.05)
    monkeypatch.setattr(arrivals, "_OPEN_SECONDS", PATIENCE_SECONDS)
    monkeypatch.setattr(watch, "_SURVEY_SECONDS", 0.05)
    monkeypatch.setattr(watch, "_POLL_SECONDS", 0.05)
    monkeypatch.setattr(events, "_WAIT_MS", 20)


@contextmanager
def watching(index):
    """Yields `until(files)`, which runs rounds until the index lists them, and gives their sum."""
    stop = threading.Event()
    timer = threading.Timer(PATIENCE_SECONDS, stop.set)

    def until(files=None, condition=lambda report: True):
        total = Counter()
        for report in rounds:
            total.update(counts(report))
            if (files is None or names(index) == sorted(files)) and condition(report):
                return total
        pytest.fail(f"the index still lists {names(index)}")

    timer.start()
    try:
        with closing(index.watch(stop=stop)) as rounds:
            next(rounds)
            yield until
    finally:
        timer.cancel()


def test_files_that_arrive_change_move_and_go_are_followed():
    fill("p", [0, 1])
    index = indexed("p")
    with watching(index) as until:
        fill("p/new/deep", [2])
        assert until(["p/0.png", "p/1.png", "p/new/deep/2.png"])["added"] == 1
        paint("p/new/deep/2.png", 3)
        until(condition=lambda report: report.updated)
        os.remove("p/0.png"), shutil.rmtree("p/new"), fill("p/new/deep", [5])
        until(["p/1.png", "p/new/deep/5.png"])
        fill("p/new/deep", [6])
        until(["p/1.png", "p/new/deep/5.png", "p/new/deep/6.png"])
        os.rename("p/new", "p/old")
        with no_decoding():
            until(["p/1.png", "p/old/deep/5.png", "p/old/deep/6.png"])
    assert counts(index.update()) == {"unchanged": 3}
    assert_sound(index)


@pytest.mark.skipif(os.name == "nt", reason="Wine goes on giving a renamed folder's old name")
def test_a_renamed_folder_is_still_watched():
    fill("p/new/deep", [0])
    with watching(indexed("p")) as until:
        os.rename("p/new", "p/old")
        until(["p/old/deep/0.png"])
        fill("p/old/deep", [1])
        until(["p/old/deep/0.png", "p/old/deep/1.png"])


def test_only_what_changed_and_is_wanted_is_scanned_and_the_lock_is_free_between(monkeypatch):
    fill("p", [0]), fill("p/old", [1]), fill("p/gone", [2]), fill("q", [3])
    index = indexed("p", "q", at="p/index", exclude="old")
    index.remove("p/gone")
    scanned, compare = set(), scan.Scan.compare
    with watching(index) as until:
        Index(index.path, wait=0).compact()
        monkeypatch.setattr(
            scan.Scan, "compare", lambda own, it: (scanned.add(it.path), compare(own, it))
        )
        for folder in ("p/old", "p/gone", "p/.hidden", "p/index/data", "p"):
            new = paint(f"{folder}/4.png", 4)
        until(["p/0.png", "p/4.png", "q/3.png"])
    assert scanned == {os.fsencode(new)}


def test_roots_and_single_files_that_are_added_meanwhile_are_watched():
    fill("p", [0]), fill("q", [1]), fill("single", [2])
    index = indexed("p")
    with watching(index) as until:
        Index(wait=0).add("q", "single/2.png")
        fill("q", [3]), fill("single", [4])
        until(["p/0.png", "q/1.png", "q/3.png", "single/2.png"])
        os.replace(paint("single/draft", 5), "single/2.png")
        until(condition=lambda report: report.updated)


def test_an_unplugged_root_keeps_its_pictures_and_is_watched_when_it_is_back():
    fill("media/p", [0, 1])
    index = indexed("media/p")
    with watching(index) as until:
        for kind in (2, 4):
            before = names(index)
            os.rename("media", "away")
            assert until(before, lambda report: report.offline_roots)["missing"] == 0
            fill("away/p", [kind]), os.rename("away", "media")
            until([*before, f"media/p/{kind}.png"])
            fill("media/p", [kind + 1])
            until([*before, f"media/p/{kind}.png", f"media/p/{kind + 1}.png"])


@linux_only
def test_a_drive_that_is_mounted_in_a_root_is_taken_in_and_kept():
    fill("p", [0]), os.mkdir("p/drive")
    with watching(indexed("p")) as until:
        with small_drive("p/drive"):
            fill("p/drive", [1])
            until(["p/0.png", "p/drive/1.png"])
        fill("p", [2]), Path("p/drive/x.jpg").touch()
        until(["p/0.png", "p/2.png", "p/drive/1.png"])


@not_on_windows("cannot rename a folder whose files are open")
def test_an_index_that_is_unplugged_with_its_pictures_is_waited_for(monkeypatch):
    fill("p", [0])
    is_index = watch.is_index

    def plug_in_again(folder):
        if not (answer := is_index(folder)):
            fill("away", [1]), os.rename("away", "p")
        return answer

    monkeypatch.setattr(watch, "is_index", plug_in_again)
    with watching(indexed("p", at="p/.idx")) as until:
        os.rename("p", "away")
        until(["p/0.png", "p/1.png"])


@needs_links
def test_a_picture_is_listed_once_however_many_links_lead_to_it():
    fill("p/real", [0]), fill("outside", [1])
    for link, target in {"p/a": "real", "p/out": "../outside", "p/all": "/"}.items():
        os.symlink(target, link)
    with watching(indexed("p")) as until:
        os.symlink("../outside", "p/out2")
        fill("p/a", [2]), fill("outside", [3])
        until(["p/out/1.png", "p/out/3.png", "p/real/0.png", "p/real/2.png"])


@linux_only
def test_names_that_are_not_utf8_are_followed_too():
    odd = os.fsdecode(b"p/caf\xe9")
    fill("p", [0])
    with watching(indexed("p")) as until:
        paint(f"{odd}.png", 1), fill(odd, [2])
        until(["p/0.png", f"{odd}.png", f"{odd}/2.png"])
        fill(odd, [3])
        until(["p/0.png", f"{odd}.png", f"{odd}/2.png", f"{odd}/3.png"])


def _refuse(*paths, **options):
    raise OSError("OS file watch limit reached.")
    yield


@pytest.mark.parametrize("why", ["share", "limit"])
def test_where_no_event_comes_the_roots_are_scanned(monkeypatch, why):
    monkeypatch.setattr(events.watchfiles, "watch", _refuse)
    monkeypatch.setattr(events, "is_shared", lambda path: why == "share")
    fill("p", [0])
    with watching(indexed("p")) as until:
        fill("p", [1])
        until(["p/0.png", "p/1.png"])


@linux_only
def test_a_file_is_not_read_while_its_writer_has_it_open():
    data = paint("whole.png", 1).read_bytes()
    fill("p", [0])
    with watching(indexed("p")) as until:
        with open("p/slow.png", "wb", buffering=0) as file:
            file.write(data[:500])
            fill("p", [2])
            assert until(["p/0.png", "p/2.png"]) == {"added": 1}
            file.write(data[500:])
        assert until(["p/0.png", "p/2.png", "p/slow.png"]) == {"added": 1}


@pytest.mark.parametrize("clock_ahead", [0, 3600])
def test_a_file_is_read_once_it_has_stopped_changing(monkeypatch, clock_ahead):
    clock, gate = [1000.0], arrivals.Arrivals()
    monkeypatch.setattr(arrivals, "QUIET_SECONDS", 1)
    monkeypatch.setattr(
        arrivals, "time", SimpleNamespace(time=lambda: clock[0], monotonic=lambda: clock[0])
    )
    path = os.fsencode(paint("a.png", 0))
    for size in (1, 2, 3):
        clock[0] += 5
        written = int((clock[0] + clock_ahead) * 1e9)
        stamp = walk._STAMP.pack(size, written, written, 1)
        assert gate.must_wait(path, stamp)
        assert gate.take_waiting() == {path}
    clock[0] += 1
    assert not gate.must_wait(path, stamp)


@needs_signals
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_the_command_prints_a_line_per_round_and_ends_cleanly(ending):
    fill("p", [0])
    index = indexed("p")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command("update", "--watch", "--json"), **pipes) as process:
        timer = threading.Timer(PATIENCE_SECONDS, process.kill)
        timer.start()
        try:
            assert json.loads(process.stdout.readline())["unchanged"] == 1
            os.link("p/0.png", "p/twin.png")
            assert json.loads(process.stdout.readline())["added"] == 1
        finally:
            process.send_signal(ending)
            out, err = process.communicate()
            timer.cancel()
    assert (process.returncode, out) == (0, "")
    assert "Traceback" not in err
    assert_sound(index)


def test_watching_needs_an_index(idx):
    assert "idx add" in idx("update", "--watch", status=1).err
