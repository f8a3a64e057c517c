"""What the timing benchmarks share: the pictures, the kept indexes, and scratch space."""

import argparse
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import synthetic
from samples import distinct_pictures

from steerdex import Index
from steerdex.store.files import DATA_FOLDER

_HELD_OUT = 0.05  # of the pictures, to be queries that no index has seen


@dataclass(frozen=True)
class Bench:
    pictures: list[Path]
    queries: list[Path]
    work: Path  # kept between runs
    scratch: Path
    repeats: int

    def query(self, number: int) -> Path:
        return self.queries[number % len(self.queries)]

    def new_path(self) -> Path:
        return Path(mkdtemp(dir=self.scratch), "new")

    def synthetic(self, count: int) -> Index:
        return synthetic.kept(self.work, count, self.pictures)

    @contextmanager
    def clone(self, count: int) -> Iterator[Index]:
        """A kept index that may be written to. Data files never change, so links to them do."""
        kept = self.synthetic(count).path
        # Beside the original, or it would count as moved.
        with TemporaryDirectory(prefix="clone-", dir=self.work) as folder:
            shutil.copytree(kept, folder, copy_function=_link_or_copy, dirs_exist_ok=True)
            yield Index(folder)


def _link_or_copy(source: str, target: str) -> None:
    if Path(source).parent.name == DATA_FOLDER:
        os.link(source, target)
    else:
        # With its time, or the first writer would read the whole catalog, as after any copy.
        with open(shutil.copy2(source, target), "r+b") as copy:
            os.fsync(copy.fileno())  # or the first timed commit would flush it


def parser_with(description: str, repeats: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folders", type=Path, nargs="+", help="a few thousand small pictures")
    parser.add_argument("--work", type=Path, help="keeps models and large indexes between runs")
    parser.add_argument("--repeats", type=int, default=repeats, help="default: %(default)s")
    return parser


@contextmanager
def bench_of(given: argparse.Namespace) -> Iterator[Bench]:
    pictures = distinct_pictures(given.folders)
    cut = max(1, round(_HELD_OUT * len(pictures)))
    if given.work:
        given.work.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="scratch-", dir=given.work) as folder:
        scratch = Path(folder).resolve()
        work = given.work.resolve() if given.work else scratch
        yield Bench(pictures[cut:], pictures[:cut], work, scratch, given.repeats)
