"""Uploaded queries, kept in memory under an id so that an address can name one."""

import hashlib
import threading
from collections import OrderedDict
from typing import NamedTuple

from steerdex import SteerdexError

MAX_UPLOAD_BYTES = 100 << 20  # a camera's raw file fits
MAX_KEPT_BYTES = 256 << 20
MAX_KEPT_UPLOADS = 200  # so that tiny ones cannot pile up either
PREFIX = "upload-"


class UploadExpiredError(SteerdexError):
    """An upload that made room for newer ones, or that an earlier run of the server had."""


class Upload(NamedTuple):
    data: bytes
    name: str
    width: int
    height: int


class Uploads:
    """The most recently used uploads. Threads may share it."""

    def __init__(self) -> None:
        self._kept: OrderedDict[str, Upload] = OrderedDict()
        self._lock = threading.Lock()

    def keep(self, upload: Upload) -> str:
        """The id follows from the bytes, so uploading a file again revives its addresses."""
        id = PREFIX + hashlib.sha256(upload.data).hexdigest()[:32]
        with self._lock:
            self._kept[id] = upload
            self._kept.move_to_end(id)
            while (
                len(self._kept) > MAX_KEPT_UPLOADS
                or sum(len(it.data) for it in self._kept.values()) > MAX_KEPT_BYTES
            ):
                self._kept.popitem(last=False)
        return id

    def get(self, id: str) -> Upload:
        with self._lock:
            if id not in self._kept:
                raise UploadExpiredError(
                    "the uploaded picture has expired, since uploads are kept only in memory; "
                    "upload it again"
                )
            self._kept.move_to_end(id)
            return self._kept[id]
