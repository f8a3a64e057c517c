"""Another drive at a path is not taken for the one that was indexed there."""

import os
import shutil
import sys
import threading
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from patience import PATIENCE_SECONDS
from systems import needs_links
from writing_support import (
    assert_sound,
    cheap_fit,  # noqa: F401
    counts,
    fill,
    hits,
    indexed,
    names,
    no_decoding,
    paint,
    roots,
    settle,
    small_drive,
)

from steerdex import Index
from steerdex.collection.roots import drives, presence, volumes


class Bay:
    """Stands for the system: a folder is a drive while it lies at a mount point."""

    def __init__(self, monkeypatch, has_names):
        self._plugged = {}
        monkeypatch.setattr(drives, "volume_name", lambda it: self._drive(it) if has_names else "")
        monkeypatch.setattr(drives, "share_a_volume", lambda a, b: self._drive(a) == self._drive(b))

    def _drive(self, path):
        path = Path(os.path.realpath(os.fsdecode(path)))
        return next((it for at, it in self._plugged.items() if path.is_relative_to(at)), "system")

    def plug(self, drive, point="p"):
        point = Path(point).absolute()
        if point in self._plugged:
            os.rename(point, self._plugged[point])
        os.rename(drive, point)
        self._plugged[point] = drive
        settle()


@pytest.fixture
def bay(monkeypatch):
    return Bay(monkeypatch, has_names=True)


@pytest.fixture(params=["named", "nameless", "forgotten"])
def swapped(request, monkeypatch):
    """Drive a was indexed at p. Drive b is there now, with some of the same names."""
    bay = Bay(monkeypatch, has_names=request.param != "nameless")
    fill("a", [0, 1]), fill("a/sub", [2])
    paint("b/0.png", 5), paint("b/new/6.png", 6)
    bay.plug("a")
    index = indexed("p")
    if request.param == "forgotten":
        forget_volumes(index)
    bay.plug("b")
    return index, bay


def forget_volumes(index):
    """As in an index of format 1."""
    with index._access.writing() as writer, writer.transaction() as changes:
        changes.put_roots(
            [replace(it, volumes=frozenset()) for it in writer.catalog.roots().values()]
        )


def test_another_drive_is_offline_and_the_first_comes_back_whole(swapped, caplog):
    index, bay = swapped
    for report in (index.update(), index.update(rehash=True)):
        assert counts(report) == {"offline": 3}
        assert report.offline_roots == [Path("p").absolute()]
    assert "idx add" in caplog.text
    assert not roots(index)["p"].online
    index.compact()
    bay.plug("a")
    with no_decoding():
        assert counts(index.update()) == {"unchanged": 3}


def test_a_namesake_on_another_drive_leaves_a_picture_offline(bay):
    fill("a", [0]), paint("b/0.png", 5), fill("q", [0])
    bay.plug("a")
    index = indexed("p", "q")
    bay.plug("b")
    for found in (hits(index)[0], index.list(), index.duplicates()[0].files):
        assert {it.path.parent.name: it.offline for it in found} == {"p": True, "q": False}


def test_add_takes_the_other_drive_only_when_it_names_it(swapped):
    index, _ = swapped
    assert index.add(".", exclude="a").offline == 3
    assert counts(index.add("p")) == {"added": 1, "updated": 1, "missing": 2}
    assert counts(index.update()) == {"unchanged": 2}
    assert_sound(index)


def test_naming_a_part_of_the_other_drive_keeps_the_rest_of_the_first(swapped):
    index, bay = swapped
    assert counts(index.add("p/new")) == {"added": 1}
    assert counts(index.update()) == {"unchanged": 1, "offline": 3}
    bay.plug("a")
    assert counts(index.update()) == {"unchanged": 3, "offline": 1}


def test_the_first_drive_is_followed_to_its_new_mount_point(swapped):
    index, bay = swapped
    bay.plug("a", "q")
    with no_decoding():
        assert counts(index.add("q")) == {"moved": 3}
    assert counts(index.update()) == {"unchanged": 3, "added": 2}


def test_a_single_file_is_offline_on_another_drive(bay):
    fill("a", [0, 1]), paint("b/0.png", 5)
    bay.plug("a")
    index = indexed("p/0.png", "p/1.png")
    bay.plug("b")
    assert counts(index.update()) == {"offline": 2}
    assert counts(index.add("p/0.png")) == {"updated": 1}


def test_new_contents_on_the_same_volume_are_changes(bay):
    fill("a", [0, 1])
    bay.plug("a")
    index = indexed("p")
    shutil.rmtree("p"), fill("p", [2])
    assert counts(index.update()) == {"added": 1, "missing": 2}


def test_a_drive_without_a_name_is_known_by_its_pictures_even_if_they_moved(monkeypatch):
    fill("a/old", range(4))
    Bay(monkeypatch, has_names=False).plug("a")
    index = indexed("p")
    os.rename("p/old", "p/new"), os.remove("p/new/0.png")
    assert counts(index.update()) == {"moved": 3, "missing": 1}


def test_an_index_that_remembers_no_volume_still_sees_its_only_picture_edited():
    index = indexed(fill("p", [0])[0].parent, fill("q", [1]))
    forget_volumes(index)
    paint("p/0.png", 2), paint("q/1.png", 3)
    assert counts(index.update()) == {"updated": 2}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda: fill("b", [3]), {"unchanged": 3, "added": 1}),
        (lambda: os.remove("b/2.png"), {"offline": 3}),
        (lambda: Path("b/2.png").write_bytes(Path("b/2.png").read_bytes()[::-1]), {"offline": 3}),
    ],
)
def test_a_copy_takes_a_drives_place_only_if_it_lacks_nothing(bay, change, expected):
    fill("a", range(3))
    shutil.copytree("a", "b")
    change()
    bay.plug("a")
    index = indexed("p")
    bay.plug("b")
    assert counts(index.update()) == expected


@pytest.mark.parametrize("point", ["p", "q"])
def test_an_index_carried_to_another_drive_with_its_pictures_follows_their_changes(bay, point):
    fill("a/photos", range(3))
    bay.plug("a")
    indexed("p/photos", at="p/.idx")
    shutil.copytree("p", "b"), shutil.rmtree("p/photos")
    bay.plug("b", point)
    os.remove(f"{point}/photos/0.png"), os.remove(f"{point}/photos/1.png")
    assert counts(Index(point).update()) == {"unchanged": 1, "missing": 2}


def test_an_index_taken_off_a_drive_does_not_mistake_the_bare_mount_point_for_it(bay):
    fill("a", range(2))
    bay.plug("a")
    indexed("p", at="p/.idx")
    os.rename("p/.idx", "index")
    os.rename("p", "a"), bay._plugged.clear(), fill("p", [5])
    assert counts(Index("index").update()) == {"offline": 2}


@needs_links
def test_a_linked_folder_on_another_drive_is_offline_in_any_root_that_takes_it_over(bay):
    fill("top/sub", [0]), fill("a", [1]), fill("b", [2])
    os.symlink("../../p", "top/sub/link")
    bay.plug("a")
    index = indexed("top")
    bay.plug("b")
    assert counts(index.update()) == {"unchanged": 1, "offline": 1}
    for exclude in ("*.tmp", ""):
        assert counts(index.add("top/sub", exclude=exclude)) == {"unchanged": 1, "offline": 1}
    assert counts(index.add("top/sub/link")) == {"added": 1, "missing": 1}
    assert names(index) == ["top/sub/0.png", "top/sub/link/2.png"]


@pytest.mark.parametrize("count", [2, 12])
def test_an_empty_file_with_a_pictures_name_does_not_put_a_bare_mount_point_online(count):
    index = indexed(fill("p", range(count))[0].parent)
    os.rename("p", "a"), os.mkdir("p"), Path("p/0.png").touch()
    assert counts(index.update()) == {"offline": count}


@needs_links
def test_a_bare_folder_in_the_place_of_a_link_is_offline():
    fill("p", [0]), fill("a", [1]), os.symlink("../a", "p/link")
    index = indexed("p")
    os.remove("p/link"), os.mkdir("p/link")
    assert counts(index.update()) == {"unchanged": 1, "offline": 1}
    os.rmdir("p/link")
    assert counts(index.update()) == {"unchanged": 1, "missing": 1}


def test_a_copy_that_is_weeded_before_its_first_update_does_not_point_at_the_original():
    indexed(fill("a/p", range(3))[0].parent, at="a/.idx")
    shutil.copytree("a", "b"), os.remove("b/p/0.png")
    assert counts(Index("b").update()) == {"unchanged": 2, "missing": 1}
    assert names(Index("b")) == ["b/p/1.png", "b/p/2.png"]


def test_asking_whether_a_root_is_online_takes_no_lock_that_a_fork_could_inherit(monkeypatch):
    index, askers = indexed(fill("p", [0])), []

    def is_there(*_):
        if not askers:  # a second thread asks while the first is at it
            askers.append(threading.Thread(target=index.status, daemon=True))
            askers[0].start(), askers[0].join(PATIENCE_SECONDS)
            assert not askers[0].is_alive()
        return True

    monkeypatch.setattr(presence, "_is_there", is_there)
    assert index.status().roots[0].online


def test_a_reader_does_not_walk_another_drive(swapped, monkeypatch):
    index, _ = swapped
    monkeypatch.setattr(drives, "Walk", None)
    assert sum(it.offline for it in hits(index)[0]) >= 2


@pytest.mark.parametrize("root", ["top", "top/p"])
def test_real_mounts_are_told_apart(root):
    fill("top", [9])
    with small_drive("top/p"):
        fill("top/p", [0, 1])
        index = indexed(root)
    paint("top/p/0.png", 2)
    assert index.update().offline == 2
    with small_drive("top/p"):
        fill("top/p", [3])
        assert index.update().offline == 2
        assert counts(index.add("top/p")) == {"added": 1, "missing": 2}
        assert index.update().offline == 0


@pytest.mark.skipif(sys.platform != "linux", reason="is about Linux")
def test_a_volume_is_never_named_by_its_device_number(monkeypatch):
    device = os.stat(".").st_dev
    monkeypatch.setattr(os, "statvfs", lambda _: SimpleNamespace(f_fsid=device))
    monkeypatch.setattr(volumes, "_BY_UUID", "absent")
    for source, name in {"/dev/sdb1": "", "nas:/photos": "nas:/photos"}.items():
        table = [volumes.Mount(b"/", device, "any", source)]
        monkeypatch.setattr(volumes, "mounts", table.copy)
        assert volumes.volume_name(b".") == name
