"""The index follows a changing folder, and does no more work than the change needs."""

import os
import shutil
from pathlib import Path

import pytest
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
    watching_reads,
)

from steerdex import Index
from steerdex.collection.ingest import refresh, spool
from steerdex.store.errors import SteerdexError, UsageError


def test_each_kind_of_change_is_counted_once():
    fill("p", range(6))
    index = indexed("p")
    paint("p/new.png", 10)
    paint("p/0.png", 11)
    os.rename("p/1.png", "p/renamed.png")
    os.remove("p/2.png")
    Path("p/broken.jpg").write_bytes(b"no picture")
    Path("p/notes.txt").write_text("words")
    assert counts(index.update()) == {
        "added": 1,
        "updated": 1,
        "moved": 1,
        "unchanged": 3,
        "missing": 1,
        "skipped": 1,
        "ignored": 1,
    }
    assert names(index) == [f"p/{name}.png" for name in (0, 3, 4, 5, "new", "renamed")]
    assert {hit.path for hit in hits(index)[0]} == {entry.path for entry in index.list()}
    assert index.search(Path("p/0.png").read_bytes())[0].path.name == "0.png"


def test_the_commands_report_the_counts_and_status_the_reasons(idx):
    fill("p", range(2))
    Path("p/empty.png").touch()
    indexed("p")
    [report] = idx("update", "--json").json
    assert [report[it] for it in ("added", "updated", "moved", "unchanged", "missing")] == [
        0,
        0,
        0,
        2,
        0,
    ]
    [skipped] = report["skipped"]
    assert skipped["path"] == os.path.abspath("p/empty.png")
    [status] = idx("status", "--json").json
    assert (status["pictures"], status["skipped"]) == (2, {skipped["reason"]: 1})
    assert [(it["path"], it["online"]) for it in status["roots"]] == [(os.path.abspath("p"), True)]
    assert status["size"] == sum(
        it.stat().st_size for it in Path(".idx").rglob("*") if it.is_file()
    )


def test_moves_and_copies_decode_nothing(monkeypatch):
    monkeypatch.setattr(spool, "_MEMORY", 1)
    monkeypatch.setattr(refresh, "_DROPPED_AT_ONCE", 2)
    fill("p/a", range(3))
    shutil.copy("p/a/0.png", "p/a/twin.png")
    index = indexed("p")
    os.rename("p/a", "p/b")
    shutil.copy("p/b/0.png", "p/copy.png")
    with no_decoding():
        assert counts(index.update()) == {"moved": 4, "added": 1}
    assert index.status().records == 3


def test_equal_files_in_one_run_are_stored_once():
    for number in range(20):
        paint(f"p/{number}.png", number % 2)
    index = indexed("p", jobs=4)
    assert (index.count(), index.status().records) == (20, 2)
    assert_sound(index)


def test_each_file_is_read_once_and_then_left_shut():
    fill("p", range(2))
    Path("p/cut.png").write_bytes(Path("p/0.png").read_bytes()[:200])
    Path("p/film.mp4").write_bytes(b"\0" * 100)
    settle()
    with watching_reads() as opened:
        first = Index().add("p")
        again, catalog = Index().add("p"), Path(".idx/catalog.sqlite").read_bytes()
        assert counts(Index().update()) == {"unchanged": 2, "skipped": 1, "ignored": 1}
        assert counts(Index().add("p/cut.png")) == {"skipped": 1}
    assert sorted(opened) == ["0.png", "1.png", "cut.png", "film.mp4"]
    assert again.skipped == first.skipped
    assert Path(".idx/catalog.sqlite").read_bytes() == catalog


def test_a_skipped_file_is_tried_again_when_it_changes_or_a_decoder_arrives(monkeypatch):
    fill("p", [0])
    Path("p/late.png").touch()
    settle()
    index = indexed("p")
    monkeypatch.setattr(refresh, "_OPTIONAL_DECODERS", ("json",))
    with watching_reads() as opened:
        index.update()
    assert opened == ["late.png"]
    paint("p/late.png", 1)
    assert counts(index.update()) == {"added": 1, "unchanged": 1}


def test_a_picture_that_cannot_be_read_for_now_is_kept():
    fill("p", range(2))
    index = indexed("p")

    def fail(path):
        raise OSError(5, "Input/output error")

    with watching_reads(fail):
        assert counts(index.update(rehash=True)) == {"skipped": 2}
    assert names(index) == ["p/0.png", "p/1.png"]


def test_adding_a_part_leaves_the_rest_alone():
    fill("p/a", range(2)), fill("p/ab", [2]), fill("p/a b", [3])
    index = indexed("p")
    for gone in ("p/a/0.png", "p/ab/2.png", "p/a b/3.png"):
        os.remove(gone)
    assert counts(index.add("p/a", "p/a/1.png")) == {"unchanged": 1, "missing": 1}
    assert counts(index.add("p/ab/2.png")) == {"missing": 1}
    assert (names(index), list(roots(index))) == (["p/a b/3.png", "p/a/1.png"], ["p"])


@pytest.mark.parametrize("scope", ["p", "p/x"])
def test_a_file_may_become_a_folder_and_back(scope):
    paint("p/x", 0), paint("p/y.png", 1)
    index = indexed("p")
    os.remove("p/x")
    paint("p/x/in.png", 0)
    assert index.add(scope).moved == 1
    assert names(index) == ["p/x/in.png", "p/y.png"]
    shutil.rmtree("p/x")
    paint("p/x", 0)
    assert index.add(scope).moved == 1
    assert names(index) == ["p/x", "p/y.png"]


@pytest.mark.parametrize("path", ["nowhere", "p/nowhere", "", "a\0b", ".idx", ".idx/data"])
def test_a_path_that_cannot_be_added_changes_nothing(path):
    fill("p", [0]), fill("q", [1])
    index = indexed("p")
    with pytest.raises(SteerdexError):
        index.add("q", path, crops=True)
    assert list(roots(index)) == ["p"]


@pytest.mark.parametrize("options", [{"tile": 5}, {"tile": 10**30}, {"jobs": 0}])
def test_a_bad_option_makes_no_index(options):
    fill("p", [0])
    with pytest.raises(UsageError):
        Index().add("p", **options)
    assert not Path(".idx").exists()


def test_a_first_add_names_the_index_and_a_search(idx):
    fill("p", [0])
    lines = idx("add", "p").err.splitlines()
    assert lines[-2] == f"The index is in {os.path.abspath('.idx')}"
    assert lines[-1].startswith("Try: idx search --index ")


def test_the_files_of_many_ids_follow_copies_and_deletions():
    kept, deleted = fill("p", [0, 1])
    index = indexed("p")
    kept_id, deleted_id = (it.id for it in index.list())
    twin = Path(shutil.copy(kept, "p/twin.png")).absolute()
    deleted.unlink()
    index.update()
    found = index.files_of([kept_id, deleted_id, "no id"])
    paths = {id: [it.path for it in entries] for id, entries in found.items()}
    assert paths == {kept_id: [kept, twin], deleted_id: [], "no id": []}
    assert index.files(kept_id) == found[kept_id]
