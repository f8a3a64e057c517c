"""OpenEXR: the colour channels of the first part, as linear light."""

import io
from collections.abc import Collection
from functools import partial

import numpy as np

from steerdex.indexer.decoding.child import CHILD_MEMORY, load_in_child
from steerdex.indexer.decoding.header import Header, count_pixels, import_extra
from steerdex.indexer.decoding.samples import Encoding, Samples

# A header does not tell which channels take only half of this.
_SAMPLE_BYTES = 4
# The chosen layer's four channels: joined, in the pipe, and here.
_LAYER_BYTES = 3 * 4 * _SAMPLE_BYTES


def read(data: bytes, shortest_side: int | None) -> Header:
    parts = import_extra("OpenEXR", "exr").File(io.BytesIO(data), header_only=True).parts
    sizes = [_size(*part.header["dataWindow"]) for part in parts]
    # OpenEXR reads every channel of every part.
    samples = sum(
        count_pixels(size) * len(part.header["channels"])
        for part, size in zip(parts, sizes, strict=True)
    )
    fixed = CHILD_MEMORY + len(data) + _SAMPLE_BYTES * samples
    return Header.of_samples(
        sizes[0], _LAYER_BYTES, partial(load_in_child, _load, data), fixed_bytes=fixed
    )


def _size(first: np.ndarray, last: np.ndarray) -> tuple[int, int]:
    return int(last[0]) - int(first[0]) + 1, int(last[1]) - int(first[1]) + 1


def _load(data: bytes) -> Samples:
    # OpenEXR would join R, G, B and A itself, but only where all are of one type.
    file = import_extra("OpenEXR", "exr").File(io.BytesIO(data), separate_channels=True)
    if file.parts[0].part_index != 0:  # It drops a part that it cannot read.
        raise ValueError("the first part is damaged")
    channels = {name: channel.pixels for name, channel in file.channels().items()}
    # A layer's prefix is its path and a dot, or nothing for the main layer.
    prefixes = [name[:-1] for name in channels if name.split(".")[-1] == "R"]
    layers = {
        prefix.removesuffix("."): [prefix + it for it in "RGBA" if prefix + it in channels]
        for prefix in prefixes
        if {prefix + "G", prefix + "B"} <= channels.keys()
    }
    if layers:
        names = layers[_first_of(layers, "", "RGBA", "RGB", "Combined")]
        encoding = Encoding("RGB", is_linear=True, is_premultiplied=True)
        return Samples(np.dstack([channels[it] for it in names]), encoding)
    name = _first_of(channels, "Y")
    if name != "A" and "A" in channels:
        return Samples(
            np.dstack([channels[name], channels["A"]]), Encoding("L", is_premultiplied=True)
        )
    return Samples(channels[name], Encoding("L"))


def _first_of(names: Collection[str], *preferred: str) -> str:
    """A preferred name, also as the end of a layer's path; failing that, any but alpha."""
    matches = (name for want in preferred for name in names if name.split(".")[-1] == want)
    return next(matches, min(names, key=lambda name: name == "A"))
