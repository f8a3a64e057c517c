"""Pictures as the index sees them, at a size for showing."""

import os
from contextlib import suppress
from pathlib import Path

from PIL import Image

from steerdex.collection.reports import Stored
from steerdex.collection.search.queries import Bands, Query, View, opened
from steerdex.collection.search.reach import parts_of
from steerdex.collection.search.stored import StoredPicture, content_at
from steerdex.indexer.decoding import MAX_PIXELS, Picture
from steerdex.store.catalog import Catalog
from steerdex.store.errors import PictureError, UnknownPictureError
from steerdex.store.records import Box
from steerdex.store.snapshot import Snapshot

Preview = tuple[Image.Image, tuple[int, int]]  # and the size of its original


def preview(query: Query, side: int, region: Box | None, bands: Bands = ()) -> Preview:
    with opened(query) as (source, _), View(source, bands, box=region).decoded(side // 2) as it:
        return _shrunk(it, side)


def preview_indexed(
    snapshot: Snapshot, catalog: Catalog, query: Query, side: int, region: Box | None
) -> Preview:
    """A file that is not indexed is shown with the roots' bands, if those all have the same."""
    if isinstance(query, Stored):
        stored = StoredPicture(snapshot, catalog, query, region)
        return _preview_stored(stored, query.page or 1, side)
    if isinstance(query, str | os.PathLike) and (content := content_at(catalog, query)):
        with suppress(UnknownPictureError):
            stored = StoredPicture(snapshot, catalog, Stored(content.hex()), region)
            if len(stored.files) == 1 and stored.source is not None:  # so it has not changed
                return _preview_stored(stored, 1, side)
    choices = [it.bands for it in parts_of(snapshot, catalog, None)]
    return preview(query, side, region, choices[0] if len(choices) == 1 else ())


def _preview_stored(stored: StoredPicture, page: int, side: int) -> Preview:
    """Its thumbnails stand in for a file that is out of reach, or that takes minutes to read."""
    *_, width, height = stored.box or stored.size
    is_slow = isinstance(stored.source, Path) and width * height > MAX_PIXELS // 4
    if stored.source is not None and not is_slow:
        view = View(stored.source, stored.bands, page, stored.box)
        with suppress(PictureError), view.decoded(side // 2) as picture:
            return _shrunk(picture, side)
    return _shrunk(stored.from_thumbnails(side), side)


def _shrunk(picture: Picture, side: int) -> Preview:
    scale = min(1, side / max(picture.image.size))
    width, height = (max(1, round(length * scale)) for length in picture.image.size)
    return picture.image.resize((width, height), reducing_gap=2).convert("RGB"), picture.size
