"""Silences the decoders' warnings and log lines, in the decoding thread only.

`warnings.catch_warnings` swaps state that all threads share, so it cannot serve here. These
filters stay installed instead, and match nothing outside `with QUIET:`.
"""

import logging
import threading
import warnings

_LOGGERS = ("tifffile", "imagecodecs", "PIL.TiffImagePlugin")


class _Quiet(threading.local):
    is_on = False

    def __enter__(self) -> None:
        if not warnings.filters or warnings.filters[0][2] is not WarningWhileDecoding:
            warnings.simplefilter("ignore", WarningWhileDecoding)
        self.is_on = True

    def __exit__(self, *exception: object) -> None:
        self.is_on = False


class _MatchesWhileQuiet(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return QUIET.is_on


class WarningWhileDecoding(Warning, metaclass=_MatchesWhileQuiet):
    """To a warnings filter, the base class of whatever is warned inside `with QUIET:`."""


def _may_log(record: logging.LogRecord) -> bool:
    return not QUIET.is_on


QUIET = _Quiet()
for _name in _LOGGERS:
    logging.getLogger(_name).addFilter(_may_log)
