"""Roots within roots, single files as roots, and `remove`."""

import os
import shutil
import sqlite3
from pathlib import Path

import pytest
from writing_support import (
    assert_sound,
    cheap_fit,  # noqa: F401
    counts,
    fill,
    indexed,
    names,
    no_decoding,
    paint,
    roots,
    settle,
)

from steerdex import Index
from steerdex.store.errors import SteerdexError

ALL = ["p/0.png", "p/sub/1.png", "p/sub/deep/2.png", "p/sub2/3.png"]


@pytest.fixture
def index():
    for kind, name in enumerate(ALL):
        paint(name, kind)
    settle()
    return indexed("p")


def test_other_rules_for_a_part_make_a_nested_root(index):
    assert counts(index.add("p/sub", crops=True)) == {"updated": 2}
    found = {path: (it.pictures, it.crops) for path, it in roots(index).items()}
    assert found == {"p": (2, False), "p/sub": (2, True)}
    assert counts(index.update()) == counts(index.add("p")) == {"unchanged": 4}
    assert names(index) == ALL


def test_a_nested_root_joins_the_outer_one_when_their_rules_agree(index):
    index.add("p/sub", "p/0.png", crops=True)
    assert counts(index.add("p/sub", "p/0.png", crops=False)) == {"unchanged": 3}
    assert (list(roots(index)), names(index)) == (["p"], ALL)
    assert_sound(index)


def test_adding_a_parent_takes_in_the_roots_below(index):
    paint("top.png", 9)
    assert counts(index.add(".")) == {"added": 1, "unchanged": 4}
    os.rename("p", "q")
    assert counts(index.update()) == {"moved": 4, "unchanged": 1}


def test_a_hidden_or_excluded_folder_that_is_named_stays_indexed():
    fill("p", [0]), fill("p/.hidden", [1]), fill("p/old", [2])
    index = indexed("p", exclude="old")
    index.add("p/.hidden", "p/old"), index.add("p")
    assert counts(index.update()) == {"unchanged": 3}


def test_a_single_file_is_a_root_until_it_is_deleted():
    files = fill("p", range(3))
    index = indexed(files[:2])
    paint(files[0], 5)
    os.remove(files[1])
    assert counts(index.update()) == {"updated": 1, "missing": 1}
    assert list(roots(index)) == ["p/0.png"]
    assert counts(index.add("p")) == {"added": 1, "unchanged": 1}
    assert list(roots(index)) == ["p"]


@pytest.mark.parametrize("part", ["p/sub", "p/sub/1.png"])
@pytest.mark.parametrize("is_root", [False, True])
@pytest.mark.parametrize("again", ["itself", "above"])
def test_a_removed_part_stays_out_until_it_is_added_again(index, part, is_root, again):
    rest = [name for name in ALL if not Path(name).is_relative_to(part)]
    if is_root:
        index.add(part, exclude="*.tmp")
    assert index.remove(part) == len(ALL) - len(rest)
    index.update(), index.add("p/sub2")
    assert names(index) == rest
    with no_decoding():
        index.add(part if again == "itself" else "p")
    index.update()
    assert (names(index), list(roots(index))) == (ALL, ["p"])


def test_a_part_of_a_removed_folder_can_come_back_alone(index):
    index.remove("p/sub")
    index.add("p/sub/deep")
    index.update()
    assert names(index) == [ALL[0], *ALL[2:]]


def test_removing_a_folder_forgets_the_roots_in_it_and_no_file(index):
    index.add("p/sub", crops=True)
    assert index.remove(".", "p/sub/deep") == 4
    assert (index.status().roots, counts(index.update())) == ([], {})
    assert all(map(os.path.exists, ALL))


@pytest.mark.parametrize("path", ["elsewhere", "p/su", "p/SUB/9.png", ""])
def test_removing_what_is_not_indexed_removes_nothing(index, path):
    with pytest.raises(SteerdexError):
        index.remove("p/sub", path)
    assert names(index) == ALL


class _Work:
    """Counts SQLite's steps, which unlike seconds do not depend on the machine."""

    def __init__(self, monkeypatch):
        self.steps, connect = 0, sqlite3.connect

        def counting(*arguments, **options):
            connection = connect(*arguments, **options)
            connection.set_progress_handler(self._step, 10)
            return connection

        monkeypatch.setattr(sqlite3, "connect", counting)
        monkeypatch.setattr(sqlite3.dbapi2, "connect", counting)

    def _step(self):
        self.steps += 10

    def of(self, action, *arguments, **options):
        before = self.steps
        action(*arguments, **options)
        return self.steps - before


def _many(folder, count):
    """One picture under many names, and as many other files."""
    first = paint(f"{folder}/first.png", 0)
    files = [shutil.copy(first, f"{folder}/{number}.png") for number in range(count)]
    for number in range(count):
        files.append(Path(f"{folder}/{number}.txt"))
        files[-1].touch()
    settle()
    return files


def test_many_single_files_cost_no_more_each_than_few(monkeypatch):
    work, costs = _Work(monkeypatch), []
    for count in (30, 120):
        files, index = _many(f"p{count}", count), Index(f"index{count}")
        costs.append(
            [
                work.of(index.add, files),
                work.of(index.update),
                work.of(index.add, f"p{count}"),
                work.of(index.add, files),
                work.of(index.add, files, exclude="*.tmp"),
                work.of(index.remove, files),
            ]
        )
    assert all(many < 5 * few for few, many in zip(*costs, strict=True)), costs


def test_adding_one_picture_costs_the_same_in_a_larger_index(monkeypatch):
    work, costs = _Work(monkeypatch), []
    for count in (10, 400):
        _many(f"p{count}", count)
        index = indexed(f"p{count}", at=f"index{count}")
        costs.append(work.of(index.add, paint(f"p{count}/new.png", 1)))
    assert costs[1] < 1.2 * costs[0], costs
