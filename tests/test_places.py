"""Tiles and pages as hits of their own, and queries that are read as their hits' roots are."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
import tifffile
from pictures import save, scene, texture
from PIL import Image

from steerdex import Box, Index, Stored, UnknownPictureError, UsageError

SIDE = 128
KINDS = np.array([[0, 1, 2, 0], [3, 0, 1, 2], [1, 3, 0, 3]])
OTHER_KINDS = np.array([[4, 0], [5, 4]])


def mosaic(kinds, first_sample=0):
    samples = first_sample + np.arange(kinds.size).reshape(kinds.shape)
    rows = zip(kinds.tolist(), samples.tolist(), strict=True)
    return np.vstack([np.hstack(list(map(texture, *row))) for row in rows])


def tiles_of(kinds, kind):
    return {Box(SIDE * x, SIDE * y, SIDE, SIDE) for y, x in np.argwhere(kinds == kind).tolist()}


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    """Two tiled mosaics, which have windows too, and a picture that is too small for tiles."""
    folder = tmp_path_factory.mktemp("scenes").resolve()
    save(folder / "p/north.png", mosaic(KINDS))
    save(folder / "p/south.png", mosaic(OTHER_KINDS, 50))
    save(folder / "p/small.png", texture(0, 70))
    Index(folder / ".idx").add(folder / "p", tile=SIDE, crops=True)
    return folder


def places(hits):
    return {(it.path.name, it.box) for it in hits}


ALL_OF_KIND_0 = {
    *(("north.png", it) for it in tiles_of(KINDS, 0)),
    *(("south.png", it) for it in tiles_of(OTHER_KINDS, 0)),
    ("small.png", None),
}
CORNER = Box(0, 0, SIDE, SIDE)


@pytest.mark.parametrize("method", ["auto", "signature", "moments"])
def test_each_tile_of_a_kind_is_a_hit(scenes, method):
    hits = Index(scenes / ".idx").search(texture(0, 99), 6, all_places=True, method=method)
    assert places(hits) == ALL_OF_KIND_0


def test_each_place_comes_once_and_no_window_or_tiled_scene_does(scenes):
    hits = Index(scenes / ".idx").search(texture(0, 99), 1000, all_places=True)
    assert len(hits) == len(places(hits)) == KINDS.size + OTHER_KINDS.size + 1
    assert [it.distance for it in hits] == sorted(it.distance for it in hits)


@pytest.mark.parametrize("form", ["path", "bytes", "stored"])
def test_a_region_finds_its_kind_in_its_own_scene_but_not_itself(scenes, form):
    index, path = Index(scenes / ".idx"), scenes / "p/north.png"
    [entry] = index.list(path)
    query = {"path": path, "bytes": path.read_bytes(), "stored": Stored(entry.id)}[form]
    hits = index.search(query, 1000, region=(6, 4, SIDE, SIDE), all_places=True)
    assert places(hits[:5]) == ALL_OF_KIND_0 - {("north.png", CORNER)}
    assert len(hits) == KINDS.size + OTHER_KINDS.size  # its neighbours, which it touches, stay


def test_a_region_across_four_tiles_leaves_all_four_out(scenes):
    region, path = (64, 64, SIDE, SIDE), scenes / "p/north.png"
    hits = Index(scenes / ".idx").search(path, 99, region=region, all_places=True, under=path)
    assert len(hits) == KINDS.size - 4
    assert all(max(it.box[:2]) > SIDE for it in hits)


def test_a_tile_is_a_query_and_an_example_and_neither_is_a_hit(scenes):
    index = Index(scenes / ".idx")
    first, second, *others = index.search(texture(0, 99), 6, all_places=True)
    hits = index.search(
        Stored(first.id, first.box), 4, like=Stored(second.id, second.box), all_places=True
    )
    assert places(hits) == places(others)


def test_a_patch_is_a_copy_of_its_own_tile_alone(scenes):
    patch = mosaic(KINDS)[SIDE : 2 * SIDE, SIDE : 2 * SIDE]
    first, *others = Index(scenes / ".idx").search(patch, 6, all_places=True)
    assert (first.box, first.match) == ((SIDE, SIDE, SIDE, SIDE), "copy")
    assert {it.match for it in others} == {"close"}


def test_each_tile_that_a_patch_lies_in_has_its_own_outline():
    pixels = scene(1, (768, 512))
    save("p/map.png", pixels)
    index = Index("i")
    index.add("p", tile=256)
    hits = index.search(pixels[:256, 128:384], all_places=True, only="same")
    assert {it.box.x for it in hits} == {0, 256}
    for hit in hits:
        left, right = np.sort(np.array(hit.outline)[:, 0])[[0, -1]]
        assert abs(left - max(128, hit.box.x)) <= 4
        assert abs(right - min(384, hit.box.x + 256)) <= 4


def test_under_may_name_one_file(scenes, idx):
    query = save("q.png", texture(0, 99))
    options = "--index", scenes / ".idx", "--under", scenes / "p/south.png", "--json"
    [answer] = idx("search", query, "--all-places", *options).json
    assert [Path(it["path"]).name for it in answer["hits"]] == ["south.png"] * 4
    assert answer["hits"][0]["box"] == [SIDE, 0, SIDE, SIDE]
    assert (answer["hits"][0]["page"], answer["hits"][0]["map_box"]) == (None, None)


def test_all_places_and_one_per_folder_are_refused_together(scenes):
    with pytest.raises(UsageError, match="choose one"):
        Index(scenes / ".idx").search(texture(0), all_places=True, one_per_folder=True)


def test_the_sheet_draws_the_places_on_their_scene(scenes, idx):
    path = scenes / "p/north.png"
    options = "--index", scenes / ".idx", "--under", path, "--top", 3, "--region", "0,0,128,128"
    idx("search", path, *options, "--all-places", "--sheet", "s.png")
    with Image.open("s.png") as sheet:
        drawn = np.asarray(sheet)[-500:-20, 20:660].astype(int)  # the scene, at 160 pixels a tile
    middles_of_bottom_edges = drawn[159::160, 80::160]
    is_yellow = (middles_of_bottom_edges == (255, 214, 10)).all(axis=2)
    is_cyan = (middles_of_bottom_edges == (0, 229, 255)).all(axis=2)
    assert np.argwhere(is_cyan).tolist() == [[0, 0]]
    assert (is_yellow | is_cyan).tolist() == (KINDS == 0).tolist()


def test_csv_has_a_row_for_each_hit(scenes, idx):
    query = save("=é.png", texture(0, 99))
    options = "--index", scenes / ".idx", "--top", 6, "--all-places"
    out = idx("search", query, query, *options, "--csv").out
    rows = list(csv.DictReader(io.StringIO(out.removeprefix("\ufeff"))))
    assert [it["rank"] for it in rows] == list("123456") * 2
    assert {it["query"] for it in rows} == {str(query.absolute())}
    found = {(Path(it["path"]).name, it["box_x"], it["box_y"]) for it in rows}
    assert found == {(name, *map(str, (box or ("", ""))[:2])) for name, box in ALL_OF_KIND_0}


def test_an_offline_scene_is_shown_and_searched_with_from_its_tiles():
    save("p/map.png", pixels := mosaic(KINDS))
    index = Index("i")
    index.add("p", tile=SIDE)
    [entry] = index.list()
    Path("p").rename("gone")
    shown, size = index.preview(Stored(entry.id), 512)
    assert shown.size == size == (512, 384)
    assert abs(np.asarray(shown) - pixels.astype(int)).mean() < 8
    hits = index.search(Stored(entry.id, CORNER), 3, all_places=True)
    assert {it.box for it in hits} == tiles_of(KINDS, 0) - {CORNER}


def test_a_preview_of_a_tile_is_that_tile_and_a_region_counts_from_its_corner(scenes):
    index, box = Index(scenes / ".idx"), Box(SIDE, SIDE, SIDE, SIDE)
    [entry] = index.list(scenes / "p/north.png")
    shown, size = index.preview(Stored(entry.id, box), region=(10, 20, 50, 40))
    assert size == (50, 40)
    assert np.array_equal(shown, mosaic(KINDS)[SIDE + 20 : SIDE + 60, SIDE + 10 : SIDE + 60])
    with pytest.raises(UsageError, match="outside the 128 x 128"):
        index.search(Stored(entry.id, box), region=(100, 0, 50, 50))


@pytest.fixture
def stacks():
    """Pages of kinds 1, 0, 2 and 0, of which the third is larger."""
    Path("p").mkdir()
    with tifffile.TiffWriter("p/stack.tif") as file:
        for page, kind in enumerate([1, 0, 2, 0], 1):
            size = (256, 128) if page == 3 else (128, 128)
            file.write(texture(kind, page, size), metadata=None)
    save("p/other.png", texture(3))
    index = Index("i")
    index.add("p", pages="all", tile=SIDE)
    return index


def test_each_page_is_a_hit_that_names_it(stacks, idx):
    assert {it.page for it in stacks.search(texture(0, 99), 2)} == {2, 4}
    first, *others = stacks.search(texture(2, 3, (256, 128)))
    assert (first.page, first.match, first.width, first.box) == (3, "copy", 256, None)
    assert {it.page for it in others} == {1, 2, 4, None}
    assert Image.open(io.BytesIO(stacks.thumbnail(first.id, page=3))).size == (128, 64)
    assert stacks.explain(texture(2, 3, (256, 128)), first).total == 0
    query = save("q.png", texture(1, 99))
    assert idx("search", query, "--index", "i", "--top", 1).out.split("\t")[6] == "page 1"


def test_a_page_finds_the_other_pages_of_its_file(stacks):
    [entry] = stacks.list("p/stack.tif")
    assert [it.page for it in stacks.search(Stored(entry.id, page=2))][:1] == [4]
    assert {it.page for it in stacks.search("p/stack.tif")} == {2, 3, 4, None}
    with pytest.raises(UnknownPictureError, match="page 5"):
        stacks.search(Stored(entry.id, page=5))


def test_pages_too_small_for_tiles_are_places_too(stacks):
    hits = stacks.search(texture(0, 99), all_places=True, under="p/stack.tif")
    assert sorted((it.page, it.box is None) for it in hits) == [
        *((1, True), (2, True), (3, False), (3, False), (4, True))
    ]


def bands_file(path, kinds, sample):
    """A band of each kind."""
    Path(path).parent.mkdir(exist_ok=True)
    planes = np.stack([texture(it, sample, grey=True)[..., 0] for it in kinds])
    tifffile.imwrite(path, planes, photometric="minisblack", planarconfig="separate")
    return Path(path).absolute()


def test_a_query_is_read_with_the_bands_of_each_root():
    index = Index("i")
    for band, root in ((2, "second"), (5, "fifth")):
        for kind in range(6):
            kinds = [9] * 5
            kinds[band - 1] = kind
            bands_file(f"{root}/{kind}.tif", kinds, sample=kind + band)
        index.add(root, bands=[band])
    query = bands_file("q/q.tif", [0, 1, 2, 3, 4], sample=99)
    expected = {Path(it).absolute() for it in ("second/1.tif", "fifth/4.tif")}
    assert {it.path for it in index.search(query, 2)} == expected
    assert {it.path for it in index.search(query, one_per_folder=True)} == expected
    assert index.search(query, 1, under="fifth")[0].path.name == "4.tif"
    exact = index.search(Path("fifth/3.tif").read_bytes())[0]
    assert (exact.path.parts[-2:], exact.distance) == (("fifth", "3.tif"), 0)
