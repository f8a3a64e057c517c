"""Indexing scenes, stacks and slides."""

import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
from patience import PATIENCE_SECONDS
from pictures import save, texture
from PIL import Image
from rasters import BLOCK, clouded, cornered, gdal, mosaic
from systems import needs_limits, needs_pipe_files
from writing_support import (
    assert_sound,
    counts,
    fill,
    indexed,
    names,
    settle,
    watching_reads,
)

from steerdex import Index
from steerdex.collection import originals
from steerdex.collection.ingest import batches
from steerdex.indexer import planning
from steerdex.indexer.decoding import sources, windows
from steerdex.indexer.extraction import content_of, extract
from steerdex.store.errors import SteerdexError
from steerdex.store.readings import AS_IT_IS, Reading
from steerdex.store.records import Box, Column
from steerdex.store.settings import Settings

ALL_PAGES = Reading(pages="all")


def described(path, layout, reading=AS_IT_IS):
    return extract(Path(path), bytes(16), [layout], reading, settings=Settings()).records[0]


def save_pages(path, kinds, **options):
    Path(path).parent.mkdir(exist_ok=True)
    with tifffile.TiffWriter(path) as writer:
        for kind in kinds:
            writer.write(texture(kind, size=(64 + 32 * kind, 64)), metadata=None, **options)
    return Path(path)


def empty_slide(path, side):
    """All its tiles but the first are left out, so it is small on disk."""
    Path(path).parent.mkdir(exist_ok=True)
    tiles = iter([np.zeros((1024, 1024), np.uint8)] + [None] * ((-(-side // 1024)) ** 2 - 1))
    tifffile.imwrite(
        path, tiles, shape=(side, side), dtype="u1", tile=(1024, 1024), compression="zlib"
    )


@pytest.fixture
def all_are_large(monkeypatch):
    monkeypatch.setattr(sources, "_MOST_TIFF_BYTES", 0)
    monkeypatch.setattr(windows, "WINDOW_BYTES", 100_000)
    monkeypatch.setattr(windows, "_OVERVIEW_SIDE", 64)


@pytest.mark.parametrize("bands", [1, 3])
@pytest.mark.parametrize("tile", [0, BLOCK])
def test_a_patch_finds_its_place_beside_a_cloud_and_a_hole(bands, tile):
    scene = cornered(clouded(mosaic(4, bands), 30000), 65535)
    gdal("p/scene.tif", scene, nodata=65535)
    for seed in range(1, 4):
        gdal(f"p/{seed}.tif", mosaic(4, bands, seed))
    box = Box(256, 128, BLOCK, BLOCK) if tile else Box(192, 32, 288, 288)
    patch = gdal("patch.tif", scene[box.y : box.y + box.height, box.x : box.x + box.width])
    best = indexed("p", tile=tile).search(patch)[0]
    assert best.path.name == "scene.tif" and (not tile or best.box == box)


def test_tiles_that_are_all_holes_have_no_record():
    path = gdal("a.tif", cornered(mosaic(3), 0), nodata=0)
    boxes = described(path, f"tile:{BLOCK}").columns[Column.KEYS]["box"].tolist()
    assert boxes == [[x, y, 128, 128] for y in (0, 128, 256) for x in (0, 128, 256) if x or y]


@pytest.mark.parametrize("options", [{}, {"tiled": True, "compress": "deflate"}], ids=str)
def test_a_tile_is_described_as_that_part_in_a_file_of_its_own(options, all_are_large):
    scene = cornered(clouded(mosaic(3)), 0)[:300]
    tiles = described(gdal("a.tif", scene, nodata=0, **options), "tile:90").columns
    assert len(tiles[Column.KEYS]) == 5 * 4 - 1
    for row, (x, y, width, height) in enumerate(tiles[Column.KEYS]["box"]):
        part = gdal("part.tif", scene[y : y + height, x : x + width], nodata=0)
        own = described(part, "whole").columns
        assert own[Column.DESCRIPTORS].tobytes() == tiles[Column.DESCRIPTORS][row].tobytes()


@pytest.mark.parametrize("tile", [100, 400])
def test_a_slide_is_found_whole_and_by_its_tiles_and_has_copies(tile, all_are_large):
    scene = (mosaic(4) >> 4).astype(np.uint8)
    shutil.copy(gdal("p/slide.tif", scene, tiled=True), "p/twin.tif")
    fill("p", range(3))
    index = indexed("p", tile=tile)
    assert {it.id for it in index.list() if it.width == 512} == {
        content_of(Path("p/slide.tif").read_bytes()).hex()
    }
    assert index.search(scene[::2, ::2])[0].path.name == "slide.tif"
    assert index.search(scene[:tile, -tile:])[0].box == (512 - tile, 0, tile, tile)
    assert [{it.name for it in group.paths} for group in index.duplicates(edited=True)] == [
        {"slide.tif", "twin.tif"}
    ]
    assert_sound(index)


def test_a_slide_that_changes_while_it_is_read_is_read_again(all_are_large, monkeypatch):
    gdal("p/a.tif", texture(0))

    def overwrite(*arguments, **options):
        gdal("p/a.tif", texture(1, size=(96, 96)))
        return extract(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(batches, "extract", overwrite)
        assert [it.reason for it in Index().add("p").skipped] == ["changed while it was read"]
    assert counts(Index().update()) == {"added": 1}


def test_a_slide_is_hashed_again_only_once_its_stamp_differs(all_are_large, monkeypatch):
    path = gdal("p/a.tif", texture(0)).absolute()
    settle()
    entries = list(indexed("p").list())
    with monkeypatch.context() as patch:
        patch.delattr(originals, "content_of")
        assert originals.unchanged_source(entries) == path
    os.utime(path, (0, 0))
    assert originals.unchanged_source(entries) == path
    gdal(path, texture(1))
    assert originals.unchanged_source(entries) is None


@pytest.mark.parametrize(
    ("side", "tile", "reason"),
    [
        (20_480, 0, "larger than 268 megapixels; use --tile 256 or larger"),
        (50_000, 128, "larger than 268 megapixels; use --tile 512 or larger"),
        (200_000, 4096, "larger than 34 gigapixels"),
    ],
)
def test_a_slide_past_a_limit_is_refused_by_its_header(side, tile, reason, monkeypatch):
    empty_slide("p/a.tif", side)
    monkeypatch.delattr(windows, "read_window")
    assert [it.reason for it in Index().add("p", tile=tile).skipped] == [reason]


def test_too_many_tiles_do_not_cost_an_indexed_photo_its_place():
    save("p/a.jpg", np.asarray(Image.fromarray(texture(0)).resize((6000, 4000), Image.NEAREST)))
    index = indexed("p")
    [(_, reason)] = index.add("p", tile=32).skipped
    assert reason == "its tiles: there would be more than 20,000; use --tile 64 or larger"
    assert names(index) == ["p/a.jpg"]
    assert_sound(index)


def test_each_layout_holds_the_rows_of_every_page_in_order():
    path = save_pages("a.tif", [0, 1, 2])
    whole, tiles = (described(path, it, ALL_PAGES).columns for it in ("whole", "tile:64"))
    assert whole[Column.PAGES]["page"].tolist() == [1, 2, 3]
    assert whole[Column.KEYS]["size"].tolist() == [[64, 64], [96, 64], [128, 64]]
    assert tiles[Column.PAGES]["page"].tolist() == [2, 2, 3, 3]
    alone = described(save_pages("b.tif", [2]), "whole", ALL_PAGES).columns
    assert alone[Column.PAGES]["page"].tolist() == [0]
    assert alone[Column.DESCRIPTORS].tobytes() == whole[Column.DESCRIPTORS][2].tobytes()


def test_all_pages_are_found_and_only_their_files_get_another_id():
    shutil.copy(save_pages("p/a.tif", [0, 1, 2]), "p/b.tif")
    save_pages("p/c.tif", [0, 1, 3]), fill("p", [5])
    index = Index()
    assert index.add("p").first_page_only == 2
    report = index.add("p", pages="all")
    assert (counts(report), report.first_page_only) == ({"updated": 3, "unchanged": 1}, 0)
    assert index.status().records == 7
    assert index.search(texture(3, 1, (160, 64)))[0].path.name == "c.tif"
    assert [{it.name for it in group.paths} for group in index.duplicates()] == [{"a.tif", "b.tif"}]
    assert_sound(index)


@pytest.mark.parametrize("place", ["pixels", "tags"])
def test_a_damaged_page_costs_only_itself(place):
    path = save_pages("p/a.tif", [0, 1, 2], compression="zlib")
    with tifffile.TiffFile(path) as file:
        page = file.pages[1]
        at = page.dataoffsets[0] if place == "pixels" else page.tags["ImageWidth"].offset
    with open(path, "r+b") as file:
        file.seek(at), file.write(bytes(12))
    [(_, reason)] = Index().add("p", pages="all").skipped
    assert reason.startswith("its page 2: ")
    assert described(path, "whole", ALL_PAGES).columns[Column.PAGES]["page"].tolist() == [1, 3]


def test_too_many_pages_leave_the_first(monkeypatch):
    monkeypatch.setattr(planning, "MOST_PAGES", 2)
    save_pages("p/a.tif", [0, 1, 2])
    report = Index().add("p", pages="all")
    assert (counts(report), Index().status().records) == ({"added": 1, "skipped": 1}, 1)


def test_add_says_once_what_it_left_out_and_status_shows_the_choice(idx):
    for kind in range(2):
        gdal(f"p/{kind}.tif", np.dstack([texture(kind), texture(2)[..., 0]]))
    save_pages("p/pages.tif", [0, 1])
    said = idx("add", "p").err
    assert said.count("Read bands 1,2,3 of 4 in 2 pictures. `idx add --bands`") == 1
    assert said.count("first page of 1 file. `idx add --pages all`") == 1
    assert "Read" not in idx("add", "p", "--bands=4,3,2", "--pages=all").err
    assert "--bands 4,3,2 --pages all" in idx("status").out
    assert "4,3,2" in idx("add", "p", "--bands=red", status=2).err
    idx("add", "p", "--bands=")
    assert not Index().status().roots[0].bands


def test_the_overviews_and_mask_beside_a_scene_are_no_pictures():
    rasterio = pytest.importorskip("rasterio")
    path = gdal("p/a.tif", texture(0))
    beside = rasterio.Env(TIFF_USE_OVR=True, GDAL_TIFF_INTERNAL_MASK=False)
    with beside, rasterio.open(path, "r+") as file:
        file.build_overviews([2])
        file.write_mask(True)
    report = Index().add("p")
    assert (report.added, report.ignored, report.skipped) == (1, 2, [])


def test_chosen_bands_make_the_picture_and_its_copies_are_still_found():
    values = np.dstack([texture(0), texture(1)])
    gdal("p/a.tif", values), gdal("p/b.tif", values, compress="lzw")
    index = indexed("p", bands=[4, 5, 6])
    ours = described("p/a.tif", "whole", Reading((4, 5, 6))).columns[Column.DESCRIPTORS]
    plain = described(save("plain.png", texture(1)), "whole").columns[Column.DESCRIPTORS]
    assert ours.tobytes() == plain.tobytes()
    assert [len(group.files) for group in index.duplicates()] == [2]


def test_deep_grey_and_four_bands_are_copies_of_their_eight_bit_pictures():
    grey = texture(0)[..., 0]
    save("p/0.png", grey), save("p/0 deep.png", grey * np.uint16(257))
    for kind, tagged in (1, {}), (2, {"photometric": "minisblack"}):
        save(f"p/{kind}.png", texture(kind))
        gdal(f"p/{kind}.tif", np.dstack([texture(kind), grey]), **tagged)
    index = indexed("p")
    assert [[it.name for it in group.paths] for group in index.duplicates()] == [
        ["0 deep.png", "0.png"],
        ["1.tif", "1.png"],
        ["2.tif", "2.png"],
    ]
    assert index.search("p/0 deep.png")[0].match == "copy"


@needs_pipe_files
def test_a_file_that_becomes_a_pipe_is_not_waited_for():
    def replace_by_pipe(path):
        if path.name == "1.png":
            path.unlink(), os.mkfifo(path)

    fill("p", range(2))
    with watching_reads(replace_by_pipe):
        report = Index().add("p")
    assert [it.reason for it in report.skipped] == ["cannot be read: not a regular file"]
    os.replace("p/1.png", "p/0.png")
    assert originals.unchanged_source(Index().list()) is None


@needs_pipe_files
def test_a_query_may_come_through_a_pipe(idx):
    [path] = fill("p", [0])
    indexed("p")
    assert "0.png" in idx("search", "/dev/stdin", input=path.read_bytes()).out


@needs_limits
def test_hundreds_of_reads_in_flight_fit_in_few_descriptors():
    for number in range(300):
        save(f"p/{number}.png", np.full((16, 16, 3), (*divmod(number, 20), 0), np.uint8))
    program = f"""
import resource, threading
from steerdex import Index
from steerdex.collection.ingest import batches
resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
meeting, real = threading.Barrier(300, timeout={PATIENCE_SECONDS}), batches.extract
batches.extract = lambda *given, **named: (meeting.wait(), real(*given, **named))[1]
print(Index().add("p", jobs=300).added)
"""
    assert subprocess.check_output([sys.executable, "-c", program]).split() == [b"300"]


def test_running_out_of_descriptors_marks_no_file():
    def refuse(path):
        raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))

    fill("p", [0])
    with watching_reads(refuse), pytest.raises(SteerdexError, match="ulimit -n"):
        Index().add("p")
    assert Index().status().skipped == {}
    assert counts(Index().add("p")) == {"added": 1}
