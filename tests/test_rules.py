"""--include, --exclude, --crops and --tile are remembered for each root."""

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
    names,
    no_decoding,
    paint,
    roots,
    settle,
    watching_reads,
)

from steerdex.indexer import planning

FILES = ["Oak_COLOR.png", "oak_normal.png", "old/a_color.png", "watercolor/old/b.png"]


@pytest.mark.parametrize(
    ("rules", "kept"),
    [
        ({"include": "*color*"}, [0, 2]),
        ({"include": ["oak_c*", "B.PNG"]}, [0, 3]),
        ({"exclude": "OLD"}, [0, 1]),
        ({"exclude": ["watercolor/old/", "*normal*"]}, [0, 2]),
        ({"include": "**/old/*.png"}, [2, 3]),
        ({"include": "*color*", "exclude": "old"}, [0]),
    ],
)
def test_patterns_ignore_case_and_apply_before_a_file_is_opened(rules, kept):
    for kind, name in enumerate(FILES):
        paint(f"p/{name}", kind)
    with watching_reads() as opened:
        index = indexed("p", **rules)
    assert names(index) == [f"p/{FILES[at]}" for at in kept]
    assert sorted(opened) == sorted(os.path.basename(FILES[at]) for at in kept)
    assert index.update().filtered == index.status().filtered == len(FILES) - len(kept)


def filtered(index):
    return {path: root.filtered for path, root in roots(index).items()}


def test_add_update_and_status_say_how_many_pictures_the_patterns_left_out(idx):
    fill("p", range(3)), fill("q", [3])
    assert "Left out 2 pictures" in idx("add", "p", "--include", "0*").err
    assert "Left out" not in idx("add", "q").err
    assert idx("update", "--json").json[0]["filtered"] == 2
    [status], text = idx("status", "--json").json, idx("status").out
    assert (status["filtered"], [it["filtered"] for it in status["roots"]]) == (2, [2, 0])
    assert "filtered\t2 pictures" in text and "'0*' (2 left out)" in text


@needs_links
def test_only_pictures_that_the_patterns_alone_keep_out_are_counted():
    fill("p", [0]), fill("p/old/deep", [1, 2]), fill("elsewhere", [3])
    for folder in ("p/old/.hidden", "p/old/@eaDir", "p/old/own"):
        fill(folder, [4])
    for name in ("p/notes.txt", "p/old/notes.txt", "p/old/.5.png"):
        Path(name).touch()
    os.symlink(Path("elsewhere").absolute(), "p/old/link")
    index = indexed("p/old/own", tile=32)
    assert index.add("p", include="*.png", exclude="old").filtered == 2
    assert filtered(index) == {"p": 2, "p/old/own": 0}


def test_the_count_follows_scans_of_parts_and_changes_of_roots():
    for folder in ("p/a", "p/ab", "p/b", "p/c"):
        fill(folder, range(3))
    index = indexed("p", include="0*")
    paint("p/a/3.png", 3)
    assert (index.add("p/a").filtered, filtered(index)) == (3, {"p": 9})
    assert (index.add("p/a/1.png").filtered, filtered(index)) == (1, {"p": 9})
    index.add("p/a", include="[01]*")
    assert filtered(index) == {"p": 6, "p/a": 2}
    index.add("p/a", include="0*")
    assert filtered(index) == {"p": 9}
    index.remove("p/a")
    assert (filtered(index), index.update().filtered) == ({"p": 6}, 6)
    shutil.rmtree("p/b")
    assert (index.update().filtered, filtered(index)) == (4, {"p": 4})
    assert (index.add("p", include="").filtered, filtered(index)) == (0, {"p": 0})
    index.add("p", include="0*"), index.remove("p")
    assert index.status().filtered == 0
    assert_sound(index)


def test_an_offline_root_keeps_its_count_and_an_unchanged_count_writes_nothing():
    fill("p", range(3))
    settle()
    index = indexed("p", include="0*")
    before = index.status()
    index.update()
    os.rename("p", "away")
    assert index.update().filtered == 0
    assert (index.status().filtered, index.status().generation) == (2, before.generation)


def test_patterns_are_remembered_per_root_until_they_are_replaced():
    fill("p", [0, 1]), fill("q", [2, 3])
    index = indexed("p", include="0*")
    index.add("q")
    paint("p/00.png", 4), paint("p/5.png", 5)
    index.update(), index.add("p")
    assert names(index) == ["p/0.png", "p/00.png", "q/2.png", "q/3.png"]
    assert counts(index.add("p", include="1*")) == {"added": 1, "missing": 2}
    assert counts(index.add("p", include="")) == {"added": 3, "unchanged": 1}


@pytest.mark.parametrize(
    ("on", "off"), [({"crops": True}, {"crops": False}), ({"tile": 32}, {"tile": 0})]
)
def test_parts_can_be_turned_on_and_off_for_an_indexed_root(on, off):
    fill("p", range(2))
    settle()
    index = indexed("p")
    assert counts(index.add("p", **on)) == {"updated": 2}
    with_parts = index.status().records
    assert with_parts == indexed("p", at="fresh", **on).status().records > 2
    with no_decoding(), watching_reads() as opened:
        assert counts(index.add("p", **off)) == {"unchanged": 2}
        assert index.status().records == 2
        assert not any(hit.box for hit in hits(index)[0])
        index.add("p", **on)
    assert (index.status().records, opened) == (with_parts, [])
    index.add("p", **off), index.compact()
    assert counts(index.add("p", **on)) == {"updated": 2}
    assert_sound(index)


def test_parts_asked_for_while_offline_are_made_later():
    fill("p", range(2))
    settle()
    index = indexed("p")
    os.rename("p", "away")
    index.add("p", crops=True)
    os.rename("away", "p")
    assert counts(index.update()) == {"updated": 2}


def test_a_picture_within_one_tile_has_no_tiles_and_is_not_read_again():
    fill("p", range(2))
    settle()
    index = indexed("p")
    index.add("p", tile=64)
    with watching_reads() as opened:
        index.update(), index.compact()
    assert (opened, index.status().records, len(hits(index)[0])) == ([], 2, 2)
    assert_sound(index)


def test_a_picture_with_too_many_tiles_is_indexed_without_them(monkeypatch):
    monkeypatch.setattr(planning, "MOST_TILES", 2)
    fill("p", [0])
    settle()
    index = indexed("p", tile=32)
    assert (names(index), index.status().records) == (["p/0.png"], 1)
    assert counts(index.add("p", tile=0)) == {"unchanged": 1}


def test_a_copy_in_a_plain_root_shares_the_whole_picture():
    fill("p", [0]), fill("q", [0])
    index = indexed("p", crops=True)
    with no_decoding():
        index.add("q")
    index.remove("p")
    assert (index.status().records, list(roots(index))) == (1, ["q"])


@pytest.mark.parametrize(
    "pattern", ["Photos/old", "{here}/photos/old/", "{{old,older}}", "old/{{1,2}}.png"]
)
def test_patterns_work_as_a_shell_would_complete_them(pattern):
    kept, _ = fill("photos", [0]), fill("photos/old", [1, 2])
    index = indexed("photos", exclude=pattern.format(here=Path.cwd()))
    assert [entry.path for entry in index.list()] == kept
