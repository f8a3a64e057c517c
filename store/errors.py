"""Every failure that steerdex expects. Each message names the cause and the next step."""

import errno


class SteerdexError(Exception):
    """The base of all expected failures."""


class UsageError(SteerdexError, ValueError):
    """An option or argument that cannot be right."""


class RegionError(UsageError):
    """A region that does not fit its picture."""


class PictureError(SteerdexError):
    """A picture that cannot be read or described."""


class MissingDecoderError(PictureError):
    """A picture whose format needs an extra that is not installed."""


class ResourceError(PictureError):
    """A picture that failed for want of memory or a process. Another try may succeed."""


class IndexNotFoundError(SteerdexError):
    """No index where one was expected."""


class UnknownPictureError(SteerdexError, LookupError):
    """An id that the index does not have, or does not have any more."""


class FormatError(SteerdexError):
    """An index of a format or with settings that cannot be used here."""


class IndexBusyError(SteerdexError):
    """Another writer holds the index."""


class StorageError(SteerdexError):
    """The index cannot be read or written: a full disk, a read-only folder."""


class NoRoomError(StorageError):
    """The disk is full, or the user's share of it."""


class DamagedIndexError(SteerdexError):
    """A file of the index is missing, cut short or altered."""

    def __init__(self, file: object, fault: str) -> None:
        super().__init__(f"{file} {fault}; run `idx check --repair`")
        self.file = str(file)
        self.fault = fault


class DamagedCatalogError(DamagedIndexError, StorageError):
    """The catalog is, so nothing that it says can be relied on."""


def storage_error(action: str, error: OSError, advice: str) -> StorageError:
    if error.errno in (errno.EMFILE, errno.ENFILE):
        advice = "close some, or raise the limit with `ulimit -n`"
    kind = NoRoomError if error.errno in (errno.ENOSPC, errno.EDQUOT) else StorageError
    return kind(f"cannot {action}: {error.strerror or error}; {advice}")
