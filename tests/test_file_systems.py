"""File systems that ignore case or normal form, and those whose inodes do not last."""

import os
import unicodedata
from pathlib import Path
from types import SimpleNamespace

import pytest
from systems import needs_inodes, not_on_windows
from writing_support import (
    cheap_fit,  # noqa: F401
    counts,
    fill,
    indexed,
    names,
    no_decoding,
    paint,
    roots,
    settle,
    watching_reads,
)

from steerdex.collection import paths
from steerdex.collection.roots import registration, walk

LISTED = unicodedata.normalize("NFD", "Été")
TYPED = ["été", "ÉTÉ", unicodedata.normalize("NFC", LISTED)]


@pytest.fixture
def lenient(monkeypatch):
    """Looks names up as a Mac does, on any file system."""

    def key(name):
        return unicodedata.normalize("NFC", name).lower()

    def resolve(path):
        found = Path(Path(path).anchor)
        for part in Path(path).parts[1:]:
            listed = os.listdir(found) if found.is_relative_to(top) and is_dir(found) else []
            found /= next((it for it in listed if key(it) == key(part)), part)
        return found

    def leniently(real):
        def call(path, *rest, **options):
            if isinstance(path, int) or os.path.abspath(os.fsdecode(path)) == str(top):
                return real(path, *rest, **options)
            found = resolve(os.path.abspath(os.fsdecode(path)))
            return real(os.fsencode(found) if isinstance(path, bytes) else found, *rest, **options)

        return call

    top, real_stat = Path.cwd(), os.stat

    def is_dir(path):
        try:
            return real_stat(path).st_mode & 0o040000
        except OSError:
            return False

    for name in ("stat", "lstat", "scandir"):
        monkeypatch.setattr(os, name, leniently(getattr(os, name)))


@pytest.mark.parametrize("typed", TYPED)
def test_every_spelling_of_a_folder_is_one_root(lenient, typed):
    fill(f"{LISTED}/Sub", [0, 1])
    index = indexed(typed)
    assert counts(index.add(LISTED, f"{typed}/sub/0.PNG")) == {"unchanged": 2}
    assert list(roots(index)) == [LISTED]
    assert index.count(under=f"{typed}/SUB") == 2
    assert index.remove(f"{typed}/sub/1.PNG") == 1


@not_on_windows("resolves a path to one spelling, so no root has two")
def test_roots_that_were_stored_in_two_spellings_become_one(lenient, monkeypatch):
    fill("Pictures", [0, 1])
    settle()
    index = indexed("Pictures")
    with monkeypatch.context() as patch:
        for module in (paths, registration):
            patch.setattr(module, "as_listed", lambda path, *_: path)
        os.rename("Pictures", "pictures")
        index.add("pictures")
        os.rename("pictures", "Pictures")
    assert index.count() == 4
    with no_decoding():
        assert counts(index.update()) == {"unchanged": 2}
    assert names(index) == ["Pictures/0.png", "Pictures/1.png"]


def test_names_that_differ_by_case_are_as_many_as_the_file_system_makes_them():
    fill("Pictures", [0]), fill("pictures", [1])
    index = indexed("Pictures", "pictures", "pictures/1.png")
    assert sorted(roots(index)) == sorted(set(os.listdir()) - {".idx"})
    assert index.count() == 2


@pytest.fixture
def card(monkeypatch):
    """Equal times and sizes for all files, and inodes that depend on `card.mount`."""
    card, stamp_of = SimpleNamespace(mount=0, time=2 * 10**9), walk.stamp_of

    def stamp(status):
        times = {"st_mtime_ns": card.time, "st_ctime_ns": card.time}
        inode = status.st_ino + (card.mount << 40)
        return stamp_of(SimpleNamespace(st_size=status.st_size, st_ino=inode, **times))

    monkeypatch.setattr(walk, "stamp_of", stamp)
    return card


def frames(folder, kinds):
    for number, kind in enumerate(kinds):
        path = paint(f"{folder}/{number}.png", kind)
        path.write_bytes(path.read_bytes().ljust(9000, b"\0"))


@needs_inodes
@pytest.mark.parametrize("nanoseconds", [0, 1])
def test_new_inodes_have_nothing_read_and_a_replaced_file_is_still_seen(card, nanoseconds):
    card.time += nanoseconds
    frames("p", range(4)), frames("other", [9])
    index = indexed("p")
    card.mount += 1
    with watching_reads() as opened:
        assert counts(index.update()) == {"unchanged": 4}
    assert opened == []
    os.replace("other/0.png", "p/0.png")
    assert counts(index.update()) == {"unchanged": 3, "updated": 1}


@needs_inodes
def test_two_files_that_swap_names_are_seen_by_their_inodes(card):
    frames("p", range(2))
    index = indexed("p")
    os.rename("p/0.png", "p/x"), os.rename("p/1.png", "p/0.png"), os.rename("p/x", "p/1.png")
    assert counts(index.update()) == {"updated": 2}


@needs_inodes
def test_two_folders_that_swap_names_are_seen_where_times_are_fine(card):
    card.time += 1
    frames("p/good", [0, 1]), frames("p/bad", [2, 3])
    index = indexed("p")
    os.rename("p/good", "p/x"), os.rename("p/bad", "p/good"), os.rename("p/x", "p/bad")
    assert counts(index.update()) == {"updated": 4}


def test_a_file_has_one_stamp_whether_it_is_listed_or_named():
    [path] = fill("p", [0])
    settle()
    index = indexed("p")
    with watching_reads() as opened:
        index.add(path), index.update()
    assert opened == []
