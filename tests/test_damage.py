"""Damage never crashes a search or changes its answer, and `check --repair` mends it."""

import os
import shutil
from pathlib import Path

import pytest
from systems import needs_links
from writing_support import (
    assert_sound,
    cheap_fit,  # noqa: F401
    counts,
    fill,
    hits,
    indexed,
    settle,
    watching_reads,
)

from steerdex import Index
from steerdex.collection import fitting
from steerdex.collection.storing import commit
from steerdex.collection.upkeep import check
from steerdex.store.catalog import Catalog
from steerdex.store.errors import DamagedIndexError, StorageError
from steerdex.store.writer import writing

KINDS = ("segment", "signatures", "fit")


def flip(path, *offsets):
    with open(path, "r+b") as file:
        for offset in offsets:
            file.seek(offset)
            byte = file.read(1)[0]
            file.seek(offset)
            file.write(bytes([byte ^ 0x55]))


HARMS = {
    "scrambled": lambda path: flip(path, *range(0, path.stat().st_size, 97)),
    "cut": lambda path: os.truncate(path, path.stat().st_size // 2),
    "empty": lambda path: os.truncate(path, 0),
    "missing": os.remove,
}


@pytest.fixture
def index():
    """Two segments, under the fit of all their pictures."""
    fill("p", range(3)), fill("q", range(3, 5))
    settle()
    indexed("p")
    return indexed("q")


def manifest_of(index, kind):
    with Catalog(index.path) as catalog:
        _, _, segment, signatures = catalog.segments()[0]
        return {"segment": segment, "signatures": signatures, "fit": catalog.state().fit}[kind]


def file_of(index, kind):
    return index.path / "data" / manifest_of(index, kind).name


def flip_in(index, kind, dataset):
    flip(file_of(index, kind), manifest_of(index, kind).datasets[dataset].offset + 1)


def answers(index):
    """What each way of reading gives, or its error."""
    reads = [
        lambda: hits(index),
        lambda: hits(index, method="kl"),
        lambda: hits(index, method="moments"),
        lambda: hits(index, ignore_color=True),
        lambda: index.search(Path("p/0.png").read_bytes()),
        lambda: [index.thumbnail(entry.id) for entry in index.list()],
        index.duplicates,
    ]
    found = []
    for read in reads:
        try:
            found.append(read())
        except DamagedIndexError as error:
            found.append(error)
    return found


def assert_right_or_refused(index, expected, path):
    for answer, right in zip(answers(index), expected, strict=True):
        if isinstance(answer, DamagedIndexError):
            assert str(path) in str(answer) and "idx check --repair" in str(answer)
        else:
            assert answer == right


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_harmed_file_is_named_and_then_mended(index, kind, harm):
    long_lived = index if os.name == "posix" else Index()  # Windows protects a mapped file
    expected, path = answers(long_lived if os.name == "posix" else Index()), file_of(index, kind)
    HARMS[harm](path)
    assert_right_or_refused(long_lived, expected, path)
    assert_right_or_refused(Index(), expected, path)
    [fault] = Index().check().faults
    assert str(path) in fault
    with watching_reads() as opened:
        assert Index().check(repair=True) == ([], [fault], [])
    assert bool(opened) == (kind == "segment")
    assert_sound(index)
    assert answers(long_lived) == expected


@pytest.mark.parametrize("kind", KINDS)
def test_one_wrong_byte_in_any_dataset_or_header_is_noticed(index, kind):
    expected, path = answers(Index()), file_of(index, kind)
    for offset in [10, *(it.offset + 1 for it in manifest_of(index, kind).datasets.values())]:
        flip(path, offset)
        assert_right_or_refused(Index(), expected, path)
        assert not index.check().ok
        flip(path, offset)


def test_a_fresh_process_says_it_in_one_line(index, idx):
    expected = idx("search", "q/3.png", "--json").json
    paths = [file_of(index, kind) for kind in KINDS]
    for path in paths:
        os.truncate(path, 3000)
    [line] = idx("search", "q/3.png", status=1).err.splitlines()
    assert any(str(path) in line for path in paths) and "idx check --repair" in line
    assert len(idx("check", "--json", status=1).json[0]["faults"]) == 3
    index.check(repair=True)
    assert idx("search", "q/3.png", "--json").json == expected


def test_repair_reads_only_the_pictures_whose_records_are_damaged(index):
    flip_in(index, "segment", "trees")
    with watching_reads() as opened:
        index.check(repair=True)
    assert len(opened) == 1


def test_repair_says_what_it_could_not_rebuild_and_update_does_it_later(index, idx):
    expected = hits(Index())
    shutil.copy("p/0.png", "q/copy.png")
    index.update()
    os.remove(file_of(index, "segment"))
    os.rename("p", "away")
    [report] = idx("check", "--repair", "--json", status=1).json
    assert [Path(it["path"]).name for it in report["lost"]] == ["1.png", "2.png"]
    index.update(), index.compact()
    assert (index.check().ok, len(index.check().lost)) == (True, 2)
    os.rename("away", "p")
    os.remove("q/copy.png")
    assert counts(index.update()) == {"updated": 2, "unchanged": 3, "missing": 1}
    index.compact()
    assert hits(index) == expected


def test_a_repair_that_stops_halfway_mixes_no_fits(index, monkeypatch):
    expected = answers(Index())
    flip_in(index, "fit", "sample"), flip_in(index, "segment", "thumbnails")
    flip(file_of(index, "signatures"), 10)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(check, "refit", lambda writer: 1 / 0)
        index.check(repair=True)
    with pytest.raises(DamagedIndexError):
        hits(index)
    index.check(repair=True)
    assert answers(index) == expected


@pytest.mark.parametrize("write", ["compact", "merge", "refit"])
def test_writing_never_gives_damage_a_fresh_checksum(index, write):
    flip_in(index, "segment", "descriptors")
    with pytest.raises(DamagedIndexError):
        if write == "refit":
            with writing(index.path) as writer:
                fitting.refit(writer)
        else:
            index.compact() if write == "compact" else Index("other").merge(index)


def test_check_finds_a_wrong_tree_under_a_right_checksum(index):
    with writing(index.path) as writer:
        segment = writer.snapshot().segments[0]
        batch = segment.read(writer.catalog.runs_in(segment.number))
        batch[0].block["trees"] = trees = batch[0].block["trees"].copy()
        trees["bounds"][0, 0, 0, 0] += 1
        commit(writer, batch, replacing=[segment.number])
    assert "trees" in index.check().faults[0]
    index.check(repair=True)
    assert_sound(index)


@needs_links
def test_a_file_that_cannot_be_opened_is_not_taken_for_damaged(index):
    path = file_of(index, "segment")
    os.rename(path, "aside")
    os.symlink(path, path)
    with pytest.raises(StorageError, match=path.name):
        index.check(repair=True)
    os.replace("aside", path)
    assert_sound(index)
