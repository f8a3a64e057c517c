"""The globs of --include and --exclude."""

import fnmatch
import os
import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import product

from steerdex.store.errors import UsageError

# In characters: of a pattern, and of all that its lists stand for, which multiply.
_LONGEST_PATTERN = 4096
_LONGEST_SPELLED_OUT = 100_000
_LIST = re.compile(r"(\{[^{},]*+,[^{}]*+\})")


def check_patterns(patterns: Iterable[str]) -> None:
    """Refuse a pattern that is too large to match with."""
    for pattern in patterns:
        _globs(pattern)


@lru_cache
def matcher(patterns: tuple[str, ...], root: bytes) -> Callable[[bytes], bool] | None:
    """Match the end of a path in a root, in any case: "*.png", "old" and "old/*.png" all work."""
    if not patterns:
        return None
    globs = [glob for pattern in patterns for glob in _globs(pattern)]
    globs += [glob.replace("/**/", "/") for glob in globs if "/**/" in glob]
    # A shell completes a path together with the way to the root.
    parts = _composed(root).replace(os.sep, "/").strip("/").lower().split("/")
    ways = ["/".join(parts[first:]) + "/" for first in range(len(parts))]
    from_root = [glob[len(way) :] for glob in globs for way in ways if glob.lower().startswith(way)]

    def either(chosen: list[str]) -> Callable[[str], object]:
        return re.compile("|".join(map(fnmatch.translate, chosen)) or "(?!)", re.IGNORECASE).match

    # A pattern without a slash sees the name alone, or "*color*" would take all of "watercolor/".
    by_name = either([glob for glob in globs if "/" not in glob])
    by_path = either(
        [start + glob for glob in globs if "/" in glob for start in ("", "*/")] + from_root
    )

    def matches(inner: bytes) -> bool:
        path = _composed(inner)
        return bool(by_name(path.rpartition("/")[2]) or by_path(path))

    return matches


def _composed(name: str | bytes) -> str:
    """A Mac stores "é" as a letter and an accent, and a keyboard types it as one character."""
    return unicodedata.normalize("NFC", os.fsdecode(name))


def _globs(pattern: str) -> list[str]:
    """The pattern as it stands, and with each of its {a,b} lists spelled out."""
    named = f"the pattern {pattern[:40]!r}{'...' * (len(pattern) > 40)}"
    if len(pattern) > _LONGEST_PATTERN:
        raise UsageError(f"{named} is over {_LONGEST_PATTERN} characters; give several short ones")
    glob = re.sub(r"^(\./|\*\*/)+", "", _composed(pattern).replace(os.sep, "/")).strip("/")
    choices = [
        (part, *part[1:-1].split(",")) if at % 2 else (part,)
        for at, part in enumerate(_LIST.split(glob))
    ]
    globs, length = [], 0
    for chosen in product(*choices):
        globs.append("".join(chosen))
        length += len(globs[-1]) + 1
        if length > _LONGEST_SPELLED_OUT:
            raise UsageError(f"{named} has too many choices; use fewer {{a,b}} lists, or * or [ab]")
    return globs
