"""Duplicates as files: where they are now, which folders count, moving them, and the cache."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from pictures import form, resaved, save, scene, texture
from PIL import Image, ImageOps
from systems import needs_links

from steerdex import Index, UsageError
from steerdex.analysis.duplicates import copies, moving, suspects
from steerdex.collection.search import proofs
from steerdex.indexer.decoding import picture


def indexed(*folders):
    index = Index(".idx")
    index.add(*folders)
    return index


def listed(groups):
    here = Path.cwd()
    return [[(it.kind, it.path.relative_to(here).as_posix()) for it in g.files] for g in groups]


def with_small_copy(source, copy, kind=0):
    save(source, texture(kind))
    Path(copy).parent.mkdir(parents=True, exist_ok=True)
    Path(copy).write_bytes(resaved(texture(kind)))


@pytest.fixture
def decoded(monkeypatch):
    """Grows with each picture that is decoded."""
    calls, load = [], picture._load
    monkeypatch.setattr(picture, "_load", lambda header: calls.append(1) or load(header))
    return calls


def test_a_path_that_is_gone_is_marked_and_never_the_best(idx):
    save("in/a.png", texture(0)), save("library/b.png", texture(1))
    index = indexed("in", "library")
    shutil.copy("in/a.png", "library/a.png")
    index.update()
    os.remove("in/a.png")
    index.update()
    [group] = idx("duplicates", "--json").json
    assert [(Path(it["path"]).parent.name, it["offline"]) for it in group["files"]] == [
        ("library", False),
        ("in", True),
    ]
    shown = idx("duplicates")
    assert shown.out.splitlines()[1].endswith("\toffline") and "take 0 B" in shown.err
    assert idx("duplicates", "--move-to", "aside").err.count("stayed: it is offline") == 1
    assert Path("library/a.png").exists()


def test_an_offline_file_is_at_most_the_same_though_it_was_proven_before():
    save("drive/a.png", scene(0)), save("home/b.png", scene(1))
    Path("home/small.jpg").write_bytes(resaved(scene(0)))
    index = indexed("drive", "home")
    assert len(index.duplicates()) == 1
    os.rename("drive", "unplugged")
    assert index.duplicates() == []
    assert listed(index.duplicates(edited=True)) == [
        [("best", "home/small.jpg"), ("same", "drive/a.png")]
    ]
    assert index.search("home/small.jpg")[0].match == "same"


def test_a_cloud_placeholder_is_not_fetched(monkeypatch, decoded):
    with_small_copy("all/a.png", "all/small.jpg")
    index, size = indexed("all"), os.path.getsize("all/a.png")
    monkeypatch.setattr(
        "steerdex.collection.roots.walk.is_placeholder", lambda it: it.st_size == size
    )
    decoded.clear()
    assert index.duplicates() == decoded == []


@pytest.mark.parametrize("link", [pytest.param(os.symlink, marks=needs_links), os.link])
def test_two_paths_to_one_file_are_no_duplicates(link):
    link(save("all/the target.png", texture(0)).absolute(), "all/a.png")
    assert indexed("all").duplicates() == []


@needs_links
def test_a_link_is_never_the_best_and_keeps_its_target():
    with_small_copy("outside/a.png", "all/small.jpg")
    os.symlink(Path("outside/a.png").absolute(), "all/link.png")
    with_small_copy("all/b.png", "all/b.jpg", kind=1)
    os.symlink("b.jpg", "all/c.jpg")
    report = indexed("all").move_duplicates("aside")
    assert listed(report.groups) == [[("best", "all/b.png"), ("near", "all/b.jpg")]]
    assert not report.moved and Path("all/c.jpg").exists()


@pytest.mark.parametrize("changed", ["a.bmp", "longer.bmp"])
def test_a_file_that_was_overwritten_is_no_copy_and_one_that_was_touched_is(changed):
    save("all/a.bmp", texture(0)), save("all/longer.bmp", texture(0))
    index = indexed("all")
    os.utime(f"all/{changed}", (1, 1))
    assert len(index.duplicates()) == 1
    save(f"all/{changed}", texture(1))
    assert index.duplicates() == []


def test_under_limits_the_search_and_against_needs_both_folders(idx):
    with_small_copy("data/train/0.png", "data/test/0.jpg", 0)
    with_small_copy("data/train/1.png", "data/train/1.jpg", 1)
    with_small_copy("data/test/2.png", "data/test/2.jpg", 2)
    with_small_copy("data/other/3.png", "data/test/3.jpg", 3)
    index = indexed("data")

    def stems(**folders):
        return sorted(group.paths[0].stem for group in index.duplicates(**folders))

    assert stems(under="data/test") == ["2"]
    assert stems(under="data/test", against="data/train") == stems(against="data/train") == ["0"]
    assert stems(under="data/test", against="data") == stems(against="data/test") == ["0", "3"]
    for wrong in (["--under=data", "--against=data"], ["--against=nowhere"]):
        idx("duplicates", *wrong, status=2)


def test_against_works_where_each_folder_is_a_root():
    with_small_copy("train/0.png", "test/0.jpg")
    index = indexed("train", "test")
    for folders in ({"under": "test", "against": "train"}, {"against": "train"}):
        [group] = index.duplicates(**folders)
        assert [it.against for it in group.files] == [True, False]
    [group] = index.duplicates(under="test", against=".")
    assert [it.against for it in group.files] == [True, False]


def test_only_lesser_files_under_the_folder_move(idx):
    with_small_copy("data/train/0.png", "data/test/deep/0.jpg", 0)
    with_small_copy("data/test/1.png", "data/train/1.jpg", 1)
    save("data/test/2.png", texture(2)), save("data/train/2.png", texture(2))
    indexed("data")
    done = idx("duplicates", "--under=data/test", "--against=data/train", "--move-to=aside")
    moved = sorted(it.relative_to("aside").as_posix() for it in Path("aside").rglob("*.*g"))
    assert moved == ["data/test/2.png", "data/test/deep/0.jpg"]
    assert len(list(Path("data").rglob("*.*"))) == 4
    assert "1.jpg stayed" in done.err and "1.png stayed: it is the best" in done.err
    record = map(json.loads, Path("aside/steerdex-moves.jsonl").read_text().splitlines())
    assert sorted(Path(it["target"]) for it in record) == [
        Path("aside", it).absolute() for it in moved
    ]


def test_moving_overwrites_nothing(idx):
    with_small_copy("all/a.png", "all/a.jpg")
    indexed("all")
    taken = save("aside/all/a.jpg", texture(5)).read_bytes()
    [group] = idx("duplicates", "--move-to=aside", "--json").json
    assert "exists" in group["files"][1]["stayed"] and not group["files"][1]["moved_to"]
    assert Path("aside/all/a.jpg").read_bytes() == taken and Path("all/a.jpg").exists()


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
@pytest.mark.parametrize("change", [os.remove, lambda path: save(path, texture(4))])
def test_each_pair_is_checked_again_just_before_it_moves(monkeypatch, change, name):
    with_small_copy("all/a.png", "all/a.jpg")
    index = indexed("all")
    groups = index.duplicates()
    change(f"all/{name}")
    monkeypatch.setattr(index, "duplicates", lambda **_: groups)
    report = index.move_duplicates("aside")
    assert (report.moved, len(report.stayed), Path("aside").exists()) == ([], 1, False)


def test_a_move_to_another_drive_that_fails_leaves_the_file_and_no_stub(monkeypatch):
    with_small_copy("all/a.png", "all/a.jpg")
    index, data = indexed("all"), Path("all/a.jpg").read_bytes()

    def refuse(*_):
        raise OSError(28, "No space left")

    monkeypatch.setattr(os, "rename", refuse)
    with monkeypatch.context() as full:
        full.setattr(moving.shutil, "copystat", refuse)
        assert index.move_duplicates("aside").stayed[0].reason == "no space left"
    assert not Path("aside/all/a.jpg").exists()
    assert index.move_duplicates("aside").moved[0].target.read_bytes() == data


def test_moving_is_refused_for_edits_and_into_the_collection(idx):
    with_small_copy("all/a.png", "all/a.jpg")
    index = indexed("all")
    idx("duplicates", "--edited", "--move-to=aside", status=2)
    for folder in ("all/aside", "all", "all/a.png", ""):
        with pytest.raises(UsageError):
            index.move_duplicates(folder)
    assert Path("all/a.jpg").exists()


def screenshot(image):
    page = Image.fromarray(form(["Some words around it"] * 20, (640, 520)))
    page.paste(image, (200, 120))
    return page


EDITS = [
    lambda it: it.crop((60, 40, 330, 240)),
    lambda it: ImageOps.expand(it, 40, "black"),
    lambda it: Image.fromarray(np.minimum(it, form(["A CAPTION"], it.size, 36))),
    screenshot,
    ImageOps.mirror,
    lambda it: it.point(lambda level: 255 * (level / 255) ** 0.6),
]


@pytest.mark.parametrize("folders", [("test", "train"), ("train", "test")])
def test_edits_are_found_across_folders_and_a_shared_edit_is_not_enough(folders):
    for number, edit in enumerate(EDITS):
        save(f"train/{number}.png", scene(number))
        save(f"train/other {number}.jpg", np.asarray(edit(Image.fromarray(scene(20 + number)))))
        save(f"test/{number}.jpg", np.asarray(edit(Image.fromarray(scene(number)))))
    index, (under, against) = indexed("train", "test"), folders
    assert index.duplicates() == []
    groups = index.duplicates(edited=True, under=under, against=against)
    assert [[(it.kind, it.path.stem) for it in group.files] for group in groups] == [
        [("best", str(it)), ("same", str(it))] for it in range(len(EDITS))
    ]
    assert sum(it.spare_bytes for it in groups) == 0


@pytest.mark.parametrize("edited", [False, True])
def test_a_second_run_decodes_nothing_and_writes_nothing_to_the_index(decoded, edited):
    with_small_copy("all/a.png", "all/a.jpg")
    save("all/b.png", scene(0)), save("all/c.png", scene(0)[20:, 30:])
    indexed("all")
    before, steps = {it: it.stat().st_mtime_ns for it in Path(".idx").rglob("*")}, []
    first = Index(".idx").duplicates(edited=edited, progress=lambda *it: steps.append(it))
    assert len(first) == 1 + edited and steps[-1][0] == steps[-1][1]
    decoded.clear()
    assert (Index(".idx").duplicates(edited=edited), decoded) == (first, [])
    assert {it: it.stat().st_mtime_ns for it in Path(".idx").rglob("*")} == before


def test_a_damaged_or_unwritable_cache_only_costs_time(proof_cache, decoded):
    with_small_copy("all/a.png", "all/a.jpg")
    index = indexed("all")
    expected = index.duplicates()
    [file] = proof_cache.rglob("*.sqlite")
    for data in (
        file.read_bytes().replace(b"[true, ", b"[false,").replace(b"[false, ", b"[true,  "),
        b"x" * 999,
    ):
        file.write_bytes(data)
        assert index.duplicates() == expected
    decoded.clear()
    assert (index.duplicates(), decoded) == (expected, [])
    shutil.rmtree(file.parent)
    file.parent.touch()
    assert index.duplicates() == expected


def test_a_busy_index_answers():
    with_small_copy("all/a.png", "all/a.jpg")
    index = indexed("all")
    with index._access.writing():
        assert len(Index(".idx", wait=0).duplicates()) == 1


def fixed_camera(count):
    random = np.random.default_rng(0)
    for number in range(count):
        frame = scene(0, (128, 96)) + random.integers(0, 12, (96, 128, 1), np.uint8)
        save(f"all/{number}.bmp", frame)


def test_a_fixed_camera_costs_a_few_proofs_a_frame(monkeypatch):
    monkeypatch.setattr(suspects, "_LEAF", 32)
    proven, compare = [], copies.compare
    monkeypatch.setattr(copies, "compare", lambda *it: proven.append(1) or compare(*it))
    fixed_camera(150)
    Image.open("all/7.bmp").save("all/7.png")
    assert listed(indexed("all").duplicates()) == [[("best", "all/7.bmp"), ("near", "all/7.png")]]
    assert len(proven) <= 3 * 150


def test_a_search_proves_no_more_than_it_can_return_or_afford(decoded, monkeypatch):
    fixed_camera(30)
    index = indexed("all")
    decoded.clear()
    assert {it.match for it in index.search("all/0.bmp", 3)} == {"same"}
    assert len(decoded) <= 2 + 4  # the query twice
    monkeypatch.setattr(proofs, "MOST_PIXELS", 128 * 96)
    decoded.clear()
    index.search("all/0.bmp", 20)
    assert len(decoded) == 2 + 1


def test_the_sheet_has_every_group_on_pages_of_a_readable_shape(idx):
    for number in range(45):
        for folder in ("a", "b"):
            save(f"all/{folder}/{number}.png", texture(number, size=(32, 32)))
    indexed("all")
    idx("duplicates", "--sheet=s.png")
    first, second = (Image.open(it) for it in ("s.png", "s-2.png"))
    assert 0.5 < first.width / first.height < 2 and second.height < first.height / 4
    save("s-2.png", texture(0))
    assert "not an earlier sheet" in idx("duplicates", "--sheet=s.png", status=2).err
