"""AVIF: the primary image or a frame, with the crop that Pillow and imagecodecs omit."""

import io
import math
import struct
from functools import partial

import numpy as np
from PIL import Image
from PIL.AvifImagePlugin import AvifImageFile

from steerdex.indexer.decoding.animation import later_frames, telling_frame
from steerdex.indexer.decoding.boxes import VERSION_BYTES, check_heif, children, find
from steerdex.indexer.decoding.colour_codes import (
    CODED_BYTES,
    ColourCodes,
    codes_to_apply,
    hdr_holdings,
    render_coded,
)
from steerdex.indexer.decoding.header import Header, count_pixels
from steerdex.indexer.decoding.holdings import Holdings
from steerdex.indexer.decoding.orientation import find_orientation
from steerdex.indexer.decoding.plugins import read_opened
from steerdex.indexer.decoding.samples import plain_encoding, render

# Up to four 16-bit planes in the decoder, then libavif's RGBA and Pillow's copy of that.
_DECODER_BYTES = 16
_TWELVE_BITS = 0x20  # in the third byte of an `av1C` box


def read(data: bytes, shortest_side: int | None) -> Header:
    check_heif(data)
    data = _with_one_association_box(_without_exif(data))
    image = AvifImageFile(io.BytesIO(data))
    plain, codes = read_opened(image), _codes(data)
    crop = _crop(data, image.size)

    def load() -> Image.Image:
        if codes:
            whole = _load_coded(data, codes)
        elif 2 * math.prod(image.size) > (Image.MAX_IMAGE_PIXELS or math.inf):  # Pillow refuses it
            whole = _load_large(data, image.info.get("icc_profile"))
        else:
            whole = plain.load()
        if image.is_animated:
            later = (
                (_load_coded(data, codes, number) for number in range(1, image.n_frames))
                if codes
                else later_frames(partial(AvifImageFile, io.BytesIO(data)))
            )
            whole = telling_frame(whole, later)
        if crop is None:
            return whole
        # `crop` would apply Pillow's pixel limit.
        cropped = Image.new(whole.mode, crop[2:], None)
        cropped.paste(whole, (-crop[0], -crop[1]))
        return cropped

    # Pillow hands over the rotation and mirror boxes as an Exif tag.
    orientation = find_orientation(image.info.get("exif"))
    pixel_bytes = (CODED_BYTES if codes else plain.pixel_bytes) + _DECODER_BYTES
    uncropped_bytes = int(count_pixels(image.size) * pixel_bytes)
    return Header(
        crop[2:] if crop else image.size, 0, load, orientation, fixed_bytes=uncropped_bytes
    )


def holdings(data: bytes) -> Holdings | None:
    return hdr_holdings(_codes(data), is_lossy=True)


def _codes(data: bytes) -> ColourCodes | None:
    colours = {it[:4]: it[4:] for it in _primary_properties(data, b"colr")}
    numbers = colours.get(b"nclx", b"")
    # libavif undoes a narrow range itself.
    stated = ColourCodes(*struct.unpack_from(">HH", numbers)) if len(numbers) >= 4 else None
    return codes_to_apply(stated, colours.get(b"prof") or colours.get(b"rICC"))


def _load_coded(data: bytes, codes: ColourCodes, frame: int = 0) -> Image.Image:
    """Pillow keeps 8 bits, of which an HDR curve spends half on highlights."""
    return render_coded(*_samples(data, frame), codes)


def _load_large(data: bytes, profile: bytes | None) -> Image.Image:
    values, full_scale = _samples(data, 0)
    return render(values, plain_encoding(values, profile)._replace(full_scale=full_scale))


def _samples(data: bytes, frame: int) -> tuple[np.ndarray, int]:
    """With the value that stands for white."""
    import imagecodecs

    values = imagecodecs.avif_decode(data, index=frame)
    if values.itemsize == 1:
        return values, 255
    # Not only the primary item's, since a grid leaves the depth to its cells.
    setups = find(data, b"meta", b"iprp", b"ipco", b"av1C")
    return values, 4095 if any(data[it.start + 2] & _TWELVE_BITS for it in setups) else 1023


def _without_exif(data: bytes) -> bytes:
    """Hide the Exif item: it has no say in the orientation, and a bad one fails the file."""
    for box in find(data, b"meta", b"iinf"):
        items = data[box.start : box.end]
        if b"Exif" in items:
            data = data[: box.start] + items.replace(b"Exif", b"skip") + data[box.end :]
    return data


def _with_one_association_box(data: bytes) -> bytes:
    """Early encoders wrote an `ipma` box for each item, which libavif now refuses."""
    boxes = find(data, b"meta", b"iprp", b"ipma")
    versions = {data[box.start : box.start + VERSION_BYTES] for box in boxes}
    if len(boxes) < 2 or len(versions) > 1:
        return data
    (properties,) = find(data, b"meta", b"iprp")
    tables = [data[box.start + VERSION_BYTES : box.end] for box in boxes]
    count = sum(int.from_bytes(table[:4]) for table in tables)
    entries = b"".join(table[4:] for table in tables)
    merged = _box(b"ipma", versions.pop() + count.to_bytes(4) + entries)
    rebuilt = _box(b"iprp", data[properties.start : boxes[0].offset] + merged)
    # Offsets into the file must stay true.
    padding = _box(b"free", bytes(properties.end - properties.offset - len(rebuilt) - 8))
    return data[: properties.offset] + rebuilt + padding + data[properties.end :]


def _box(kind: bytes, content: bytes) -> bytes:
    return struct.pack(">I4s", 8 + len(content), kind) + content


def _crop(data: bytes, size: tuple[int, int]) -> tuple[int, int, int, int] | None:
    """Left, top, width and height of the clean aperture, if there is a sound one."""
    apertures = _primary_properties(data, b"clap")
    if not apertures:
        return None
    fractions = list(struct.iter_unpack(">iI", apertures[0]))
    if len(fractions) != 4 or not all(denominator for _, denominator in fractions):
        return None
    # The offsets are those of the aperture's centre from the picture's.
    width, height, right, down = (numerator / denominator for numerator, denominator in fractions)
    left, top = int((size[0] - width) / 2 + right), int((size[1] - height) / 2 + down)
    if min(left, top) < 0 or not (1 <= width <= size[0] - left and 1 <= height <= size[1] - top):
        return None
    return left, top, int(width), int(height)


def _primary_properties(data: bytes, kind: bytes) -> list[bytes]:
    containers, primaries = find(data, b"meta", b"iprp", b"ipco"), find(data, b"meta", b"pitm")
    if not containers or not primaries:
        return []
    primary = int.from_bytes(data[primaries[0].start + VERSION_BYTES : primaries[0].end])
    numbers = _property_numbers(data, primary)
    return [
        data[box.start : box.end]
        for number, box in enumerate(children(data, containers[0]), start=1)
        if box.kind == kind and number in numbers
    ]


def _property_numbers(data: bytes, item: int) -> list[int]:
    for box in find(data, b"meta", b"iprp", b"ipma"):
        item_bytes = 4 if data[box.start] else 2
        number_bytes = 2 if data[box.start + 3] & 1 else 1
        number_mask = 2 ** (8 * number_bytes - 1) - 1  # The top bit says "essential".
        at = box.start + VERSION_BYTES + 4
        while at + item_bytes < box.end:
            first = at + item_bytes + 1
            end = first + data[first - 1] * number_bytes
            if int.from_bytes(data[at : at + item_bytes]) == item:
                return [
                    int.from_bytes(data[start : start + number_bytes]) & number_mask
                    for start in range(first, end, number_bytes)
                ]
            at = end
    return []
