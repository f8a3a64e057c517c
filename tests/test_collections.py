"""The ranking holds for collections of any size, make-up and history."""

import numpy as np
import pytest
from pictures import collection, save, texture

from steerdex import Index
from steerdex.collection import fitting
from steerdex.indexer.fit import starting_fit
from steerdex.query.options import METHODS


def indexed(*folders, at=".idx"):
    index = Index(at)
    index.add(*folders)
    return index


def names(hits):
    return [hit.path.parent.name for hit in hits]


@pytest.mark.parametrize("method", METHODS)
def test_one_picture_is_found(method):
    index = indexed(path := save("one/only.png", texture(0)))
    [like], [unlike] = (index.search(texture(it, 1), method=method) for it in (0, 1))
    assert (like.match, unlike.match) == ("close", "loose")
    assert like.distance < unlike.distance < np.inf
    assert index.search(path, method=method) == []


def test_an_empty_index_answers_with_nothing():
    index = Index.init(".idx")
    assert index.search(texture(0)) == index.duplicates() == index.vectors().paths == []
    assert index.neighbors().indices.shape == (0, 0)


@pytest.mark.parametrize("method", METHODS)
def test_identical_and_blank_pictures_match_their_like_and_crowd_nothing(method):
    for number in range(110):
        save(f"all/blank/{number}.png", np.full((20 + number, 20), 2 * number, np.uint8))
    for number in range(5):
        save(f"all/same/{number}.png", texture(0), compress_level=number)
        save(f"all/other/{number}.png", texture(1, number))
    index = indexed("all")
    assert names(index.search(texture(0), 5, method=method)) == ["same"] * 5
    assert names(index.search(texture(1, 9), 5, method=method)) == ["other"] * 5
    hits = index.search(np.full((64, 64), 101, np.uint8), 120, method=method)
    assert names(hits[:110]) == ["blank"] * 110
    assert np.isfinite([hit.distance for hit in hits]).all()


def test_a_few_of_one_kind_stay_apart_from_many_of_another():
    for kind, count in ((0, 80), (1, 5)):
        for sample in range(count):
            save(f"all/{kind}/{sample}.png", texture(kind, sample))
    index = indexed("all")
    for sample in (0, 1, 200):
        assert set(names(index.search(texture(0, sample), 80))) == {"0"}
        assert set(names(index.search(texture(1, sample), 5))) == {"1"}


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """More pictures than are refined, with each surface lying every way."""
    folder = tmp_path_factory.mktemp("large")
    paths = [
        save(
            folder / f"all/{kind}/{sample}.png",
            np.rot90(texture(kind, sample), sample),
            compress_level=1,
        )
        for kind in range(40)
        for sample in range(8)
    ]
    return indexed(folder / "all", at=folder / ".idx"), paths


@pytest.mark.parametrize("method", METHODS)
def test_a_short_list_is_the_start_of_a_long_one(large, method):
    index, paths = large
    for wishes in ({}, {"like": paths[9], "unlike": paths[20]}):
        hits = index.search(paths[8], 500, method=method, **wishes)
        distances = [hit.distance for hit in hits]
        assert distances == sorted(distances)
        assert distances[0] >= 0
        for top in (1, 10, 250):
            assert index.search(paths[8], top, method=method, **wishes) == hits[:top]


def test_direction_is_ignored_where_the_collection_varies_it(large):
    index, paths = large
    right = [name == it.parent.name for it in paths[::3] for name in names(index.search(it, 7))]
    assert np.mean(right) > 0.97


def test_after_a_refit_the_order_of_adding_leaves_no_trace(large):
    at_once, paths = large
    in_parts = Index("parts.idx")
    for part in np.array_split(np.random.default_rng(0).permutation(paths), 4):
        in_parts.add(part.tolist())
        assert in_parts.search(part[0].read_bytes())[0].path == part[0]
    in_parts.compact()
    assert all(in_parts.search(it, 30) == at_once.search(it, 30) for it in paths[::40])


def test_a_picture_takes_under_32_kib_even_if_it_is_noise():
    random = np.random.default_rng(0)
    for number in range(300):
        save(f"all/{number}.bmp", 255 * random.integers(0, 2, (128, 128, 3), np.uint8))
    assert indexed("all").status().size < 300 * 32 * 1024


def test_other_settings_are_remembered_and_used():
    collection("all", kinds=3, samples=3)
    Index.init(".idx", size=64, levels=3, orientations=6, fraction=0.05).add("all")
    index = Index(".idx")
    hits = index.search(texture(1, 9), 3, method="kl")
    assert names(hits) == ["kind1"] * 3
    assert index.explain(texture(1, 9), hits[0]).bands.shape == (3, 3, 6)


def test_every_one_of_very_many_copies_is_called_a_copy(monkeypatch):
    monkeypatch.setattr("steerdex.query.copies._SUSPECTS_AT_FIRST", 4)
    for number in range(30):
        pixels = texture(0)
        pixels[number, 0] ^= 1
        save(f"all/{number}.bmp", pixels)
    assert len(indexed("all").search(texture(0), 100, only="copy")) == 30


@pytest.mark.parametrize("count", [3, 10, 40])
def test_where_each_surface_is_there_once_the_nearest_stays_first(count):
    for kind in range(count):
        save(f"all/{kind}/only.png", texture(kind))
    index = indexed("all")
    assert [names(index.search(texture(it, 1), 1)) for it in range(count)] == [
        [str(it)] for it in range(count)
    ]


def test_a_blank_query_is_matched_by_its_colour():
    for name, colour in {"black": (0, 0, 0), "blue": (0, 0, 90), "charcoal": (12, 12, 12)}.items():
        save(f"all/{name}/0.png", np.full((40, 40, 3), colour, np.uint8))
    assert names(indexed("all").search(np.full((40, 40), 10, np.uint8))) == [
        "charcoal",
        "black",
        "blue",
    ]


def test_pictures_added_one_at_a_time_are_fitted_only_as_they_double(monkeypatch):
    sizes = []
    monkeypatch.setattr(fitting, "fit", lambda rows, _: sizes.append(len(rows)) or starting_fit())
    index = Index(".idx")
    for kind in range(20):
        index.add(save(f"p/{kind}.png", texture(kind, size=(32, 32))))
    assert sizes == [8, 16]
    index.add(save("q/0.png", texture(20)), tile=32)
    assert len(sizes) == 3, "tiles count as pictures do"


def test_a_blank_picture_is_close_only_to_those_of_about_its_tone():
    for tone in (10, 128, 255):
        save(f"p/{tone}.png", np.full((64, 64, 3), tone, np.uint8))
    hits = indexed("p").search(np.zeros((80, 80, 3), np.uint8), only="close")
    assert [it.path.stem for it in hits] == ["10"]
