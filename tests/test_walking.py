"""The folders, names, links, timestamps and placeholders that people really have."""

import os
import shutil
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from systems import needs_ctime, needs_links, needs_pipe_files
from writing_support import (
    cheap_fit,  # noqa: F401
    counts,
    fill,
    hits,
    indexed,
    names,
    no_decoding,
    paint,
    settle,
    watching_reads,
)

from steerdex import Index
from steerdex.collection.roots import walk

ODD_NAMES = ["-rf", "a b", "100%41_#[x]", "it's", "é日本", "n" * 50]
if os.name != "nt":
    ODD_NAMES += ["a b ", "100%_*?[x]", 'it\'s "so"', "new\nline", "\x1b[31m", "back\\slash"]
    ODD_NAMES += ["\udcff\udcfe", "n" * 250]


def test_any_name_is_indexed_listed_found_and_removed(idx):
    paths = []
    for kind, name in enumerate(ODD_NAMES):
        try:
            paths.append(paint(f"p/{name}/{name}.png", kind))
        except OSError:  # this file system does not allow it
            continue
    index = indexed("p", at=paths[-2].parent.name + ("#%41" if os.name == "nt" else "?#%41"))
    listed = idx("list", "--json", "--index", index.path).json
    assert sorted(Path(it["path"]) for it in listed) == sorted(paths)
    shown = idx("list", "--index", index.path).out
    assert shown.count("\n") == len(paths) and "\x1b" not in shown
    for number, path in enumerate(paths):
        assert index.search(path.read_bytes(), 1)[0].path == path
        assert index.remove(path if number % 2 else path.parent) == 1
    assert counts(index.update()) == {}


def test_hidden_trash_and_system_files_and_the_index_are_left_out():
    left_out = [
        "._0.png",
        ".hidden/a.png",
        "@eaDir/a.png",
        ".Trash-1000/a.png",
        "$RECYCLE.BIN/a.png",
        "#recycle/a.png",
        "__MACOSX/a.png",
    ]
    for name in ["0.png", *left_out]:
        paint(f"p/{name}", 0)
    index = indexed("p", at="p/visible-index")
    assert counts(index.update()) == {"unchanged": 1}


def test_a_photo_library_gives_only_its_originals():
    for name in ("originals/A/0.png", "resources/derivatives/1.png", "Thumbnails/2.png", "3.png"):
        paint(f"p/My.photoslibrary/{name}", 0)
    for root in ("p", "p/My.photoslibrary"):
        index = indexed(root, at=f"index{len(root)}")
        assert names(index) == ["p/My.photoslibrary/originals/A/0.png"]


def test_content_decides_what_is_a_picture_and_other_files_take_one_line(idx):
    for kind, name in enumerate(["upper.PNG", "wrong.jpg", "none", "picture.txt"]):
        paint(f"p/{name}", kind)
    for name in ("film.mp4", "side.xmp", "notes.txt"):
        Path("p", name).write_text("plainly not a picture")
    assert counts(Index().add("p")) == {"added": 4, "ignored": 3}
    assert idx("update").err.splitlines() == ["Left out 3 files of other kinds than pictures."]


@needs_pipe_files
def test_a_pipe_named_as_a_picture_is_not_opened():
    fill("p", [0])
    os.mkfifo("p/pipe.png")
    assert counts(Index().add("p", "p/pipe.png")) == {"added": 1}


@needs_links
def test_links_find_each_picture_once_and_loops_end():
    fill("p/real", [0]), fill("outside", [1]), fill("single", [2]), fill("p/.store", [3])
    links = {
        "p/a": "real",
        "p/real/up": "..",
        "p/above": "..",
        "p/out": "../outside",
        "p/out2": "../outside",
        "outside/self": ".",
        "outside/back": "../p",
        "p/file.png": "../single/2.png",
        "p/shown": ".store",
        "p/dangling.png": "nothing",
        "p/circle": "circle",
    }
    for link, target in links.items():
        os.symlink(target, link)
    index = indexed("p")
    assert names(index) == ["p/file.png", "p/out/1.png", "p/real/0.png", "p/shown/3.png"]
    index.add("p/a", "p/out", "p/file.png"), index.update()
    assert index.count() == 4


@needs_links
def test_a_link_to_an_unplugged_drive_keeps_its_pictures_and_a_deleted_link_does_not():
    fill("p", [0]), fill("media/drive", [1]), fill("media/drive2", [2]), fill("media/other", [3])
    os.symlink("../media/drive", "p/folder")
    os.symlink("../media/drive2/2.png", "p/file.png")
    index = indexed("p")
    shutil.rmtree("media/drive"), shutil.rmtree("media/drive2")
    assert counts(index.update()) == {"unchanged": 1, "offline": 2}
    os.remove("p/folder"), os.remove("p/file.png")
    assert counts(index.update()) == {"unchanged": 1, "missing": 2}


@needs_links
def test_removing_a_link_leaves_its_target():
    fill("p", [0]), fill("q", [1])
    os.symlink("../q", "p/link")
    index = indexed("p", "q")
    assert index.remove("p/link") == 1
    assert names(index) == ["p/0.png", "q/1.png"]


@needs_links
def test_a_root_replaced_by_a_link_to_its_new_place_is_unchanged():
    fill("p/z", [0])
    os.symlink("z", "p/a")
    index = indexed("p")
    os.rename("p", "bigger-drive")
    os.symlink("bigger-drive", "p")
    assert counts(index.update()) == counts(index.add("p")) == {"unchanged": 1}


def _repaint_in_disguise(path, kind):
    """Another picture with the same size and mtime."""
    status = os.stat(path)
    path.write_bytes(paint("scratch.png", kind).read_bytes().ljust(9000, b"\0"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@needs_ctime
def test_an_edit_that_keeps_size_and_mtime_is_seen():
    [path] = fill("p", [0])
    _repaint_in_disguise(path, 1)
    settle()
    index = indexed("p")
    _repaint_in_disguise(path, 2)
    assert counts(index.update()) == {"updated": 1}


@pytest.mark.parametrize("seconds", [0, -86400 * 365, 2**32])
def test_a_new_timestamp_alone_changes_nothing(seconds):
    [path] = fill("p", [0])
    index = indexed("p")
    os.utime(path, (seconds, seconds))
    with no_decoding(), watching_reads() as opened:
        assert counts(index.update()) == {"unchanged": 1}
    assert opened == ["0.png"]


def test_a_stamp_as_recent_as_its_scan_is_not_trusted(monkeypatch):
    [path] = fill("p", [0])
    with monkeypatch.context() as patch:
        patch.setattr(walk, "time", SimpleNamespace(time_ns=lambda: path.stat().st_mtime_ns))
        index = indexed("p")
    settle()
    with watching_reads() as opened:
        index.update(), index.update()
    assert opened == ["0.png"]


def test_rehash_sees_through_stamps_that_never_change(monkeypatch):
    frozen = walk._STAMP.pack(1, time.time_ns() // 2, 1, 1)
    monkeypatch.setattr(walk, "_STAMP", SimpleNamespace(pack=lambda *_: frozen))
    fill("p", [0, 1])
    index = indexed("p")
    paint("p/0.png", 2)
    assert counts(index.update()) == {"unchanged": 2}
    assert counts(index.update(rehash=True)) == {"updated": 1, "unchanged": 1}


@pytest.mark.parametrize("root", ["p", "p/0.png"])
def test_a_picture_evicted_to_icloud_is_offline_and_kept(root):
    fill("p", [0, 1])
    index = indexed(root)
    os.rename("p/0.png", "p/.0.png.icloud")
    report = index.update()
    assert (report.offline, report.missing) == (1, 0)
    assert [hit.offline for hit in hits(index)[0] if hit.path.name == "0.png"] == [True]


@pytest.mark.parametrize("marks", [{"st_file_attributes": 0x400000}, {"st_flags": 0x40000000}])
def test_placeholders_are_never_opened(monkeypatch, marks):
    known, _ = fill("p", [0, 1])
    index = indexed("p")
    evicted = {
        known.stat().st_size,
        paint("p/new.png", 2).stat().st_size,
    }  # Windows lists no inodes
    is_placeholder = walk.is_placeholder
    monkeypatch.setattr(walk, "_HAS_ATTRIBUTES", True)
    monkeypatch.setattr(
        walk,
        "is_placeholder",
        lambda status: is_placeholder(
            SimpleNamespace(**marks) if status.st_size in evicted else status
        ),
    )
    with watching_reads() as opened:
        assert counts(index.update(rehash=True)) == {"unchanged": 1, "offline": 2}
    assert opened == ["1.png"]
    assert {hit.path.name: hit.offline for hit in hits(index)[0]} == {"0.png": True, "1.png": False}
