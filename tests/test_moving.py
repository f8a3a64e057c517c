"""Roots and indexes that change places."""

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
)

from steerdex import Index


def pictures_by_root(index):
    return {path: it.pictures for path, it in roots(index).items()}


def test_a_moved_root_keeps_its_rules_and_may_move_back():
    fill("old", range(5))
    index = indexed("old", exclude="3*", tile=32)
    index.remove("old/4.png")
    os.rename("old", "new")
    with no_decoding():
        assert counts(index.add("new")) == {"moved": 3}
        assert pictures_by_root(index) == {"new": 3, "old": 0}
        assert (roots(index)["new"].exclude, roots(index)["new"].tile) == (("3*",), 32)
        os.rename("new", "old")
        assert counts(index.update()) == {"moved": 3}
    assert names(index) == ["old/0.png", "old/1.png", "old/2.png"]
    assert_sound(index)


def test_the_roots_in_a_moved_folder_all_follow():
    fill("old/a", [0]), fill("old/a/b/c/d", [1])
    index = indexed("old/a", fill("old/singles", [2, 3]))
    index.add("old/a/b/c/d", crops=True)
    os.rename("old", "new")
    with no_decoding():
        assert counts(index.add("new")) == {"moved": 4}
    assert pictures_by_root(index) == {"new": 3, "new/a/b/c/d": 1, "old/a": 0, "old/a/b/c/d": 0}


def test_a_root_that_moved_into_another_is_followed_when_it_is_added():
    fill("p", [0]), fill("card", [1, 2])
    index = indexed("p", "card")
    os.rename("card", "p/holiday")
    assert counts(index.add("p/holiday")) == {"moved": 2}
    assert pictures_by_root(index) == {"card": 0, "p": 3}


def test_what_the_new_place_lacks_stays_with_the_old_root():
    fill("old", range(4))
    index = indexed("old")
    os.rename("old", "new")
    os.remove("new/3.png")
    index.add("new"), index.update()
    assert names(index) == ["new/0.png", "new/1.png", "new/2.png", "old/3.png"]


def test_other_pictures_under_the_same_names_and_sizes_are_no_move():
    for folder, first in (("old", 0), ("new", 5)):
        for number in range(3):
            path = paint(f"{folder}/{number}.png", first + number)
            path.write_bytes(path.read_bytes().ljust(9000, b"\0"))
    index = indexed("old")
    shutil.rmtree("old")
    assert counts(index.add("new")) == {"added": 3}
    assert pictures_by_root(index) == {"new": 3, "old": 3}


@pytest.mark.parametrize("added", ["home/photos", "home", "third"])
def test_an_unplugged_mirror_never_loses_rows(added):
    for folder in ("home/photos", "backup/photos", "third"):
        fill(folder, range(3))
    index = indexed("home/photos", "backup/photos", exclude="*.tmp")
    shutil.rmtree("backup")
    index.add(added), index.update()
    found = pictures_by_root(index)
    assert found["backup/photos"] == found["home/photos"] == 3


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
@pytest.mark.parametrize("root", ["a", "a/p"])
def test_a_folder_carried_with_its_index_works_with_no_step(carry, root):
    fill("a/p", range(2)), fill("outside", [2])
    indexed(root, "outside", at="a/.idx")
    os.mkdir("deeper")
    carry("a", "deeper/b")
    index = Index("deeper/b")
    expected = ["deeper/b/p/0.png", "deeper/b/p/1.png", "outside/2.png"]
    assert names(index) == expected
    assert not any(hit.offline for hit in hits(index)[0])
    with no_decoding():
        assert counts(index.update()) == {"unchanged": 3}
    assert names(index) == expected


def test_an_index_beside_its_root_moves_with_their_parent():
    fill("a/p", range(2))
    indexed("a/p", at="a/indexes/one")
    os.rename("a", "b")
    assert names(Index("b/indexes/one")) == ["b/p/0.png", "b/p/1.png"]


@pytest.mark.parametrize("situation", ["plain", "namesakes there", "unplugged"])
def test_an_index_moved_alone_still_points_at_its_pictures(situation):
    fill("a/p", range(2))
    indexed("a/p", at="a/.idx")
    os.mkdir("b")
    os.rename("a/.idx", "b/.idx")
    if situation == "namesakes there":
        paint("b/p/0.png", 7), paint("b/p/1.png", 8)
    if situation == "unplugged":
        os.rename("a/p", "away")
    assert Index("b").update().missing == 0
    assert names(Index("b")) == ["a/p/0.png", "a/p/1.png"]


def test_an_index_moved_into_a_mirror_keeps_both_roots():
    fill("a", range(2)), fill("b", range(2))
    indexed("a", "b", at="a/.idx")
    Path("a/.idx").rename("b/.idx")
    assert counts(Index("b").update()) == {"unchanged": 4}
    assert pictures_by_root(Index("b")) == {"a": 2, "b": 2}
