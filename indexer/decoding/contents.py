"""All that a file holds, where `decode` gives only its first picture in 8 bits, on white."""

import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from PIL import Image, ImageSequence

from steerdex.indexer.decoding import in_memory
from steerdex.indexer.decoding.bands import Bands
from steerdex.indexer.decoding.formats import identify
from steerdex.indexer.decoding.header import import_extra
from steerdex.indexer.decoding.orientation import upright
from steerdex.indexer.decoding.picture import decode
from steerdex.indexer.decoding.quiet import QUIET
from steerdex.indexer.decoding.refusals import refusing
from steerdex.indexer.decoding.sources import Source, head_of, is_tiff, open_file, read_all
from steerdex.store.errors import PictureError
from steerdex.store.records import Box

_PADDING_BYTES = 1024  # after a JPEG's end. More may be a second view, a gain map or a video.
_PNG_DEPTH_AT = 24
# Where a raster lies and what its values mean, and Photoshop's layers.
_TELLING_TIFF_TAGS = (33550, 33922, 34264, 34735, 42113, 37724)
_LOSSY_TIFF_COMPRESSIONS = (6, 7, 33003, 33005, 34712, 34892, 50001, 50002)


class Loss(Enum):
    """What saving in a file's format may have done to the picture."""

    NONE = auto()
    JPEG = auto()  # as its tables state
    UNSTATED = auto()
    PALETTE = auto()


@dataclass(frozen=True)
class Frame:
    image: Image.Image  # as `decode` gives it
    alpha: Image.Image | None = None  # None where it is opaque

    def changed(self, change: Callable[[Image.Image], Image.Image]) -> "Frame":
        return Frame(change(self.image), self.alpha and change(self.alpha))


@dataclass(frozen=True)
class Contents:
    first: Frame
    format: str = ""
    file_size: int = 0
    loss: Loss = Loss.NONE
    steps: np.ndarray | None = None  # (2, 8, 8): a JPEG's for luma and chroma, as it is stored
    is_chroma_halved: bool = False
    orientation: int = 1
    frame_count: int = 1  # or of pages or bands, which `unseen` stands for
    later_frames: Callable[[], Iterable[Frame]] = tuple
    # A hash of what the frames do not show: deep samples, bands, pages, attached pictures.
    unseen: bytes | None = None
    # The same for what says how to read the samples, which a plainer file may lack.
    tags: bytes | None = None
    profile: bytes | None = None  # of a plain RGB picture
    stored: Image.Image | None = None  # that picture as its file has it, not yet loaded

    @property
    def size(self) -> tuple[int, int]:
        return self.first.image.size

    def unconverted(self) -> "Contents":
        """With its samples as they are stored, before the profile makes sRGB of them."""
        if self.stored is None:
            return self
        try:
            with QUIET:
                image = upright(self.stored.convert("RGB"), self.orientation)
        except (OSError, SyntaxError, ValueError):  # Pillow refuses some files that `decode` reads.
            return self
        return replace(self, first=Frame(image)) if image.size == self.size else self

    def view(self, change: Callable[[Image.Image], Image.Image]) -> "Contents":
        """A part of the first frame, or that frame turned, as a picture of its own."""
        # It no longer lies on the grid of a JPEG's blocks.
        loss = Loss.UNSTATED if self.loss is Loss.JPEG else self.loss
        return Contents(self.first.changed(change), "part", loss=loss)


def read_contents(source: Source) -> Contents:
    """Raises `PictureError` if not even the first picture can be decoded."""
    source = in_memory.unread_file(source) or source
    with decode(source) as picture, QUIET:
        plain = Contents(Frame(picture.image))
        if isinstance(source, Path):
            with refusing(source), open_file(source) as stream:
                source = read_all(stream)
        if isinstance(source, np.ndarray):
            return _with_samples(plain, source)
        if isinstance(source, Image.Image):
            return _of_image(plain, source)
        known = identify(source)
        assert known
        orientation = known.read(source, None).orientation
        plain = replace(plain, format=known.name, file_size=len(source), orientation=orientation)
        try:
            if holdings := known.holdings(source):
                plain = _of_image(plain, holdings.image) if holdings.image else plain
                plain = replace(plain, loss=Loss.UNSTATED) if holdings.is_lossy else plain
                return _sealed(plain, source) if holdings.has_more else plain
            return _READERS.get(known.name, _sealed)(plain, source)
        except Exception:  # Decoders raise every type. What cannot be read may be anything.
            return _sealed(plain, source)


def read_part(
    source: Source, *, bands: Bands = (), page: int = 1, region: Box | None = None
) -> Contents:
    """A page, a region or some bands as `decode` gives them, as a picture of its own."""
    with decode(source, bands=bands, page=page, region=region) as picture:
        image = picture.image
    if isinstance(source, bytes | Path) and is_tiff(head_of(source)):
        import tifffile

        with refusing(source), open_file(source) as stream:  # A slide is never read whole.
            loss = _tiff_loss(tifffile.TiffFile(stream).pages.first)
        return Contents(Frame(image), "part", loss=loss)
    whole = read_contents(source)
    x, y, width, height = region or Box(0, 0, *whole.size)
    part = whole.view(lambda it: it.crop((x, y, x + width, y + height)))
    return replace(part, first=Frame(image, None if bands else part.first.alpha))


def _sealed(plain: Contents, data: bytes) -> Contents:
    """No other file can be shown to hold all of this one."""
    return replace(plain, unseen=xxhash.xxh3_128_digest(data))


def _digest(arrays: Iterable[np.ndarray]) -> bytes:
    """Of the values, whatever type holds them."""
    digest = xxhash.xxh3_128()
    for values in map(np.squeeze, arrays):
        digest.update(repr(values.shape).encode())
        for row in np.atleast_2d(values):
            digest.update(np.ascontiguousarray(row, np.float64).data)
    return digest.digest()


def _with_alpha(plain: Contents, alpha: Image.Image) -> Contents:
    if alpha.getextrema() == (255, 255):
        return plain
    return replace(plain, first=Frame(plain.first.image, upright(alpha, plain.orientation)))


def _with_samples(plain: Contents, values: np.ndarray) -> Contents:
    if values.dtype not in (np.uint8, bool) or values.ndim > 3:
        return replace(plain, unseen=_digest([values]))
    if values.ndim == 3 and values.shape[2] in (2, 4):
        return _with_alpha(plain, Image.fromarray(values[..., -1]))
    return plain


def _of_image(plain: Contents, image: Image.Image) -> Contents:
    if image.mode.startswith(("I", "F", "CMYK", "LAB")):
        return replace(plain, unseen=_digest([np.asarray(image)]))
    if image.mode == "P":
        plain = replace(plain, loss=Loss.PALETTE)
    if tables := getattr(image, "quantization", None):
        luma, chroma = (tables[image.layer[at][3]] for at in (0, -1))  # type: ignore[attr-defined]
        steps = np.array([luma, chroma], np.float32).reshape(2, 8, 8)
        is_halved = image.layer[0][1:3] != image.layer[-1][1:3]  # type: ignore[attr-defined]
        plain = replace(plain, loss=Loss.JPEG, steps=steps, is_chroma_halved=is_halved)
    if image.has_transparency_data:
        return _with_alpha(plain, image.convert("RGBA").getchannel("A"))
    return plain


def _by_pillow(plain: Contents, data: bytes) -> Contents:
    def later_frames() -> Iterator[Frame]:
        try:
            for frame in ImageSequence.Iterator(Image.open(io.BytesIO(data))):
                if count > 1:  # All, since `decode` passes over blank ones at the start.
                    shown = Frame(upright(in_memory.convert(frame.copy()), plain.orientation))
                    yield _of_image(replace(plain, first=shown), frame).first
        except Exception as error:
            raise PictureError(f"damaged {plain.format} file") from error

    image = Image.open(io.BytesIO(data))
    contents = _of_image(plain, image)
    count = getattr(image, "n_frames", 1)
    contents = replace(contents, frame_count=count, later_frames=later_frames)
    return _with_profile(contents, image) if count == 1 else contents


def _with_profile(contents: Contents, image: Image.Image) -> Contents:
    if image.mode != "RGB" or not (profile := image.info.get("icc_profile")):
        return contents
    return replace(contents, profile=profile, stored=image)


def _jpeg(plain: Contents, data: bytes) -> Contents:
    from PIL.JpegImagePlugin import JpegImageFile

    file = io.BytesIO(data)
    image = JpegImageFile(file)  # It stops at the first scan, past any thumbnail.
    end = data.find(b"\xff\xd9", file.tell())
    contents, attached = _with_profile(_of_image(plain, image), image), data[end:].rstrip(b"\0")
    if len(attached) > _PADDING_BYTES:
        return replace(contents, tags=xxhash.xxh3_128_digest(attached))
    return contents


def _png(plain: Contents, data: bytes) -> Contents:
    contents = _by_pillow(plain, data)
    if data[_PNG_DEPTH_AT] <= 8:
        return contents
    import imagecodecs

    if contents.frame_count > 1:
        return _sealed(plain, data)
    return replace(contents, unseen=_digest([imagecodecs.png_decode(data)]))


def _webp(plain: Contents, data: bytes) -> Contents:
    return replace(_by_pillow(plain, data), loss=Loss.UNSTATED if b"VP8 " in data else Loss.NONE)


def _avif(plain: Contents, data: bytes) -> Contents:
    import imagecodecs

    contents = replace(_by_pillow(plain, data), loss=Loss.UNSTATED)
    is_deep = imagecodecs.avif_decode(data).dtype != np.uint8
    return _sealed(contents, data) if is_deep or b"tmap" in data[:4096] else contents


def _heic(plain: Contents, data: bytes) -> Contents:
    file = import_extra("pillow_heif", "heic").open_heif(io.BytesIO(data))
    info, plain = file.info, replace(plain, loss=Loss.UNSTATED, frame_count=len(file))
    if file.has_alpha:
        plain = _with_samples(plain, np.asarray(file)[:, : file.size[0]])
    has_more = len(file) > 1 or info["bit_depth"] > 8 or info.get("depth_images") or info.get("aux")
    return _sealed(plain, data) if has_more else plain


def _jxl(plain: Contents, data: bytes) -> Contents:
    import imagecodecs

    values = imagecodecs.jpegxl_decode(data)
    if values.shape[:2] != plain.size[::-1]:  # frames or planes
        return _sealed(plain, data)
    return _with_samples(replace(plain, loss=Loss.UNSTATED), values)


def _netpbm(plain: Contents, data: bytes) -> Contents:
    """A longer file has deep samples, or a second picture."""
    width, height = plain.size
    is_plain = len(data) <= width * height * len(plain.first.image.mode) + _PADDING_BYTES
    return plain if is_plain and b"65535" not in data[:64] else _sealed(plain, data)


def _tiff(plain: Contents, data: bytes) -> Contents:
    import tifffile

    file: Any = tifffile.TiffFile(io.BytesIO(data))
    pages = [it for top in file.pages for it in (top, *(top.pages or ())) if not it.is_reduced]
    first = pages[0]
    colours = {2: 3, 3: 1, 5: 4, 6: 3, 8: 3, 9: 3}.get(first.photometric, 1)
    has_alpha = first.extrasamples in ((1,), (2,))
    # Of two bands the first alone is shown. Three or more are shown as colours.
    bands = 2 if colours == 1 and first.samplesperpixel - has_alpha == 2 else 1
    # ImageJ may list one page for a whole stack.
    listed = max(len(pages), file.series[0].size // first.size)
    plain = replace(plain, frame_count=listed * bands * first.imagedepth)
    if first is not file.pages.first or first.is_dng or listed > len(pages):
        return _sealed(plain, data)  # A camera's file has a preview first.
    if told := [first.tags.valueof(it) for it in _TELLING_TIFF_TAGS if it in first.tags]:
        plain = replace(plain, tags=xxhash.xxh3_128_digest(repr(told).encode()))
    plain = replace(plain, loss=_tiff_loss(first))
    is_shown = first.samplesperpixel == colours and first.photometric not in (5, 8, 9)
    if plain.frame_count == 1 and is_shown and first.dtype in (np.uint8, bool):
        return plain
    if has_alpha and first.planarconfig == 1 and first.dtype == np.uint8:
        plain = _with_alpha(plain, Image.fromarray(first.asarray()[..., -1]))
    palettes = [it.colormap for it in pages if it.colormap is not None]
    unseen = _digest(it for some in ((it.asarray() for it in pages), palettes) for it in some)
    return replace(plain, unseen=unseen)


def _tiff_loss(page: Any) -> Loss:
    if page.compression in _LOSSY_TIFF_COMPRESSIONS:
        return Loss.UNSTATED
    return Loss.PALETTE if page.colormap is not None else Loss.NONE


_READERS: dict[str, Callable[[Contents, bytes], Contents]] = {
    "JPEG": _jpeg,
    "PNG": _png,
    "WebP": _webp,
    "TIFF": _tiff,
    "AVIF": _avif,
    "HEIC": _heic,
    "JPEG XL": _jxl,
    "GIF": _by_pillow,
    "BMP": _by_pillow,
    "TGA": _by_pillow,
    "Netpbm": _netpbm,
}
