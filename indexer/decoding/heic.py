"""HEIC: the primary image, which libheif crops and turns upright."""

import io
from typing import Any

import numpy as np
from PIL import Image

from steerdex.indexer.decoding.boxes import check_heif
from steerdex.indexer.decoding.colour_codes import (
    CODED_BYTES,
    ColourCodes,
    codes_to_apply,
    hdr_holdings,
    render_coded,
)
from steerdex.indexer.decoding.header import Header, import_extra
from steerdex.indexer.decoding.holdings import Holdings
from steerdex.indexer.decoding.samples import plain_encoding, render

# libheif's planes, their turned copy and its RGB output, for each byte of depth.
_DECODER_BYTES = 6


def read(data: bytes, shortest_side: int | None) -> Header:
    check_heif(data)
    primary = _primary(data)
    if codes := _codes(primary):
        primary = _primary(data, convert_hdr_to_8bit=False, hdr_to_16bit=False)
    bits = primary.info["bit_depth"]

    def load() -> Image.Image:
        values = np.asarray(primary)[:, : primary.size[0]]
        if codes:
            return render_coded(values, 2**bits - 1, codes, primary.premultiplied_alpha)
        encoding = plain_encoding(values, primary.info.get("icc_profile"))
        return render(values, encoding._replace(is_premultiplied=primary.premultiplied_alpha))

    pixel_bytes = _DECODER_BYTES * (1 if bits <= 8 else 2) + (CODED_BYTES if codes else 0)
    return Header(primary.size, pixel_bytes, load)


def holdings(data: bytes) -> Holdings | None:
    return hdr_holdings(_codes(_primary(data)), is_lossy=True)


def _primary(data: bytes, **options: bool) -> Any:
    # Not as a Pillow plugin, which would change what `Image.open` does for the whole process.
    file = import_extra("pillow_heif", "heic").open_heif(io.BytesIO(data), **options)
    return file[file.primary_index]


def _codes(primary: Any) -> ColourCodes | None:
    told = primary.info.get("nclx_profile")
    stated = (
        ColourCodes(told["color_primaries"], told["transfer_characteristics"]) if told else None
    )
    return codes_to_apply(stated, primary.info.get("icc_profile"))
