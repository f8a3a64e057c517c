"""Turn what a user searches with into examples."""

import math
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from steerdex.collection.originals import source_of
from steerdex.collection.paths import PathLike, as_path
from steerdex.collection.reports import Stored
from steerdex.collection.roots.walk import Walk, has_picture_suffix
from steerdex.collection.search.stored import StoredPicture
from steerdex.indexer.decoding import Picture, Source, decode
from steerdex.indexer.extraction import content_of, shortest_side
from steerdex.indexer.resizing import pixels_of
from steerdex.query.examples import Example, describe_example
from steerdex.query.scene import LARGEST_SIDE, Scene
from steerdex.store.catalog import Catalog
from steerdex.store.errors import MissingDecoderError, PictureError, SteerdexError, UsageError
from steerdex.store.layouts import WHOLE
from steerdex.store.readings import Reading
from steerdex.store.records import SIDE, Box
from steerdex.store.roots import Root
from steerdex.store.settings import Settings
from steerdex.store.snapshot import Snapshot

Query = PathLike | bytes | Image.Image | np.ndarray | Stored
Bands = tuple[int, ...]

_ENOUGH_PIXELS = LARGEST_SIDE**2 // 2


class View(NamedTuple):
    """What of a file is looked at, and how."""

    source: Source | None  # None if only its thumbnail is at hand
    bands: Bands = ()
    page: int = 1
    box: Box | None = None

    @contextmanager
    def decoded(self, shortest: int | None) -> Iterator[Picture]:
        assert self.source is not None
        with decode(self.source, shortest, bands=self.bands, page=self.page, region=self.box) as it:
            yield it


class DescribedQuery(NamedTuple):
    example: Example
    view: View
    path: Path | None = None  # its own file
    twins: tuple[Path, ...] = ()  # identical files, where none is its own more than another
    content: bytes | None = None  # if it is a stored one

    def contents(self, readings: Iterable[Reading]) -> set[bytes]:
        """The ids that its file would have. A large one is not hashed for the sake of a part."""
        data, is_whole = self.view.source, self.view.box is None
        if isinstance(data, bytes) or (isinstance(data, Path) and is_whole):
            return {content_of(data, it) for it in readings}
        return {self.content} if self.content else set()


def describe(
    query: Query, settings: Settings, region: Box | None = None, bands: Bands = (), **variants: bool
) -> DescribedQuery:
    """A query that is not a `Stored` one."""
    with opened(query) as (source, path):
        view = View(source, bands, box=region)
        return DescribedQuery(_example_of(view, settings, variants), view, path)


def describe_any(
    snapshot: Snapshot,
    catalog: Catalog,
    query: Query,
    region: Box | None = None,
    bands: Bands = (),
    **variants: bool,
) -> DescribedQuery:
    settings = snapshot.settings
    if not isinstance(query, Stored):
        return describe(query, settings, region, bands, **variants)
    stored = StoredPicture(snapshot, catalog, query, region)
    view = View(stored.source, bands, query.page or 1, stored.box)
    try:
        example = _example_of(view, settings, variants) if view.source is not None else None
    except PictureError:  # its decoder may be gone
        example = None
    if example is None:
        view = view._replace(source=None)
        pixels = _pixels_of(picture := stored.from_thumbnails(), settings)
        example = describe_example(pixels, Scene(pixels, picture.size), settings, **variants)
    is_read_alike = view.source is None or bands == stored.bands
    if stored.row is not None and is_read_alike and not variants.get("any_rotation"):
        example = example.with_record(snapshot, stored.row)  # it is better than a thumbnail
    paths = tuple(it.path for it in stored.files)
    own = query.path if query.path in paths else paths[0] if len(paths) == 1 else None
    return DescribedQuery(example, view, own, () if own else paths, stored.content)


def _example_of(view: View, settings: Settings, variants: dict[str, bool]) -> Example:
    """A file that is decoded too small for its landmarks is decoded again for them alone."""
    with view.decoded(shortest_side([WHOLE], settings)) as picture:
        pixels, decoded, size = _pixels_of(picture, settings), picture.image.size, picture.size
    del picture

    def finer_pixels() -> np.ndarray:
        with view.decoded(2 * min(decoded) - 1) as finer:
            return _pixels_of(finer, settings)

    is_fine = decoded == size or math.prod(decoded) >= _ENOUGH_PIXELS
    scene = Scene(pixels if is_fine else finer_pixels, size)
    return describe_example(pixels, scene, settings, **variants)


def _pixels_of(picture: Picture, settings: Settings) -> np.ndarray:
    return pixels_of(picture, Box(0, 0, *picture.size), max(SIDE, settings.size))


@contextmanager
def opened(query: Query) -> Iterator[tuple[Source, Path | None]]:
    """What to decode, and the query's path if it is one. Failures in the block name the query."""
    path = None
    if isinstance(query, str | os.PathLike):
        path = Path(os.path.abspath(os.path.expanduser(query)))
    try:
        source = source_of(path, may_be_pipe=True) if path else query
        if not isinstance(source, Source):
            kinds = "a path, bytes, a Pillow image or an array"
            raise UsageError(f"a query is {kinds}, not {type(query).__name__}")
        yield source, path
    except PictureError as error:
        message = f"cannot use {path or 'the query'}: {error}"
        hint = "" if isinstance(error, MissingDecoderError) else "; give a readable picture"
        raise type(error)(message + hint) from error


def pictures_in(folder: PathLike) -> list[Path]:
    """The files below a folder that are named like pictures, in the order of their paths."""
    root = Root(0, os.fsencode(os.path.abspath(folder)))
    found = (root.locate(it.folder, name) for it in Walk(root) for name in it.stamps)
    return [as_path(path) for path in sorted(filter(has_picture_suffix, found))]


def batches_of(paths: Iterable[PathLike]) -> Iterator[list[Path]]:
    """The pictures in each folder, and the files that are named between the folders."""
    for is_folder, some in groupby(paths, os.path.isdir):
        named = list(some)
        if not is_folder:
            yield [Path(it).absolute() for it in named]
            continue
        for folder in named:
            if not (found := pictures_in(folder)):
                raise SteerdexError(
                    f"{folder} holds no pictures; give a picture, or a folder of them"
                )
            yield found
