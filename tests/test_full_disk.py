"""On a full disk `remove` and `compact` still free room, and a failure loses nothing."""

import errno
import os
import shutil
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pytest
from systems import needs_links
from writing_support import (
    assert_sound,
    at_each_step,
    cheap_fit,  # noqa: F401
    fill,
    hits,
    indexed,
    names,
    small_drive,
)

from steerdex import Index, StorageError
from steerdex.store import detour, reserve

INDEX = Path("disk/index")
HOME = Path("home")  # on another disk, where a test makes it


@contextmanager
def real_disk():
    def fill_up():
        with open("disk/ballast", "ab") as ballast:
            ballast.write(bytes(shutil.disk_usage("disk").free))

    with small_drive("disk", 8192):
        yield fill_up


@contextmanager
def pretended_disk():
    """It needs no superuser. Like a share, it tells that it is full when a file is synced."""
    limits, fsync = [], os.fsync

    def used():
        return sum(it.lstat().st_size for it in INDEX.rglob("*") if it.is_file())

    def sync(descriptor):
        if limits and used() > limits[-1]:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        fsync(descriptor)

    def keep_what_fits(folder, size, keep=reserve.keep_reserve):
        keep(folder, size)
        if limits and (excess := used() - limits[-1]) > 0:
            path = folder / reserve.RESERVE_NAME
            os.truncate(path, max(0, path.stat().st_size - excess))

    with (
        mock.patch.object(os, "fsync", sync),
        mock.patch("steerdex.store.writer.keep_reserve", keep_what_fits),
    ):
        yield lambda: limits.append(used())


@pytest.fixture(params=[real_disk, pretended_disk])
def fill_up(request, monkeypatch):
    monkeypatch.setattr(detour, "user_state_path", lambda *_, **__: HOME.absolute())
    with request.param() as fill_up:
        yield fill_up


def data_size():
    return sum(path.stat().st_size for path in INDEX.glob("data/*"))


@pytest.mark.parametrize("segments", [1, 4])
def test_remove_and_compact_free_room_on_a_full_disk(fill_up, segments):
    paths = fill("p", range(24))
    for part in range(segments):
        index = indexed(paths[part::segments], at=INDEX)
    size = data_size()
    fill_up()
    with pytest.raises(StorageError, match="space"):
        index.add(fill("q", [30]))
    fill_up()
    assert index.remove(paths[:8]) == 8
    fill_up()
    index.compact()
    assert data_size() < size - 8 * 15_000 and index.status().reclaimable == 0
    assert len(names(index)) == 16
    assert_sound(index)


def test_a_segment_too_large_to_copy_stays_whole_and_the_others_still_go(fill_up, monkeypatch):
    monkeypatch.setattr(reserve, "_SLIGHT_SIZE", 0)
    large = fill("p", range(40))
    index = indexed("p", at=INDEX)
    index.add(fill("q", [40]))
    fill_up()
    index.remove("q", large[0])
    with pytest.raises(StorageError, match=r"needs [12] MB of free space"):
        index.compact()
    assert (index.status().segments, index.count()) == (1, 39)
    assert_sound(index)
    index.remove("p")
    assert index.compact().segments_after == 0


@pytest.fixture
def crowded(fill_up, monkeypatch):
    """One segment, whose rest has no room beside it."""
    monkeypatch.setattr(reserve, "_SLIGHT_SIZE", 0)
    HOME.mkdir()
    paths = fill("p", range(40))
    index = indexed("p", at=INDEX)
    fill_up()
    index.remove(paths[:10])
    fill_up()
    return index


@needs_links
def test_a_segment_goes_by_way_of_another_disk_and_the_index_is_whole_at_each_step(crowded):
    size, expected, steps = data_size(), names(crowded), []

    def observe(step, _):
        if step in ("rename", "delete", "committed"):
            steps.append(len(detour.detoured(INDEX / "data")))
            assert_sound(Index(INDEX))
            assert names(Index(INDEX)) == expected

    with at_each_step(observe):
        crowded.compact()
    assert max(steps) == 2
    assert data_size() < size - 10 * 15_000 and crowded.status().reclaimable == 0
    assert not any(HOME.iterdir()) and not any(it.is_symlink() for it in INDEX.glob("data/*"))
    assert_sound(crowded)


@needs_links
def test_a_segment_that_cannot_come_back_serves_and_the_next_writer_fetches_it(crowded):
    full = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    with (
        mock.patch.object(shutil, "copyfileobj", side_effect=full),
        pytest.raises(StorageError, match=f"wait in {HOME.absolute()}"),
    ):
        crowded.compact()
    expected = hits(crowded)
    assert len(expected[0]) == 30
    crowded.remove("p/39.png")
    assert not any(HOME.iterdir())
    assert_sound(crowded)


@needs_links
def test_a_data_file_that_the_user_has_linked_is_never_deleted():
    index = indexed(fill("p", range(2)), at=INDEX)
    [segment] = INDEX.glob("data/segment-*")
    segment.symlink_to(segment.rename("kept.h5").absolute())
    index.remove("p/0.png"), index.compact()
    assert Path("kept.h5").exists() and not segment.is_symlink()
