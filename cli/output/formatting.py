"""Names and numbers as text for people."""

import os
import re
import shlex
import sys
from pathlib import Path

# What could move the cursor, start a line or reorder the text around it.
_UNSAFE = "\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069"
# A backslash is doubled, so that no name reads like another's escape. Windows has it in every path,
# and allows no tab or newline in a name.
UNSAFE_IN_A_PIPE = re.compile(f"[{_UNSAFE}]" if os.sep == "\\" else rf"[{_UNSAFE}\\]")
_UNSAFE_ON_A_SCREEN = re.compile(f"[{_UNSAFE}\ud800-\udfff]")
# What cmd or PowerShell acts on even between double quotes.
_UNQUOTABLE_ON_WINDOWS = re.compile('[%!$`"\u201c-\u201e]')


def escape(text: object, unsafe: re.Pattern[str] = _UNSAFE_ON_A_SCREEN) -> str:
    """Text with control characters, and bytes that are no characters, spelled out."""
    return unsafe.sub(lambda found: ascii(found[0])[1:-1].replace("udc", "x"), str(text))


def short_path(path: Path) -> str:
    """A path for people: from the current folder, if it lies below it."""
    here = os.path.join(os.getcwd(), "")
    return escape(str(path).removeprefix(here) if os.path.dirname(here[:-1]) else path)


def shell_words(words: list[str]) -> str | None:
    """Words to paste into a shell, or None if no quoting would keep them as they are."""
    if sys.platform != "win32":
        return shlex.join(words)
    if any(map(_UNQUOTABLE_ON_WINDOWS.search, words)):
        return None
    return " ".join(word if re.fullmatch(r"[\w:\\.-]+", word) else f'"{word}"' for word in words)


def distinct_folders(paths: list[Path]) -> list[str]:
    """Each file's folder, from where the paths part: that is what tells copies apart."""
    folders = [path.parent.parts for path in paths]
    levels = list(zip(*folders, strict=False))
    shared = next((at for at, names in enumerate(levels) if len(set(names)) > 1), len(levels) - 1)
    return [os.path.join(*parts[shared:]) for parts in folders]


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"


def format_size(byte_count: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if byte_count < 1024 or unit == "GiB":
            break
        byte_count /= 1024
    return f"{byte_count:.{0 if unit == 'B' else 1}f} {unit}"
