"""An index of an older release is searchable as it is, and loses nothing on its way to this one."""

import multiprocessing
import os
import shutil
import signal
from itertools import count
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from systems import needs_fork, needs_modes
from writing_support import (
    assert_sound,
    at_each_step,
    bound_by_permissions,
    cheap_fit,  # noqa: F401
    counts,
    fill,
    hits,
    indexed,
    names,
    no_decoding,
    settle,
    watching_reads,
    with_mode,
)

from steerdex import FormatError, Index, PictureError, Settings, Stored
from steerdex.collection import rewriting
from steerdex.collection.access import Access
from steerdex.collection.ingest import batches, workers
from steerdex.indexer import extraction
from steerdex.indexer.signature import COLOUR, SPACES
from steerdex.query.options import METHODS
from steerdex.store.records import Column, column_types
from steerdex.store.settings import FORMAT_VERSION

STORED = Path(__file__).with_name("format_1")


@pytest.fixture
def old():
    """Six pictures under `pictures`, and under `scenes` one more, with two tiles."""
    shutil.copytree(STORED, ".", dirs_exist_ok=True)
    settle()
    return Index("index")


def bytes_of(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*.*")}


def found(index):
    """The files that each method finds. A file that is found twice shows."""
    each = (index.search("query.png", 50, method=method) for method in METHODS)
    return [sorted(hit.path for hit in hits) for hits in each]


def snapshot_of(index):
    return Access(index.path).read(lambda snapshot, _: snapshot)


def test_reading_an_old_index_writes_nothing(old):
    before, status = bytes_of("index"), old.status()
    assert (status.format_version, status.pictures, status.outdated) == (1, 7, 7)
    assert status.filtered == 0
    assert_sound(old)
    assert found(old) == [sorted(Path().absolute().glob("[ps]*/**/*.png"))] * len(METHODS)
    assert len(old.search(Stored(next(old.list()).id))) == 6
    assert old.duplicates() == old.duplicates(edited=True) == []
    assert bytes_of("index") == before


def test_status_says_how_many_pictures_wait_until_none_does(old, idx):
    assert "outdated\t7 pictures waiting" in idx("status", "--index", "index").out
    old.update()
    assert "outdated" not in idx("status", "--index", "index").out


@needs_modes
def test_an_old_index_is_searched_in_a_read_only_folder(old):
    with with_mode(0o555, "index", *Path("index").rglob("*")):
        done = bound_by_permissions("search", "query.png", "--paths", "--index", "index")
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 7)


def test_a_writer_migrates_the_catalog_and_keeps_the_records(old):
    expected = found(old)
    with no_decoding():
        old.compact()
    assert (old.status().format_version, old.status().outdated) == (FORMAT_VERSION, 7)
    assert found(old) == expected
    assert_sound(old)


def test_an_upgraded_index_is_what_a_fresh_one_is_and_no_larger(old):
    steps = []
    assert counts(old.update(progress=lambda *step: steps.append(step))) == {"updated": 7}
    assert steps[-1] == (7, 7)
    assert (old.status().outdated, old.status().reclaimable) == (0, 0)
    fresh = indexed("pictures", at="fresh")
    fresh.add("scenes", tile=64)
    assert snapshot_of(old).row_count == snapshot_of(fresh).row_count == 9
    assert len(os.listdir("index/data")) == 2 * old.status().segments + 1
    with watching_reads() as opened:
        assert counts(old.update()) == {"unchanged": 7}
    assert opened == []
    old.compact(), fresh.compact()
    assert hits(old) == hits(fresh)


def test_add_upgrades_what_it_scans_and_superseded_rows_are_no_hits(old, monkeypatch):
    expected = found(old)
    monkeypatch.setattr(rewriting, "rewrite", lambda *_, **__: None)
    assert counts(old.add("pictures/kind0/0.png")) == {"updated": 1}
    assert counts(old.add("pictures/kind1")) == {"updated": 2}
    assert (old.status().outdated, old.status().records) == (4, 9)
    assert len(snapshot_of(old).dead) == 3
    assert found(old) == expected and old.duplicates() == []
    assert_sound(old)


def commit_each_file(monkeypatch):
    monkeypatch.setattr(workers, "_MOST_WAITING", 1)
    monkeypatch.setattr(batches, "_COMMIT_BYTES", 1)
    monkeypatch.setattr(batches, "_POLL_SECONDS", 0.001)


def update_until_killed(doomed):
    """Dies before that one of its commits and deletions."""
    steps = count()

    def observe(step, _):
        if step in ("commit", "delete") and next(steps) == doomed:
            os.kill(os.getpid(), signal.SIGKILL)

    with at_each_step(observe):
        Index("index").update(jobs=1)


@needs_fork
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_an_offline_root_survives_an_upgrade_a_kill_and_compact(old, monkeypatch):
    commit_each_file(monkeypatch)
    expected, entries = found(old), list(old.list())

    def assert_whole():
        assert_sound(old)
        assert found(old) == expected and old.status().records == 9
        assert list(old.list()) == entries

    states = set()
    for doomed in count():
        shutil.rmtree("index"), shutil.copytree(STORED / "index", "index")
        os.rename("scenes", "unplugged")
        child = multiprocessing.get_context("fork").Process(
            target=update_until_killed, args=[doomed]
        )
        child.start(), child.join()
        assert child.exitcode in (0, -signal.SIGKILL)
        status = old.status()
        states.add((status.format_version, status.outdated))
        assert_whole()
        old.compact()
        assert_whole()
        report = old.update()
        assert (report.updated, report.offline, report.missing) == (status.outdated - 1, 1, 0)
        assert old.status().outdated == 1
        os.rename("unplugged", "scenes")
        assert counts(old.update()) == {"updated": 1, "unchanged": 6}
        assert old.status().outdated == 0
        assert_whole()
        if child.exitcode == 0:
            break
    assert states == {(1, 7)} | {(FORMAT_VERSION, waiting) for waiting in range(1, 8)}


def test_a_picture_that_no_longer_decodes_keeps_its_old_record_even_if_it_moved(old):
    os.rename("pictures/kind0/0.png", "pictures/moved.png")
    with mock.patch.object(batches, "extract", side_effect=PictureError("needs an extra")):
        report = old.update()
    assert counts(report) == {"moved": 1, "skipped": 7}
    assert {it.reason for it in report.skipped} == {"keeps its old record: needs an extra"}
    assert old.status().outdated == len(found(old)[0]) == 7
    assert counts(old.update()) == {"updated": 7}


@pytest.mark.parametrize("is_old_merged_in", [True, False])
def test_a_merge_keeps_the_newer_record_of_a_picture(old, is_old_merged_in):
    expected, new = found(old), indexed("pictures/kind0", at="new")
    target, source = (new, old) if is_old_merged_in else (old, new)
    untouched = bytes_of(source.path)
    with no_decoding():
        target.merge(source)
    assert bytes_of(source.path) == untouched
    assert (target.status().outdated, target.status().records) == (5, 9)
    assert found(target) == expected
    assert_sound(target)
    assert counts(target.update()) == {"updated": 5, "unchanged": 2}


def test_repair_keeps_the_sound_old_records_of_offline_pictures(old):
    expected = found(old)
    old.add("pictures/kind0")
    os.rename("pictures", "away"), os.rename("scenes", "also away")
    for segment in snapshot_of(old).segments:
        with open(segment.file.path, "r+b") as file:
            file.write(b"no HDF5")
    assert old.check(repair=True).lost == []
    assert (found(old), old.status().outdated) == (expected, 5)
    assert_sound(old)


def add_a_column(monkeypatch):
    """As a later release would: it holds each picture's mean."""

    def fill_record(columns, row, pixels, *rest, real=extraction.fill_record, **options):
        columns["means"]["mean"][row] = pixels.mean()
        return real(columns, row, pixels, *rest, **options)

    monkeypatch.setitem(column_types(Settings()), "means", np.dtype([("mean", "<f8")]))
    monkeypatch.setattr(extraction, "fill_record", fill_record)


def test_an_index_stays_right_when_a_column_is_added(monkeypatch):
    fill("p", range(3)), fill("q", range(3, 5))
    settle()
    index = indexed("p")
    add_a_column(monkeypatch)
    index.add("q"), index.compact()
    fresh = indexed("p", "q", at="fresh")
    assert hits(index) == hits(fresh)
    assert (index.status().outdated, index.status().segments) == (3, 2)
    snapshot, rows = snapshot_of(index), np.arange(5)
    newer = snapshot.take(Column.KEYS, rows[snapshot.has("means", rows)])["content"]
    assert {it.tobytes().hex() for it in newer} == {it.id for it in index.list("q")}
    with pytest.raises(FormatError, match=r"lacks the means.*idx update"):
        snapshot.take("means", rows)
    assert [len(index.search(Stored(it.id))) for it in index.list()] == [4] * 5
    assert_sound(index)
    assert counts(index.update()) == {"updated": 3, "unchanged": 2}
    upgraded, made = (np.sort(snapshot_of(it).take("means", rows)) for it in (index, fresh))
    assert np.array_equal(upgraded, made) and upgraded["mean"].all()


def test_a_column_whose_type_changed_is_never_misread(old, monkeypatch):
    old.add("pictures/kind0")
    types = column_types(Settings())
    same_size = np.dtype([("code", "u1", types[Column.CODES].itemsize)])
    monkeypatch.setitem(types, Column.CODES, same_size)
    for segment in snapshot_of(old).segments:
        assert not segment.has(Column.CODES)
        with pytest.raises(FormatError, match="lacks the codes"):
            segment.column(Column.CODES)
    old.compact()
    assert old.status().outdated == 7
    assert_sound(old)


def test_a_fit_of_another_descriptor_is_refused(old, monkeypatch):
    monkeypatch.setitem(SPACES, COLOUR, SPACES[COLOUR] + 1)
    with pytest.raises(FormatError, match="fits another descriptor"):
        old.search("query.png")


def test_every_file_of_an_outdated_content_counts_once_and_one_is_decoded(monkeypatch):
    fill("p", [0])
    for name in "abc":
        shutil.copy("p/0.png", f"p/{name}.png")
    index = indexed("p")
    add_a_column(monkeypatch), commit_each_file(monkeypatch)
    assert index.status().outdated == 4
    with mock.patch.object(batches, "extract", wraps=batches.extract) as extract:
        assert counts(index.update(jobs=1)) == {"updated": 4}
    assert extract.call_count == 1


def test_small_segments_of_two_formats_are_merged_apart(old):
    for kind in range(10, 22):
        old.add(fill("new", [kind]))
    assert old.status().segments < 12
    assert (old.status().outdated, len(names(old)), len(found(old)[0])) == (7, 19, 19)
    assert_sound(old)
