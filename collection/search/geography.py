"""Where on the map a hit in a GeoTIFF lies. GDAL does the geography, through rasterio."""

import math
import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from steerdex.collection.reports import Answer
from steerdex.indexer.decoding import PICTURE_SUFFIXES
from steerdex.indexer.decoding.header import import_extra
from steerdex.indexer.decoding.orientation import ORIENTATION_TAG, runs_backwards, valid_orientation
from steerdex.query.hits import Hit, MapBox
from steerdex.store.records import Box

GENERATOR = "steerdex"  # tells our GeoJSON from anyone else's

_OTHER_SUFFIXES = PICTURE_SUFFIXES - {".tif", ".tiff"}  # A GeoTIFF may be .gtif or .btf too.
_LONGITUDE_LATITUDE = "OGC:CRS84"  # the only system that GeoJSON allows


class _Scene(NamedTuple):
    size: tuple[int, int]  # as stored
    orientation: int
    crs: Any
    transform: Any  # an affine one, or ground control points


def map_boxes(hits: Iterable[Hit]) -> list[MapBox | None]:
    """None for a hit whose file is out of reach, has changed its size, or is not on a map."""
    scene_of = cache(_scene_of)
    return [None if it.offline else _map_box(it, scene_of(it.path)) for it in hits]


def _scene_of(path: Path) -> _Scene | None:
    # GDAL takes longer to load than a search, so tifffile first looks for the tags.
    if path.suffix.lower() in _OTHER_SUFFIXES or not (orientation := _geotiff_orientation(path)):
        return None
    rasterio = import_extra("rasterio", "geo")
    with suppress(rasterio.errors.RasterioError), _opened(rasterio, path) as file:
        points, their_crs = file.gcps
        if points and their_crs:
            return _Scene((file.width, file.height), orientation, their_crs, points)
        if file.crs and not file.transform.is_identity:
            return _Scene((file.width, file.height), orientation, file.crs, file.transform)
    return None


def _geotiff_orientation(path: Path) -> int | None:
    import tifffile

    with suppress(Exception):  # it has changed since it was indexed, and may be anything
        if os.path.isfile(path):
            with tifffile.TiffFile(path) as file:
                if file.pages.first.is_geotiff:
                    return valid_orientation(file.pages.first.tags.valueof(ORIENTATION_TAG))
    return None


@contextmanager
def _opened(rasterio: Any, path: Path) -> Iterator[Any]:
    """GDAL never sees the file's name, in which it would find a syntax of its own."""

    def opener(name: str, mode: str = "rb") -> Any:
        if name != "scene.tif":
            raise FileNotFoundError(name)
        return open(path, "rb")

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        with rasterio.open("scene.tif", driver="GTiff", opener=opener) as file:
            yield file


def _map_box(hit: Hit, scene: _Scene | None) -> MapBox | None:
    if not scene or scene.size[:: -1 if scene.orientation >= 5 else 1] != (hit.width, hit.height):
        return None
    from rasterio.transform import xy

    x, y, width, height = hit.box or Box(0, 0, hit.width, hit.height)
    columns, rows = np.array([[x, x + width, x + width, x], [y, y, y + height, y + height]])
    # GDAL counts in the pixels as they are stored, whatever the orientation tag says.
    if scene.orientation >= 5:
        columns, rows = rows, columns
    is_upwards, is_leftwards = runs_backwards(scene.orientation)
    columns = scene.size[0] - columns if is_leftwards else columns
    rows = scene.size[1] - rows if is_upwards else rows
    xs, ys = (list(map(float, it)) for it in xy(scene.transform, rows, columns, offset="ul"))
    bounds = min(xs), min(ys), max(xs), max(ys)
    return MapBox(scene.crs.to_string(), bounds, tuple(zip(xs, ys, strict=True)))


def geojson(answers: Iterable[Answer]) -> dict[str, Any]:
    """A feature for each hit that is on a map of the Earth."""
    import_extra("rasterio", "geo")
    features = []
    for answer in answers:
        for rank, (hit, place) in enumerate(zip(answer.hits, map_boxes(answer.hits), strict=True)):
            if place and (geometry := _geometry(place)):
                properties = _properties(answer.query, rank + 1, hit)
                features.append({"type": "Feature", "geometry": geometry, "properties": properties})
    return {"type": "FeatureCollection", "generator": GENERATOR, "features": features}


def _geometry(place: MapBox) -> dict[str, Any] | None:
    from rasterio.warp import transform_geom

    ring = [*place.corners, place.corners[0]]
    try:
        polygon = {"type": "Polygon", "coordinates": [ring]}
        found = transform_geom(place.crs, _LONGITUDE_LATITUDE, polygon)
    except Exception:  # a plan's own grid, or another planet. GDAL's errors have no public base.
        return None
    # A box that crosses the date line comes back in two parts.
    parts = [found["coordinates"]] if found["type"] == "Polygon" else found["coordinates"]
    rings = [[_anticlockwise(part[0])] for part in parts]
    if not all(math.isfinite(it) for [ring] in rings for point in ring for it in point):
        return None
    return {"type": found["type"], "coordinates": rings[0] if len(rings) == 1 else rings}


def _anticlockwise(ring: list[tuple[float, float]]) -> list[list[float]]:
    x, y = (points := np.array(ring)).T - points[0, :, None]
    return points[:: 1 if x[:-1] @ y[1:] > x[1:] @ y[:-1] else -1].tolist()


def _properties(query: Path, rank: int, hit: Hit) -> dict[str, Any]:
    box = hit.box or Box(0, 0, hit.width, hit.height)
    return {
        "query": _as_text(query),
        "rank": rank,
        "path": _as_text(hit.path),
        "distance": hit.distance,
        "match": hit.match,
        "page": hit.page,
        **{f"box_{name}": value for name, value in box._asdict().items()},
    }


def _as_text(path: Path) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")
