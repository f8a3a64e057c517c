"""GDAL writes the scenes, and reads our answers back."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyogrio.raw
import pytest
import rasterio
import tifffile
from pictures import save, texture
from rasterio.control import GroundControlPoint
from rasterio.transform import Affine, from_origin
from rasterio.warp import transform as reproject

from steerdex import Answer, Index

UTM = {"crs": "EPSG:32633", "transform": from_origin(500_000, 5_000_000, 10, 10)}
PIXELS = np.vstack([np.hstack([texture(3 * y + x) for x in range(3)]) for y in range(2)])
QUERY = texture(5, 99)  # like the tile at 256, 128


def write(path="p/scene.tif", **place):
    Path(path).parent.mkdir(exist_ok=True)
    with rasterio.open("draft.tif", "w", "GTiff", 384, 256, 3, dtype="uint8", **place) as file:
        file.write(np.moveaxis(PIXELS, 2, 0))
    os.replace("draft.tif", path)


def first_hit():
    index = Index(".idx")
    index.add("p", tile=128)
    return index.search(QUERY, 1)


def rings(file):
    """Each feature's outer ring as GDAL reads it, the file's system, and its fields."""
    meta, _, geometries, fields = pyogrio.raw.read(file)
    found = [np.frombuffer(it, "<f8", offset=13).reshape(-1, 2) for it in geometries]
    return found, meta["crs"], dict(zip(meta["fields"], fields, strict=True))


def test_gdal_reads_the_hits_back_to_their_place(idx):
    write("p/zip:é #1?.tif" if os.name != "nt" else "p/é #1.tif", **UTM)
    save("p/plain.png", texture(5, 98))
    idx("add", "p", "--tile", 128)
    run = idx("search", save("q.png", QUERY), "--top", 2, "--geojson", "hits.geojson", "--json")
    by_suffix = {Path(it["path"]).suffix: it for it in run.json[0]["hits"]}
    assert by_suffix[".png"]["map_box"] is None
    place = by_suffix[".tif"]["map_box"]
    assert (place["crs"], place["bounds"]) == ("EPSG:32633", [502560, 4997440, 503840, 4998720])
    assert "leaves out 1" in run.err
    [ring], crs, fields = rings("hits.geojson")
    back = np.transpose(reproject(crs, UTM["crs"], *ring.T))
    assert [*back.min(axis=0), *back.max(axis=0)] == pytest.approx(place["bounds"], abs=0.01)
    assert fields["path"].tolist() == [by_suffix[".tif"]["path"]]
    x, y = (ring - ring[0]).T
    assert x[:-1] @ y[1:] > x[1:] @ y[:-1], "an outer ring runs anticlockwise"
    assert "502560.0,4997440.0,503840.0,4998720.0 EPSG:32633" in idx("search", "q.png").out


def test_a_geotiff_may_have_another_suffix():
    write("p/scene.gtif", **UTM)
    [place] = Index.map_boxes(first_hit())
    assert place.bounds == (502560, 4997440, 503840, 4998720)


def test_a_turned_grid_gives_turned_corners():
    turned = UTM["transform"] @ Affine.rotation(30)
    write(crs=UTM["crs"], transform=turned)
    [place] = Index.map_boxes(first_hit())
    expected = [turned @ it for it in ((256, 128), (384, 128), (384, 256), (256, 256))]
    assert np.array(place.corners) == pytest.approx(np.array(expected))


def test_ground_control_points_place_a_scene():
    corners = ((0, 0), (0, 384), (256, 0), (256, 384))
    points = [GroundControlPoint(y, x, 10 + x / 1000, 50 - y / 1000) for y, x in corners]
    write(crs="EPSG:4326", gcps=points)
    [place] = Index.map_boxes(first_hit())
    assert place.bounds == pytest.approx((10.256, 49.744, 10.384, 49.872))


@pytest.mark.parametrize("orientation", range(2, 9))
def test_an_orientation_tag_moves_no_ground(orientation):
    write("plain.tif", **UTM)
    with tifffile.TiffFile("plain.tif") as file:
        geo = [it for it in file.pages.first.tags if it.code >= 33550]
        tags = [(it.code, it.dtype, it.count, it.value, True) for it in geo]
    Path("p").mkdir()
    tifffile.imwrite("p/a.tif", PIXELS, extratags=[*tags, (274, "H", 1, orientation, True)])
    index = Index(".idx")
    index.add("p", tile=128)
    [place] = Index.map_boxes(index.search(PIXELS[128:, 256:], 1, any_rotation=True))
    assert place.bounds == (502560, 4997440, 503840, 4998720)


def test_a_box_across_the_date_line_is_cut_there():
    write(crs="EPSG:32660", transform=from_origin(833_979 - 3200, 3000, 10, 10))
    [feature] = Index.geojson([Answer(Path("q"), first_hit())])["features"]
    longitudes = [np.array(ring)[:, 0] for [ring] in feature["geometry"]["coordinates"]]
    assert [np.ptp(it) < 0.1 for it in longitudes] == [True, True]


def test_a_scene_that_is_gone_or_replaced_has_no_place():
    write(**UTM)
    hits = first_hit()
    with rasterio.open("p/scene.tif", "w", "GTiff", 64, 64, 1, dtype="uint8", **UTM):
        pass
    assert Index.map_boxes(hits) == [None]
    Path("p/scene.tif").write_bytes(b"II*\0 and no more")
    assert Index.map_boxes(hits) == [None]
    Path("p/scene.tif").unlink()
    assert Index.map_boxes(hits) == [None]


def test_only_an_earlier_result_is_overwritten(idx):
    write(**UTM)
    first_hit()
    save("q.png", QUERY)
    Path("mine.geojson").write_text(theirs := '{"type": "FeatureCollection", "features": []}')
    assert "not an earlier" in idx("search", "q.png", "--geojson", "mine.geojson", status=2).err
    assert Path("mine.geojson").read_text() == theirs
    idx("search", "q.png", "--geojson", "p/scene.tif", status=2)
    for top in (3, 2):
        idx("search", "q.png", "--geojson", "hits.json", "--all-places", "--top", top)
        assert len(json.loads(Path("hits.json").read_bytes())["features"]) == top


def test_without_the_extra_a_search_works_and_names_it():
    write(**UTM)
    first_hit()
    save("q.png", QUERY)
    code = "import sys; sys.modules['rasterio'] = None; from steerdex.cli.main import main; main()"
    for more, status, hits in (([], 0, 2), (["--geojson", "a.json"], 1, 0)):
        command = [sys.executable, "-c", code, "search", "q.png", "q.png", *more]
        done = subprocess.run(command, capture_output=True, text=True)
        assert (done.returncode, len(done.stdout.splitlines())) == (status, hits)
        assert done.stderr.count("steerdex[geo]") == 1
