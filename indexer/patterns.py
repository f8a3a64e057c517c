"""The globs of --include and --exclude."""

import fnmatch
import os
import re
from collections.abc import Callable
from functools import lru_cache


@lru_cache
def matcher(patterns: tuple[str, ...]) -> Callable[[bytes], bool] | None:
    """Match the end of a path in a root, in any case: "*.png", "old" and "old/*.png" all work."""
    if not patterns:
        return None
    globs = [re.sub(r"^(\./|\*\*/)+", "", p.replace(os.sep, "/")).strip("/") for p in patterns]
    globs += [glob.replace("/**/", "/") for glob in globs]

    def either(chosen: list[str]) -> Callable[[str], object]:
        return re.compile("|".join(map(fnmatch.translate, chosen)) or "(?!)", re.IGNORECASE).match

    # A pattern without a slash sees the name alone, or "*color*" would take all of "watercolor/".
    by_name = either([glob for glob in globs if "/" not in glob])
    by_path = either([start + glob for glob in globs if "/" in glob for start in ("", "*/")])

    def matches(inner: bytes) -> bool:
        path = os.fsdecode(inner)
        return bool(by_name(path.rpartition("/")[2]) or by_path(path))

    return matches
