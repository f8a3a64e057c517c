"""On a full disk `remove` and `compact` still free room, and a failure loses nothing."""

import errno
import os
import shutil
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pytest
from writing_support import (
    assert_sound,
    cheap_fit,  # noqa: F401
    fill,
    indexed,
    names,
    small_drive,
)

from steerdex import StorageError
from steerdex.store import reserve
from steerdex.store.files import size_on_disk

INDEX = Path("disk/index")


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

    def sync(descriptor):
        if limits and size_on_disk(INDEX) > limits[-1]:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        fsync(descriptor)

    def keep_what_fits(folder, size, keep=reserve.keep_reserve):
        keep(folder, size)
        if limits and (excess := size_on_disk(INDEX) - limits[-1]) > 0:
            path = folder / reserve.RESERVE_NAME
            os.truncate(path, max(0, path.stat().st_size - excess))

    with (
        mock.patch.object(os, "fsync", sync),
        mock.patch("steerdex.store.writer.keep_reserve", keep_what_fits),
    ):
        yield lambda: limits.append(size_on_disk(INDEX))


@pytest.fixture(params=[real_disk, pretended_disk])
def fill_up(request):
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
    with pytest.raises(StorageError, match="space"):
        index.compact()
    assert (index.status().segments, index.count()) == (1, 39)
    assert_sound(index)
    index.remove("p")
    assert index.compact().segments_after == 0
