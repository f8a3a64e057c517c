"""A damaged catalog is noticed, costs no data, and is rebuilt without decoding anything."""

import os
import random
import shutil
import sqlite3
from collections import Counter
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import numpy as np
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
    settle,
)

from steerdex import DamagedIndexError, Index, SteerdexError
from steerdex.collection import fitting, rewriting
from steerdex.store import writer
from steerdex.store.tables import Tables

CATALOG, LEDGER = Path(".idx/catalog.sqlite"), Path(".idx/steerdex.ledger")
FORMAT_1 = Path(__file__).with_name("format_1")
PAGE = 4096


@pytest.fixture
def index():
    """Rules, tiles, windows, a copy, an unneeded record, a removed path and an offline root."""
    fill("p/a b", range(3)), fill("drive", [3]), paint("wide/4.png", 4, 128), paint("wide/5.png", 5)
    shutil.copy("p/a b/0.png", "p/copy.png"), Path("p/bad.jpg").write_text("x")
    settle()
    index = indexed("p", exclude="*.tmp")
    index.add("drive", include="*.png"), index.add("wide", tile=64, crops=True)
    index.remove("p/a b/2.png")
    os.rename("drive", "unplugged")
    return index


@pytest.fixture
def old():
    shutil.copytree(FORMAT_1, ".", dirs_exist_ok=True)
    os.rename("index", ".idx")
    return Index()


@pytest.fixture
def large(monkeypatch):
    """As a catalog too large to hash, in which bits rot and leave the file's date as it is."""
    monkeypatch.setattr(Tables, "fingerprint", lambda _: bytes(8))


def answers():
    """What each way of reading gives, or its error."""
    index, found = Index(), []

    def totals():
        status = index.status()
        return status.roots, status.settings, status.records, status.skipped, status.ignored

    for read in (lambda: hits(index, [0]), lambda: list(index.list()), index.folders, totals):
        try:
            found.append(read())
        except SteerdexError as error:
            found.append(error)
    return found


def data_files():
    """Strays among them."""
    return {path.stem for path in Path(".idx/data").iterdir()}


def rows():
    """All that the catalog holds, but for what every commit changes."""
    with closing(sqlite3.connect(CATALOG)) as connection:
        state = connection.execute("SELECT settings, home, decoders, fit FROM state").fetchall()
        return state, sorted(it for it in connection.iterdump() if 'INTO "state"' not in it)


def alter(statement, *values):
    with closing(sqlite3.connect(CATALOG)) as connection, connection:
        connection.execute(statement, values)


def harmed(sound, chance):
    """Bits are flipped where there is something, since most of a small catalog is empty."""
    data, page = bytearray(sound), PAGE * chance.randrange(len(sound) // PAGE)
    used = np.flatnonzero(np.frombuffer(sound, np.uint8)[page : page + PAGE]) + page
    match chance.choice(["bit"] * 12 + ["header", "bits", "zeroed", "cut", "misplaced"]):
        case "bit":
            data[chance.choice(used)] ^= 1 << chance.randrange(8)
        case "header":
            data[chance.randrange(16, 100)] ^= 1 << chance.randrange(8)
        case "bits":
            for _ in range(50):
                data[chance.randrange(len(data))] ^= 1 << chance.randrange(8)
        case "zeroed":
            data[page : page + PAGE] = bytes(PAGE)
        case "cut":
            del data[chance.randrange(len(data)) :]
        case "misplaced":
            data[page : page + PAGE] = sound[-PAGE:]
    return data


def test_after_any_damage_the_answers_are_the_same_or_check_fails_and_repair_mends(index):
    expected, sound, ledger = answers(), CATALOG.read_bytes(), LEDGER.read_bytes()
    files, all_rows, outcomes = data_files(), rows(), Counter()
    for seed in range(int(os.environ.get("DAMAGE_TRIALS", "250"))):
        CATALOG.write_bytes(harmed(sound, random.Random(seed))), LEDGER.write_bytes(ledger)
        found = answers()
        for error in (it for it in found if isinstance(it, Exception)):
            assert "idx check --repair" in str(error) and "\n" not in str(error), seed
        is_ok = False
        with suppress(SteerdexError):  # the format's version may be what is damaged
            is_ok = index.check().ok
        outcomes[is_ok] += 1
        if is_ok:
            assert found == expected and rows() == all_rows, seed
            assert index.remove("p/copy.png") == 1
            continue
        with pytest.raises(SteerdexError, match="idx check --repair"):
            index.compact()
        with no_decoding():
            assert index.check(repair=True).repaired, seed
        assert (rows(), data_files()) == (all_rows, files), seed
    assert outcomes[False] > 2 * outcomes[True] > 0
    assert_sound(index)


def test_a_name_that_is_not_utf8_is_an_absent_file_on_every_system(old):
    alter("UPDATE files SET name = ? WHERE name = ?", b"caf\xe9.png", b"0.png")
    assert not any(isinstance(it, Exception) for it in answers())
    odd = [hit for hit in hits(old, [0])[0] if hit.path.name == "caf\udce9.png"]
    assert odd and all(hit.offline for hit in odd)
    assert old.vectors().paths and old.update().moved == len(odd)


def test_damage_to_format_1_is_mended_or_changes_no_more_than_a_value(old):
    """It has no checksums, so a wrong letter in a path cannot be told from a right one."""
    sound = CATALOG.read_bytes()
    shutil.copytree(".idx", "start")
    for seed in range(int(os.environ.get("DAMAGE_TRIALS", "50"))):
        shutil.rmtree(".idx"), shutil.copytree("start", ".idx")
        CATALOG.write_bytes(harmed(sound, random.Random(seed)))
        has_failed, is_ok = any(isinstance(it, Exception) for it in answers()), False
        with suppress(SteerdexError):
            is_ok = Index().check().ok
        assert not (is_ok and has_failed), seed
        if not is_ok:
            assert Index().check(repair=True).repaired, seed
            assert Index().check().ok and not any(isinstance(it, Exception) for it in answers())
            with closing(sqlite3.connect(CATALOG)) as connection:
                assert connection.execute("SELECT sum(row_count) FROM segments").fetchone()[0] >= 9


@pytest.mark.parametrize(
    "harm",
    [
        os.remove,
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:18] + b"\3" + path.read_bytes()[19:]),
        lambda _: alter("UPDATE state SET format_version = 3"),
        lambda _: alter("DROP INDEX non_pictures"),
        lambda _: alter("DELETE FROM state"),
        lambda _: alter("UPDATE records SET live = 0"),
        lambda _: alter("UPDATE segments SET file = replace(file, 'segment-', 'segmenu-')"),
    ],
)
def test_a_ruined_catalog_stops_every_writer_and_comes_back_whole(index, harm):
    expected, all_rows, files = answers(), rows(), data_files()
    harm(CATALOG)
    for write in (
        index.update,
        index.compact,
        lambda: index.add("p"),
        lambda: index.remove("p"),
        lambda: Index("other").merge(index),
    ):
        with pytest.raises(SteerdexError, match="idx check --repair"):
            write()
    assert data_files() == files
    with no_decoding():
        [fault] = index.check(repair=True).repaired
    assert "catalog.sqlite" in fault and (answers(), rows()) == (expected, all_rows)
    assert_sound(index)


def test_an_index_without_its_catalog_is_found_from_below_and_called_damaged(index, idx):
    CATALOG.unlink(), LEDGER.unlink()
    [line] = idx("list", cwd="p", status=1).err.splitlines()
    assert f"{CATALOG.absolute()} is missing; run `idx check --repair`" in line


def test_without_catalog_and_ledger_add_finds_the_records_again(index):
    os.rename("unplugged", "drive")
    index.compact()
    expected = hits(index)
    CATALOG.unlink(), LEDGER.unlink()
    with no_decoding():
        assert "idx add" in index.check(repair=True).repaired[1]
        assert names(index) == []
        os.remove("p/a b/2.png"), os.remove("p/bad.jpg")
        index.add("p", "drive"), index.add("wide", tile=64, crops=True), index.compact()
    assert hits(index) == expected
    assert_sound(index)


def test_a_ledger_that_is_cut_short_gives_what_it_has_and_the_segments_the_rest(index):
    expected, length = names(index), LEDGER.stat().st_size
    index.add(fill("p", [9]))
    CATALOG.unlink(), os.truncate(LEDGER, length + 100)
    with no_decoding():
        assert any("idx update" in it for it in index.check(repair=True).repaired)
        assert names(index) == expected and index.update().added == 1


def test_a_ledger_that_is_cut_short_does_not_displace_the_rows_of_a_damaged_catalog(index):
    expected, length = names(index), LEDGER.stat().st_size
    alter("UPDATE state SET decoders = 'x'")
    os.truncate(LEDGER, length // 2 | 1)
    index.check(repair=True)
    assert set(names(index)) >= set(expected) and len(index.status().roots) == 3
    assert Path(".idx/catalog.damaged").exists()


@pytest.mark.parametrize("is_vacuumed", [False, True])
def test_format_1_keeps_its_paths_without_its_first_page(old, is_vacuumed):
    if is_vacuumed:
        alter("VACUUM")
    expected = names(old), old.status().roots
    with open(CATALOG, "r+b") as file:
        file.write(bytes(PAGE))
    with no_decoding():
        old.check(repair=True)
    assert (names(old), old.status().roots) == expected


@pytest.mark.parametrize("has_pictures", [True, False])
def test_the_catalog_of_another_index_costs_no_record(has_pictures):
    index, other = indexed(fill("p", [0, 1])), indexed(fill("q", [2]), at="other")
    for _ in range(3):  # so that it seems the later one
        other.remove("q"), other.add("q")
    if not has_pictures:
        other.remove("q"), other.compact()
    expected, files = names(index), data_files()
    shutil.copy("other/catalog.sqlite", CATALOG)
    with pytest.raises(DamagedIndexError, match="another index"):
        index.update()
    assert data_files() == files
    with no_decoding():
        index.check(repair=True)
    assert names(index) == expected
    assert_sound(index)


def test_settings_are_not_lost_with_catalog_and_ledger():
    index = Index.init(k=3, levels=1)
    index.add(fill("p", [0]))
    expected = index.status().settings
    CATALOG.unlink(), LEDGER.unlink()
    index.check(repair=True)
    assert index.status().settings == expected


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE records SET width = 3",
        "UPDATE segments SET file = replace(file, 'segment-', 'segmenu-')",
        "UPDATE segments SET file = replace(file, '\"trees\": [', '\"trees\": [1')",
        "UPDATE state SET settings = replace(settings, '128', '328')",
    ],
)
def test_format_1_keeps_its_offline_pictures_through_damage_that_shows(old, statement):
    alter("UPDATE state SET home = ?", os.getcwdb())
    os.rename("pictures", "away"), os.rename("scenes", "also away")
    expected, files = answers(), data_files()
    alter(statement)
    assert not Index().check().ok
    with suppress(DamagedIndexError):
        Index().update()
    assert data_files() >= files
    assert Index().check(repair=True).lost == []
    assert answers()[1:] == expected[1:] and len(hits(Index())[0]) == 7
    assert_sound(Index())


def test_format_1_with_numpy_numbers_opens_and_is_mended_by_a_writer(old):
    expected = answers()
    alter("UPDATE roots SET tile = ? WHERE tile", np.int64(64).tobytes())
    alter("UPDATE records SET live = 0 WHERE layout = 'tile:64'")
    alter("UPDATE state SET settings = replace(settings, '\"k\": 1', '\"k\": 1.0')")
    assert Index().status().roots == expected[3][0] and len(hits(Index())[0]) == 7
    with no_decoding():
        Index().check(repair=True)
    assert answers() == expected


def test_a_page_of_the_wrong_kind_is_noticed_though_it_is_empty(index):
    sound, empty_index_leaf = CATALOG.read_bytes(), b"\x0a\0\0\0\0"
    pages = [at for at in range(0, len(sound), PAGE) if sound.startswith(empty_index_leaf, at)]
    assert pages
    for at in pages:
        CATALOG.write_bytes(sound[:at] + b"\2" + sound[at + 1 :])
        assert not index.check().ok


@pytest.mark.parametrize(
    "harm",
    [
        os.remove,
        lambda path: os.truncate(path, path.stat().st_size // 2),
        lambda path: path.write_bytes(path.read_bytes()[:99] + bytes(9) + path.read_bytes()[108:]),
    ],
)
def test_a_damaged_ledger_is_reported_and_made_again(index, harm):
    all_rows = rows()
    harm(LEDGER)
    [fault] = index.check().faults
    assert LEDGER.name in fault and index.check(repair=True) == ([], [fault], [])
    CATALOG.unlink()
    index.check(repair=True)
    assert rows() == all_rows


def test_a_writer_makes_a_missing_ledger_but_not_from_a_damaged_catalog(large, index):
    LEDGER.unlink()
    index.update()
    assert_sound(index)
    LEDGER.unlink()
    alter("UPDATE files SET size = 1")
    with pytest.raises(DamagedIndexError):
        index.update()
    assert not LEDGER.exists()


def test_paths_are_saved_from_a_damaged_catalog_that_has_no_ledger(index):
    expected = answers()
    LEDGER.unlink()
    alter("DELETE FROM records WHERE layout = 'whole'")
    with no_decoding():
        assert index.check(repair=True).lost == []
    assert answers()[1:] == expected[1:]


def test_a_change_to_a_damaged_row_of_a_large_catalog_does_not_hide_the_damage(large, index):
    expected = answers()
    alter("UPDATE records SET width = 7 WHERE layout = 'whole'")
    index.remove("p/a b/1.png"), index.add("p/a b/1.png")
    assert not index.check().ok
    with no_decoding():
        index.check(repair=True)
    assert answers()[1:] == expected[1:]


@pytest.mark.parametrize(
    "statement",
    ["DELETE FROM records WHERE live", "UPDATE records SET layout = 'w' WHERE layout = 'whole'"],
)
def test_a_large_catalog_is_compared_with_a_segment_before_that_goes(
    large, index, statement, monkeypatch
):
    monkeypatch.setattr(rewriting, "_MERGED_AT_ONCE", 2)
    segments = {it for it in data_files() if it.startswith("segment")}
    alter(statement)
    with pytest.raises(DamagedIndexError):
        index.add(fill("new", [9]))
    assert data_files() >= segments


@pytest.mark.parametrize("has_ledger", [True, False])
def test_an_older_catalog_put_back_costs_no_newer_record(index, has_ledger):
    backup = CATALOG.read_bytes()
    index.add(fill("new", [9])), index.compact()
    expected, files = names(index), data_files()
    CATALOG.write_bytes(backup)
    if not has_ledger:
        LEDGER.unlink()
    assert not index.check().ok
    with suppress(DamagedIndexError):
        index.update()
    assert data_files() >= files
    with no_decoding():
        assert index.check(repair=True).lost == []
        assert counts(index.add("new")) == {"unchanged" if has_ledger else "added": 1}
    assert names(index) == expected


@pytest.mark.parametrize("lose", [os.unlink, partial(os.truncate, length=0)])
def test_without_a_ledger_a_writer_keeps_the_segments_that_an_older_catalog_lacks(
    lose, monkeypatch
):
    monkeypatch.setattr(fitting, "_STALE_SHARE", 1)  # so that the older catalog has all its files
    index, backup = indexed(fill("p", [0])), CATALOG.read_bytes()
    index.add(fill("new", [1]))
    CATALOG.write_bytes(backup), lose(LEDGER)
    index.update()
    assert not index.check().ok
    with no_decoding():
        index.check(repair=True)
        assert index.add("new").added == 1


def test_a_catalog_that_is_one_commit_old_is_not_taken_for_a_crash(index):
    backup = CATALOG.read_bytes()
    index.remove("p/copy.png")
    CATALOG.write_bytes(backup)
    assert "older" in index.check().faults[0]
    index.check(repair=True)
    assert "p/copy.png" not in names(index)


def test_a_backup_put_back_with_its_data_is_kept(index):
    expected = answers()
    shutil.copytree(".idx", "backup")
    index.remove("p"), index.compact()
    shutil.rmtree(".idx/data"), shutil.copytree("backup/data", ".idx/data")
    shutil.copy("backup/catalog.sqlite", CATALOG)
    index.check(repair=True)
    assert answers() == expected
    assert_sound(index)


def test_the_ledger_grows_by_what_changes_and_stays_bounded(monkeypatch):
    [first] = fill("p", [0])
    for number in range(300):
        shutil.copy(first, f"p/copy{number}.png")
    settle()
    index = indexed("p")
    size = LEDGER.stat().st_size
    index.update()
    assert LEDGER.stat().st_size == size
    index.remove(first)
    assert 0 < LEDGER.stat().st_size - size < 1500
    monkeypatch.setattr(writer, "_LONGEST_LEDGER", 0.2)
    for _ in range(6):
        index.remove("p"), index.add("p")
        assert LEDGER.stat().st_size < 0.2 * CATALOG.stat().st_size
    all_rows = rows()
    CATALOG.unlink()
    index.check(repair=True)
    assert rows() == all_rows


@pytest.mark.parametrize("largest_hashed", [0, 1 << 30])
def test_a_writer_notices_that_something_else_changed_the_catalog(largest_hashed, monkeypatch):
    monkeypatch.setattr("steerdex.store.tables._LARGEST_HASHED", largest_hashed)
    index = indexed(fill("p", range(2)))
    alter("UPDATE files SET size = 1")
    os.utime(CATALOG, (0, 0))
    with pytest.raises(DamagedIndexError, match="files"):
        index.remove("p")
