"""Turn whatever a decoder raises into a reason that says whether the file is to blame."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image

from steerdex.indexer.decoding.formats import identify
from steerdex.indexer.decoding.header import TOO_LARGE
from steerdex.indexer.decoding.heap import can_allocate
from steerdex.indexer.decoding.quiet import QUIET
from steerdex.indexer.decoding.sources import Source
from steerdex.store.errors import PictureError, ResourceError


@contextmanager
def refusing(source: Source, memory: int = 0) -> Iterator[None]:
    """Decoders raise every type, with offsets and sizes in the text; reasons must group."""
    try:
        with QUIET:
            yield
    except PictureError:
        raise
    except Image.DecompressionBombError as error:
        raise PictureError(TOO_LARGE) from error
    except Exception as error:
        # Only the system gives a number. Pillow raises the same type for damage.
        if isinstance(error, OSError) and error.errno:
            raise ResourceError(f"cannot be read: {error.strerror}") from error
        # libheif, libavif and libjpeg raise the same type for a failed allocation as for damage.
        if isinstance(error, MemoryError) or not can_allocate(memory):
            raise ResourceError("not enough memory to decode it") from error
        raise PictureError(f"damaged or unsupported {_kind_of(source)}") from error


def _kind_of(source: Source) -> str:
    if isinstance(source, Path):
        return "TIFF file"
    known = identify(source) if isinstance(source, bytes) else None
    return f"{known.name} file" if known else "picture"
