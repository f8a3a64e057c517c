"""Turn what a user searches with into examples."""

import io
import math
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from steerdex.collection.listing import entries_of
from steerdex.collection.originals import source_of, unchanged_source
from steerdex.collection.paths import PathLike, as_path
from steerdex.collection.reports import Stored
from steerdex.collection.roots.walk import Walk, has_picture_suffix
from steerdex.indexer.decoding import Picture, Source, decode
from steerdex.indexer.extraction import content_of, shortest_side
from steerdex.indexer.resizing import pixels_of
from steerdex.query.examples import Example, describe_example
from steerdex.query.scene import LARGEST_SIDE, Scene
from steerdex.store.catalog import Catalog
from steerdex.store.errors import MissingDecoderError, PictureError, UnknownPictureError, UsageError
from steerdex.store.layouts import WHOLE
from steerdex.store.records import SIDE, Box, Column
from steerdex.store.roots import Root
from steerdex.store.settings import Settings
from steerdex.store.snapshot import Snapshot

Query = PathLike | bytes | Image.Image | np.ndarray | Stored

_ENOUGH_PIXELS = LARGEST_SIDE**2 // 2


class DescribedQuery(NamedTuple):
    example: Example
    content: bytes | None = None
    path: Path | None = None  # its own file, which is no hit
    source: Source | None = None  # None if only its thumbnail is at hand


def as_box(region: Iterable[int] | None) -> Box | None:
    try:
        return None if region is None else Box(*map(int, region))
    except (TypeError, ValueError):
        raise UsageError(f"a region is four whole numbers X,Y,W,H, not {region!r}") from None


def describe(
    query: Query, settings: Settings, region: Box | None = None, **variants: Any
) -> DescribedQuery:
    """A query that is not a `Stored` one."""
    with _opened(query, None if region else shortest_side([WHOLE], settings)) as (
        picture,
        source,
        path,
    ):
        example = _described(picture, source, settings, region, variants)
    content = content_of(source) if isinstance(source, bytes | Path) and not region else None
    return DescribedQuery(example, content, path, source)


def describe_any(
    snapshot: Snapshot,
    catalog: Catalog,
    query: Query | DescribedQuery,
    region: Box | None = None,
    **variants: Any,
) -> DescribedQuery:
    if isinstance(query, DescribedQuery):
        return query
    if not isinstance(query, Stored):
        return describe(query, snapshot.settings, region, **variants)
    content, row = locate(snapshot, catalog, query.id)
    side = None if region else shortest_side([WHOLE], snapshot.settings)
    with _stored_picture(snapshot, catalog, query.id, side) as (picture, source):
        example = _described(picture, source, snapshot.settings, region, variants)
    if not region and not any(variants.values()):  # the record is better than a thumbnail
        example = example.with_record(snapshot, row)
    files = entries_of(catalog, [content])[content]
    # Of several identical files, none is the query's own more than another.
    path = files[0].path if len(files) == 1 else None
    return DescribedQuery(example, None if region else content, path, source)


def _described(
    picture: Picture,
    source: Source | None,
    settings: Settings,
    region: Box | None,
    variants: dict[str, Any],
) -> Example:
    """A file that was decoded too small for its landmarks is decoded again for them alone."""
    example = describe_example(picture, settings, region=region, **variants)
    decoded = picture.image.size
    if source is None or decoded == picture.size or math.prod(decoded) >= _ENOUGH_PIXELS:
        return example
    with decode(source, 2 * min(decoded) - 1) as finer:
        pixels = pixels_of(finer, Box(0, 0, *finer.size), SIDE)
    return replace(example, scene=Scene(pixels, picture.size))


def preview(query: Query, side: int) -> tuple[Image.Image, tuple[int, int]]:
    with _opened(query, side // 2) as (picture, *_):
        return _shrunk(picture, side)


def preview_stored(
    snapshot: Snapshot, catalog: Catalog, id: str, side: int
) -> tuple[Image.Image, tuple[int, int]]:
    with _stored_picture(snapshot, catalog, id, side // 2) as (picture, _):
        return _shrunk(picture, side)


def _shrunk(picture: Picture, side: int) -> tuple[Image.Image, tuple[int, int]]:
    scale = min(1, side / max(picture.image.size))
    width, height = (max(1, round(length * scale)) for length in picture.image.size)
    return picture.image.resize((width, height), reducing_gap=2).convert("RGB"), picture.size


@contextmanager
def _opened(query: Query, shortest: int | None) -> Iterator[tuple[Picture, Source, Path | None]]:
    path = (
        Path(os.path.abspath(os.path.expanduser(query)))
        if isinstance(query, str | os.PathLike)
        else None
    )
    try:
        source = source_of(path, may_be_pipe=True) if path else query
        if not isinstance(source, bytes | Path | Image.Image | np.ndarray):
            kinds = "a path, bytes, a Pillow image or an array"
            raise UsageError(f"a query is {kinds}, not {type(query).__name__}")
        with decode(source, shortest) as picture:
            yield picture, source, path
    except PictureError as error:
        message = f"cannot use {path or 'the query'}: {error}"
        hint = "" if isinstance(error, MissingDecoderError) else "; give a readable picture"
        raise type(error)(message + hint) from error


def locate(
    snapshot: Snapshot, catalog: Catalog, id: str, box: Box | None = None
) -> tuple[bytes, int]:
    """The content with that id, and the row of its whole picture or of that window or tile."""
    try:
        content = bytes.fromhex(id)
    except ValueError:
        content = b""
    with snapshot.pinned(catalog):
        runs = catalog.runs_of(content)
    rows = snapshot.rows_of([run for run in runs if box or run.layout == WHOLE])
    if box:
        rows = rows[(snapshot.take(Column.KEYS, rows)["box"] == box).all(axis=1)]
    if not len(rows):
        raise UnknownPictureError(f"the index has no picture {id}; search again for a current id")
    return content, int(rows[0])


@contextmanager
def _stored_picture(
    snapshot: Snapshot, catalog: Catalog, id: str, shortest: int | None
) -> Iterator[tuple[Picture, Source | None]]:
    """An indexed picture and its file's bytes, or its thumbnail while no file has it."""
    content, row = locate(snapshot, catalog, id)
    with ExitStack() as stack:
        data = unchanged_source(entries_of(catalog, [content])[content])
        try:
            found = stack.enter_context(decode(data or b"", shortest)), data
        except PictureError:
            width, height = snapshot.take(Column.KEYS, np.array([row]))["size"][0].tolist()
            found = Picture(Image.open(io.BytesIO(snapshot.thumbnail(row))), (width, height)), None
        yield found


def pictures_in(folder: PathLike) -> list[Path]:
    """The files below a folder that are named like pictures, in the order of their paths."""
    root = Root(0, os.fsencode(os.path.abspath(folder)))
    found = (root.locate(it.folder, name) for it in Walk(root) for name in it.stamps)
    return [as_path(path) for path in sorted(filter(has_picture_suffix, found))]
