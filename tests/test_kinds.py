"""`clusters`, `outliers`, and the neighbours that they rest on."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from pictures import collection, save, texture
from PIL import Image
from scipy.spatial import cKDTree

from steerdex import Index, UsageError
from steerdex.analysis.nearest import MOST_EXACT, nearest
from steerdex.indexer.signature import unit_vectors


@pytest.fixture
def index(library):
    return Index(library / ".idx")


def folders_of(clusters):
    return sorted(sorted({it.parent.name for it in each.paths}) for each in clusters)


@pytest.mark.parametrize("shape", ["clumps", "even", "a lump of equals"])
def test_the_approximate_neighbours_are_nearly_all_the_true_ones(shape):
    random, count = np.random.default_rng(0), MOST_EXACT + 1000
    vectors = random.normal(size=(count, 12))
    if shape == "clumps":
        vectors += 3 * random.normal(size=(300, 12))[random.zipf(1.3, count) % 300]
    elif shape == "a lump of equals":
        vectors[::3] = vectors[0]
    vectors, steps = unit_vectors(vectors), []
    positions, distances = nearest(vectors, 10, lambda *it: steps.append(it))
    some = np.arange(0, count, 17)
    true = cKDTree(vectors).query(vectors[some], 11)[0][:, 1:]
    assert (distances[some] <= true[:, -1:] + 1e-3).mean() >= 0.95
    given = np.linalg.norm(vectors[positions[some]] - vectors[some, None], axis=2)
    np.testing.assert_allclose(distances[some], given, atol=2e-3)
    assert (np.diff(distances) >= 0).all()
    assert np.diff(np.sort(np.c_[np.arange(count), positions])).all()  # not itself, and none twice
    assert steps[-1] == (count, count)


def test_clusters_find_the_kinds_and_their_number(index):
    assert folders_of(index.clusters()) == sorted([f"kind{it}"] for it in range(12))


@pytest.mark.parametrize("count", [1, 5, 30, 72])
def test_a_count_is_met_by_joining_or_splitting_whole_kinds(index, count):
    clusters = index.clusters(count=count)
    sizes = [len(it.paths) for it in clusters]
    assert (len(sizes), sizes) == (count, sorted(sizes, reverse=True))
    assert sorted(it for each in clusters for it in each.paths) == sorted(index.vectors().paths)
    assert sum(map(len, folders_of(clusters))) == max(count, 12)


@pytest.mark.parametrize("count", [0, 73])
def test_an_impossible_count_is_refused(index, count):
    with pytest.raises(UsageError, match=f"not {count}"):
        index.clusters(count=count)


def test_the_odd_ones_rank_first_and_are_the_least_typical(library):
    shutil.copytree(library, "own")
    index, top = Index("own/.idx"), Path("own/pictures").resolve()
    assert not any(it.unusual for it in index.outliers())
    odd = [
        save(top / f"kind0/{name}.png", texture(kind))
        for name, kind in zip("abc", (40, 41, 41), strict=True)
    ]
    index.update()
    found = index.outliers()
    assert sorted(it.path for it in found if it.unusual) == odd  # a copy is no company
    assert [it.score for it in found] == sorted((it.score for it in found), reverse=True)
    assert len(index.outliers(under=top / "kind1")) == 6
    [cluster] = index.clusters(under=top / "kind0", count=1)
    assert sorted(cluster.paths[-3:]) == odd


def test_empty_and_tiny_collections_have_answers():
    index = Index.init()
    assert index.clusters() == index.outliers() == []
    for step, (name, kind) in enumerate([("a/0", 0), ("a/1", 0), ("b/0", 7), ("b/1", 7)], 1):
        save(f"pictures/{name}.png", texture(kind, step))
        index.add("pictures")
        assert folders_of(index.clusters()) == [["a"], ["b"]][: 1 + (step > 2)]
        assert len(index.outliers()) == step
    assert not any(it.unusual for it in index.outliers())


def test_tiles_have_vectors_neighbours_and_clusters(idx):
    kinds = np.array([[0, 0, 5, 5], [0, 7, 7, 5], [0, 7, 7, 5]])
    mosaic = np.vstack(
        [
            np.hstack([texture(it, 4 * y + x) for x, it in enumerate(row)])
            for y, row in enumerate(kinds)
        ]
    )
    save("scenes/mosaic.png", mosaic)
    save("others/plain.png", texture(3))
    index = Index()
    index.add("scenes", "others")
    with pytest.raises(UsageError, match="--tile"):
        index.clusters(tiles=True)
    index.add("scenes", tile=128)
    assert [len(it) for it in index.vectors()] == [2, 2]
    paths, _, boxes, pages = index.vectors(tiles=True)
    assert ([it.stem for it in paths], pages) == (["plain"] + ["mosaic"] * 12, [None] * 13)
    true = kinds[boxes[:, 1] // 128, boxes[:, 0] // 128]
    assert (true[index.neighbors(3, tiles=True).indices[1:]] == true[1:, None]).all()
    lines = idx("clusters", "--tiles", "--json", "--sheet", "kinds.png").json
    found = [[kinds[y // 128, x // 128] for x, y, *_ in it["boxes"]] for it in lines]
    assert sorted(found) == [[0] * 4, [5] * 4, [7] * 4]
    assert Path("kinds.png").exists()


def test_frames_are_judged_beside_good_ones_with_no_index(idx):
    collection("good", kinds=1, samples=12)
    marked = texture(0, 20)
    marked[40:60, 80:100] = 255
    save("in/a.png", texture(0, 21))
    save("in/b.png", marked)
    Path("in/c.png").write_bytes(b"no picture")
    for _ in range(2):  # the first run's heat maps are no queries
        run = idx(
            "outliers",
            "in",
            "--good",
            "good",
            "--heatmaps",
            "in/heat",
            "--json",
            "--sheet",
            "s.png",
        )
        assert [Path(it["path"]).name for it in run.json] == ["b.png", "a.png"]
    x, y, width, height = run.json[0]["box"]
    assert run.json[0]["unusual"] and x < 90 < x + width and y < 50 < y + height
    assert "c.png" in run.err
    assert len(list(Path("in/heat").iterdir())) == 2
    assert "--good" in idx("outliers", "in", status=2).err


def test_each_page_of_a_stack_counts_by_itself():
    first, *rest = (Image.fromarray(texture(7 * (it == 3), it)) for it in range(7))
    first.save("stack.tif", save_all=True, append_images=rest)
    Index().add("stack.tif", pages="all")
    assert [it.page for it in Index().outliers() if it.unusual] == [4]
    assert Index().vectors(tiles=True).pages == [1, 2, 3, 4, 5, 6, 7]
    assert len(Index().vectors().paths) == 1
