"""What cannot be seen just now is kept."""

import json
import os
import shutil
from pathlib import Path

import pytest
from systems import needs_modes
from writing_support import (
    assert_sound,
    bound_by_permissions,
    cheap_fit,  # noqa: F401
    counts,
    fill,
    hits,
    indexed,
    mounted,
    names,
    no_decoding,
    roots,
    small_drive,
    watching_reads,
    with_mode,
)


@pytest.mark.parametrize("left", [None, [], ["NOT_MOUNTED", ".DS_Store"], ["x.jpg"]])
def test_an_absent_or_empty_root_is_offline_and_loses_nothing(left):
    fill("p", [0]), fill("p/sub", [1]), fill("q", [2])
    index = indexed("p", "q")
    before = names(index)
    os.rename("p", "away")
    if left is not None:
        os.mkdir("p")
        for name in left:
            Path("p", name).touch()
    for report in (index.update(), index.add("p"), index.update(rehash=True)):
        assert (report.offline, report.missing) == (2, 0)
        assert report.offline_roots == [Path("p").absolute()]
    assert index.add("p/sub").offline == 1
    index.compact()
    assert names(index) == before
    assert {path: it.online for path, it in roots(index).items()} == {"p": False, "q": True}
    assert {hit.path.stem: hit.offline for hit in hits(index)[0]} == {
        "0": True,
        "1": True,
        "2": False,
    }
    shutil.rmtree("p", ignore_errors=True)
    os.rename("away", "p")
    with no_decoding():
        assert counts(index.update()) == {"unchanged": 3}


def test_only_remove_forgets_an_offline_root():
    fill("p", range(2))
    index = indexed("p")
    shutil.rmtree("p")
    assert index.remove("p") == 2
    index.compact()
    assert (index.status().roots, index.status().segments) == ([], 0)
    assert_sound(index)


def test_single_files_are_offline_with_their_folder():
    index = indexed(fill("p", range(2)))
    os.rename("p", "away")
    assert counts(index.update()) == {"offline": 2}
    os.mkdir("p"), Path("p/x.jpg").touch()
    assert counts(index.update()) == {"offline": 2}


def test_a_note_named_like_a_picture_leaves_a_root_offline():
    fill("p", range(2))
    index = indexed("p")
    os.rename("p", "away"), os.mkdir("p")
    Path("p/x.jpg").write_text("The drive is not mounted.")
    assert index.update().offline == index.add("p").offline == 2


def test_a_drive_pulled_between_the_walk_and_the_reading_loses_nothing():
    fill("p/old", range(2))
    index = indexed("p")
    os.rename("p/old", "p/new")
    with watching_reads(lambda path: os.path.exists("p") and os.rename("p", "away")):
        assert index.update(jobs=1).missing == 0
    index.compact()
    os.rename("away", "p")
    with no_decoding():
        assert counts(index.update()) == {"moved": 2}


@pytest.mark.parametrize("first_seen_by", ["p", "p/drive", "p/drive/sub", "p/drive/sub/1.png"])
def test_an_unplugged_mount_point_in_a_root_keeps_its_pictures(first_seen_by):
    fill("p", [0])
    index = indexed("p")
    with small_drive("disk"):
        fill("disk/sub", [1, 2])
        with mounted("p/drive", "--bind", "disk"):
            index.add(first_seen_by)
        before = names(index)
        Path("p/drive/NOT_MOUNTED").touch()
        index.update()
        shutil.rmtree("p/drive")
        index.update(), index.compact()
        assert names(index) == before
        os.remove("disk/sub/1.png")
        with mounted("p/drive", "--bind", "disk"):
            assert index.update().missing == 1


def test_a_nested_root_knows_the_mount_points_in_it():
    fill("p/sub", [0])
    with small_drive("p/sub/drive"):
        fill("p/sub/drive", [1])
        index = indexed("p")
    assert counts(index.add("p/sub", exclude="*.tmp")) == {"unchanged": 1, "offline": 1}
    assert counts(index.add("p/sub", exclude="")) == {"unchanged": 1, "offline": 1}


@needs_modes
@pytest.mark.parametrize(
    ("shut", "mode", "arguments"),
    [
        ("p", 0, ["update"]),
        ("p/a", 0, ["update"]),
        ("p/a", 0, ["add", "p/a/b"]),
        ("p/a/b", 0o444, ["update"]),
        ("q", 0o444, ["update"]),
    ],
)
def test_an_unreadable_folder_keeps_its_pictures(shut, mode, arguments):
    fill("p", [0]), fill("p/a/b", [1])
    index = indexed("p", fill("q", [2]))
    with with_mode(mode, shut):
        report = json.loads(bound_by_permissions(*arguments, "--json").stdout)
    assert report["offline"] and not report["missing"]
    assert report["offline_roots"] or "Permission denied" in report["skipped"][0]["reason"]
    assert index.count() == 3
