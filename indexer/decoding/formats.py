"""The formats of pictures, and how each is known by its first bytes."""

import re
from collections.abc import Callable
from functools import cache
from pkgutil import resolve_name
from typing import Any, NamedTuple

from steerdex.indexer.decoding.header import Header
from steerdex.indexer.decoding.holdings import Holdings
from steerdex.indexer.decoding.unread import DRAWINGS, UNREAD_FORMATS
from steerdex.store.errors import PictureError

# Enough for every signature, and for the comments that precede the size in a Netpbm file.
HEAD_BYTES = 1024


class Format(NamedTuple):
    name: str
    reader: str  # "module:function" in this package, imported on first use; or none
    suffixes: str
    signature: bytes  # a regular expression
    teller: str = ""  # of `holdings`, named as the reader is

    def read(self, data: bytes, shortest_side: int | None) -> Header:
        self.check_is_read()
        return _function(self.reader)(data, shortest_side)

    def check_is_read(self) -> None:
        if not self.reader:
            raise PictureError(f"{self.name} is not read; convert it to PNG or TIFF")

    def holdings(self, data: bytes) -> Holdings | None:
        """None where the reader has nothing to tell."""
        return _function(self.teller)(data) if self.teller else None


@cache
def _function(name: str) -> Callable[..., Any]:
    return resolve_name(f"{__package__}.{name}")


NETPBM_GAP = rb"(?:\s|#[^\r\n]*+)++"
_NETPBM_SIZE = (NETPBM_GAP + rb"\d++") * 2
_NETPBM_MAXIMUM = NETPBM_GAP + rb"\d{1,5}"
# These go on past the magic number, because "P1" or "BM" may as well begin a sentence.
_NETPBM = b"|".join(
    [
        rb"P1" + _NETPBM_SIZE + NETPBM_GAP + rb"(?:[01\s]{32}|[01\s]+\Z)",
        rb"P[23]" + _NETPBM_SIZE + _NETPBM_MAXIMUM + NETPBM_GAP + rb"(?:[\d\s]{32}|[\d\s]+\Z)",
        rb"P4" + _NETPBM_SIZE + rb"(?:\n|\s.{0,64}[^\s -~])",
        rb"P[56]" + _NETPBM_SIZE + _NETPBM_MAXIMUM + rb"(?:\n|\s.{0,64}[^\s -~])",
    ]
)
_BMP = rb"BM.{12}[\x0c\x10\x28\x34\x38\x40\x6c\x7c]\0\0\0"
_AVIF = rb"....ftyp(?:avi[fs]|m[is]f1(?:....){1,8}avi[fs])"
_HEIC = rb"....ftyp(?:hei[cxms]|hev[cx]|m[is]f1)"
_JPEG_2000 = rb"\0\0\0\x0cjP  \r\n\x87\n....ftyp(?!mjp2)|\xff\x4f\xff\x51"
# With the first entry of its list, whose picture lies within 64 KiB of the start.
_ICO = rb"\0\0\x01\0[^\0]\0...[\0\xff][\0\x01]\0[\0\x01\x04\x08\x10\x18\x20]\0...\0[^\0].\0\0"
_PCX = rb"\x0a[\0\x02\x03\x05]\x01[\x01\x02\x04\x08].{61}[\x01\x03\x04]"
_SGI = rb"\x01\xda[\0\x01][\x01\x02]\0[\x01-\x03]"
_RAW = (
    rb"II\*\0....(?:CR\x02|IIII)|IIR[OS]\x08\0|MMOR\0\0|IIU\0|FUJIFILMCCD-RAW|\0MRM"
    rb"|II\x1a\0\0\0HEAPCCDR|....ftypcrx "
)
_RAW_SUFFIXES = (
    ".3fr .arw .cr2 .cr3 .crw .dcr .dng .erf .fff .iiq .kdc .mef .mos .mrw .nef .nrw .orf .pef"
    " .raf .rw2 .rwl .sr2 .srf .srw"
)

# The first match wins. The common formats lead, so that the others are seldom compiled.
_SIGNED_FORMATS = (
    Format("JPEG", "jpeg:read", ".jpg .jpeg .jpe .jfif .mpo", rb"\xff\xd8\xff"),
    Format("PNG", "png:read", ".png .apng", rb"\x89PNG\r\n\x1a\n", "png:holdings"),
    Format("WebP", "webp:read", ".webp", rb"RIFF....WEBP"),
    Format("camera RAW", "raw:read", _RAW_SUFFIXES, _RAW),
    Format("TIFF", "tiff:read", ".tif .tiff", rb"II[*+]\0|MM\0[*+]"),
    Format("AVIF", "avif:read", ".avif .avifs", _AVIF, "avif:holdings"),
    Format("HEIC", "heic:read", ".heic .heif .hif", _HEIC, "heic:holdings"),
    Format("JPEG XL", "jxl:read", ".jxl", rb"\xff\x0a|\0\0\0\x0cJXL \r\n\x87\n"),
    Format("EXR", "exr:read", ".exr", rb"v/1\x01"),
    Format("GIF", "plugins:read_gif", ".gif", rb"GIF8[79]a.{0,900}?[\0-\x08]"),
    Format("BMP", "plugins:read_bmp", ".bmp", _BMP),
    Format("Netpbm", "plugins:read_netpbm", ".pbm .pgm .ppm .pnm", _NETPBM),
    Format(
        "JPEG 2000",
        "jpeg2000:read",
        ".jp2 .j2k .j2c .jpc .jpf .jpx",
        _JPEG_2000,
        "jpeg2000:holdings",
    ),
    Format("Photoshop", "psd:read", ".psd .psb", rb"8BPS\0[\x01\x02]", "psd:holdings"),
    Format("DDS", "dds:read", ".dds", rb"DDS \x7c\0\0\0", "dds:holdings"),
    Format("ICO", "ico:read", ".ico", _ICO, "ico:holdings"),
    Format("Radiance HDR", "radiance:read", ".hdr .rgbe", rb"#\?(?:RADIANCE|RGBE)\s"),
    Format("QOI", "minor:read_qoi", ".qoi", rb"qoif.{8}[\x03\x04][\0\x01]", "minor:qoi_holdings"),
    Format("PCX", "minor:read_pcx", ".pcx", _PCX, "minor:pcx_holdings"),
    Format("SGI", "minor:read_sgi", ".sgi", _SGI, "minor:sgi_holdings"),
    *(Format(name, "", suffixes, mark) for name, suffixes, mark in UNREAD_FORMATS),
)
# TGA has no magic number: only a file that is already taken for a picture is tried as one.
_TGA = Format(
    "TGA",
    "plugins:read_tga",
    ".tga",
    rb".(?:\x01[\x01\x09]|[\0\x01][\x02\x03\x0a\x0b]).{13}[\x01\x08\x10\x18\x20]",
)
_FORMATS = (
    *_SIGNED_FORMATS,
    _TGA,
    *(Format(name, "", suffixes, mark) for name, suffixes, mark in DRAWINGS),
)

PICTURE_SUFFIXES = frozenset(suffix for known in _FORMATS for suffix in known.suffixes.split())


def looks_like_picture(head: bytes) -> bool:
    """Whether a file's first `HEAD_BYTES` bytes carry the signature of a picture."""
    return identify(head) in _SIGNED_FORMATS


def refuse_unread(head: bytes) -> None:
    """Raise `PictureError` for a format that is not read, before the rest of its file is."""
    if known := identify(head):
        known.check_is_read()


def identify(data: bytes) -> Format | None:
    return next((it for it in _FORMATS if re.match(it.signature, data, re.DOTALL)), None)
