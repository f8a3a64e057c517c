"""Real pictures for the benchmarks, and ways to get more files out of them."""

import shutil
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import xxhash
from PIL import Image

from steerdex.collection.search.queries import pictures_in
from steerdex.indexer.extraction import content_of, extract
from steerdex.native.threads import in_parallel
from steerdex.store.layouts import WHOLE
from steerdex.store.segments import Records
from steerdex.store.settings import Settings

_START_OF_IMAGE, _COMMENT = b"\xff\xd8", b"\xff\xfe"


def label(path: Path) -> str:
    return path.parent.name


def rgb(path: Path) -> Image.Image:
    with Image.open(path) as image:
        return image.convert("RGB")


def percent(outcomes: Iterable[float]) -> float:
    return 100 * float(np.mean(list(outcomes)))


def digest(paths: Iterable[Path]) -> str:
    """A short name for what these files hold, under which to keep what is made from them."""
    return xxhash.xxh32_hexdigest(b"".join(content_of(it.read_bytes()) for it in paths))


def keep(file: Path, make: Callable[[], bytes]) -> None:
    """Make the file unless it is there. An interrupted run leaves no half of one."""
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        (draft := file.with_suffix(".part")).write_bytes(make())
        draft.replace(file)


def records_of(paths: Sequence[Path]) -> list[Records]:
    def describe(path: Path) -> Records:
        data = path.read_bytes()
        return extract(data, content_of(data), [WHOLE], settings=Settings()).records[0]

    return in_parallel(describe, paths)


def distinct_pictures(folders: Sequence[Path]) -> list[Path]:
    """One file for each content, shuffled so that any slice is a fair sample."""
    found = (path for folder in folders for path in pictures_in(folder))
    paths = list({content_of(path.read_bytes()): path for path in found}.values())
    if not paths:
        raise SystemExit(f"no pictures in {', '.join(map(str, folders))}")
    return [paths[at] for at in np.random.default_rng(0).permutation(len(paths))]


def with_comment(jpeg: bytes, text: str) -> bytes:
    """The same pixels under another content hash, so that an index cannot take it for a copy."""
    if not jpeg.startswith(_START_OF_IMAGE):
        raise ValueError("only a JPEG can take a comment segment")
    comment = text.encode()
    return _START_OF_IMAGE + _COMMENT + (len(comment) + 2).to_bytes(2) + comment + jpeg[2:]


def copy_into(folder: Path, paths: Sequence[Path]) -> list[Path]:
    folder.mkdir(parents=True)
    return [
        Path(shutil.copyfile(path, folder / f"{at:06}{path.suffix}"))
        for at, path in enumerate(paths)
    ]


def multiply_into(folder: Path, paths: Sequence[Path], count: int) -> list[Path]:
    """`count` files of contents never seen before, made from the JPEGs among `paths` in turn."""
    jpegs = [path for path in paths if path.suffix.lower() in (".jpg", ".jpeg")]
    if not jpegs:
        raise SystemExit("this benchmark needs some JPEGs among its pictures")
    folder.mkdir(parents=True)
    files = [folder / f"{at:06}.jpg" for at in range(count)]
    for at, file in enumerate(files):
        file.write_bytes(with_comment(jpegs[at % len(jpegs)].read_bytes(), str(file)))
    return files
