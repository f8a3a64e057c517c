"""Kill each kind of write at random moments, and see that the index loses nothing.

    python benchmarks/kill.py [--kills 1000] [--seed 0]

One index lives through many rounds, so commands also start on what a kill left behind. Now and then
its catalog is harmed, and the repair is killed. In between, a copy of the tests' index of format 1
is upgraded, with one root offline. To put the kills among the writes, commits and merges come far
sooner than usual, and the fit, which only computes, is replaced by a cheap one that still depends
on the collection.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # its threads do not survive a fork

import argparse
import gc
import random
import select
import shutil
import signal
import sqlite3
import sys
import tempfile
import time
import traceback
import zlib
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from importlib import import_module
from itertools import count
from pathlib import Path
from unittest import mock

import numpy as np
from PIL import Image
from sqlalchemy import Engine, event

from steerdex import Index
from steerdex.collection import fitting, rewriting
from steerdex.collection.ingest import batches, merger
from steerdex.indexer.extraction import content_of
from steerdex.indexer.signature import SPACES, Projection
from steerdex.store.catalog import Catalog
from steerdex.store.database import CATALOG_NAME, LEDGER_NAME
from steerdex.store.records import SIGNATURE_LENGTH
from steerdex.store.snapshot import Snapshot

COMMANDS = ("add", "update", "compact")
KINDS = (*COMMANDS, "repair", "upgrade")
FORMAT_1 = Path(__file__).parents[1] / "tests" / "format_1"
USUAL_FILES = 24
ROUNDS_PER_INDEX = 60  # then a new one is begun, so that its creation is killed too
ROUNDS_PER_FULL_RUN = 12
ROUNDS_PER_REPAIR = 4
ROUNDS_PER_UPGRADE = 8

Listed = dict[Path, str]  # the id of each file


class Folder:
    """Pictures that keep changing."""

    def __init__(self, path: Path, chance: random.Random) -> None:
        self.path = path
        self._chance = chance
        self._names = count()

    def files(self) -> list[Path]:
        return sorted(self.path.rglob("*.png"))

    def ids(self) -> Listed:
        return {path: content_of(path.read_bytes()).hex() for path in self.files()}

    def change(self) -> None:
        self._paint(self._new_path())
        for _ in range(self._chance.randint(2, 7)):
            files = self.files()
            file, action = self._chance.choice(files), self._chance.random()
            if len(files) > USUAL_FILES:
                file.unlink()
            elif action < 0.6:
                self._paint(self._new_path() if action < 0.4 else file)
            else:
                (shutil.move if action < 0.85 else shutil.copy)(file, self._new_path())

    def move(self) -> None:
        self.path = self.path.rename(self.path.with_name(f"pictures{next(self._names)}"))

    def _new_path(self) -> Path:
        folder = self.path / f"folder{self._chance.randrange(3)}"
        folder.mkdir(parents=True, exist_ok=True)
        return folder / f"{next(self._names)}.png"

    def _paint(self, path: Path) -> None:
        Image.frombytes("RGB", (24, 24), self._chance.randbytes(24 * 24 * 3)).save(path)


def cheap_fit(descriptors: np.ndarray, _halves: np.ndarray) -> dict[str, Projection]:
    shift = zlib.crc32(descriptors.tobytes()) % 100
    return {
        space: Projection(np.zeros(n, np.float32), np.eye(n, SIGNATURE_LENGTH, -shift, np.float16))
        for space, n in SPACES.items()
    }


def announce_first_write(pipe: int) -> None:
    """Send a byte when a data file is made or the catalog is changed."""
    waiting = [b"!"]

    def note(is_write: bool) -> None:
        if is_write and waiting:
            os.write(pipe, waiting.pop())

    @event.listens_for(Engine, "before_cursor_execute")
    def on_statement(_connection: object, _cursor: object, statement: str, *_: object) -> None:
        note(statement.lstrip().startswith(("INSERT", "UPDATE", "DELETE", "CREATE TABLE")))

    sys.addaudithook(lambda name, about: note(name == "open" and str(about[0]).endswith(".draft")))


def run(command: Callable[[], object], delay: float | None) -> float | None:
    """Run in a child, to be killed `delay` seconds after its first write.

    Returns None if the kill landed, and otherwise how long the child went on after that write.
    """
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            announce_first_write(writing)
            command()
            os.write(writing, b".")
            os._exit(0)
        finally:
            traceback.print_exc()
            os._exit(1)
    os.close(writing)
    with open(reading, "rb", buffering=0) as pipe:
        has_begun, start = pipe.read(1) == b"!", time.monotonic()
        if has_begun and not select.select([pipe], [], [], delay)[0]:
            os.kill(child, signal.SIGKILL)
        seconds = time.monotonic() - start
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        has_returned = pipe.read(1) == b"."
    assert status in (0, -signal.SIGKILL), "the command failed"
    return None if status and not has_returned else seconds


def listed(index: Index) -> Listed:
    return {entry.path: entry.id for entry in index.list()} if index.exists else {}


def verify(index: Index, before: Listed, on_disk: Listed) -> None:
    after = listed(index)
    for path, content in before.items():
        if path in on_disk:
            assert after.get(path) in (content, on_disk[path]), f"{path} is lost"
        elif content in on_disk.values():
            assert content in after.values(), f"{path} was moved, and is lost"
    if index.exists:
        assert index.check() == ([], [], []), index.check()
        with Catalog(index.path) as catalog:
            snapshot = Snapshot.of(catalog)
        for segment in snapshot.segments:
            assert snapshot.fit_file
            for space in SPACES:
                fitted = Projection.read(snapshot.fit_file, space)
                expected = fitted.signatures(segment.column("descriptors"))
                assert np.array_equal(segment.signatures(space), expected), (
                    "another fit's signatures"
                )


class Killer:
    def __init__(self, chance: random.Random) -> None:
        self.landed: Counter[str] = Counter()
        self._chance = chance
        self._spans = dict.fromkeys(KINDS, 0.1)  # follows how long each kind goes on writing

    def attempt(self, kind: str, command: Callable[[], object]) -> None:
        spans = self._spans
        if (seconds := run(command, self._chance.uniform(0, spans[kind]))) is None:
            self.landed[kind] += 1
            spans[kind] *= 1.03  # so that the last steps are reached too
        else:
            spans[kind] = (3 * spans[kind] + seconds) / 4


def harm(index: Index, chance: random.Random) -> None:
    """Ruin the catalog, the ledger or both. With both, the paths can still be read."""
    catalog, how = index.path / CATALOG_NAME, chance.choice(["deleted", "cut", "ledger", "both"])
    if how == "deleted":
        catalog.unlink()
    elif how == "cut":
        os.truncate(catalog, chance.randrange(catalog.stat().st_size // 2))
    else:
        (index.path / LEDGER_NAME).unlink()
    if how == "both":
        with closing(sqlite3.connect(catalog)) as connection, connection:
            connection.execute("DELETE FROM records")


def repair(index: Index, on_disk: Listed, chance: random.Random, killer: Killer) -> None:
    """A repair that was killed need not leave a sound index, but the next must."""
    before = listed(index)
    harm(index, chance)
    killer.attempt("repair", lambda: index.check(repair=True))
    with mock.patch.object(batches, "extract", side_effect=AssertionError("a record was lost")):
        assert not index.check(repair=True).lost, "an offline picture's record is lost"
    verify(index, before, on_disk)


def upgrade(home: Path, killer: Killer) -> None:
    """One that was killed is killed again, and then finished."""
    index = Index(shutil.copytree(FORMAT_1, home) / "index")
    shutil.rmtree(home / "scenes")
    before = listed(index)
    for _ in range(2):
        killer.attempt("upgrade", index.update)
        verify(index, before, before)
    index.update()
    assert listed(index) == before and index.status().outdated == 1, "the upgrade did not finish"
    shutil.rmtree(home)


def live_and_die(home: Path, chance: random.Random, killer: Killer, kills: int) -> None:
    """The rounds of one index."""
    folder, index = Folder(home / "pictures", chance), Index(home / ".idx")
    landed = killer.landed
    commands = {
        "add": lambda: index.add(folder.path),
        "update": index.update,
        "compact": index.compact,
    }

    def attempt(name: str) -> None:
        before = listed(index)
        killer.attempt(name, commands[name])
        verify(index, before, folder.ids())

    def finish() -> None:
        run(commands["add"], None)
        assert listed(index) == folder.ids(), "a full run did not catch up"

    for number in range(1, ROUNDS_PER_INDEX + 1):
        folder.change()
        attempt(chance.choice(COMMANDS) if listed(index) else "add")
        if number % ROUNDS_PER_REPAIR == 0 and listed(index):
            repair(index, folder.ids(), chance, killer)
        if number % ROUNDS_PER_UPGRADE == 1:
            upgrade(home / "old", killer)
        is_last = landed.total() >= kills
        if is_last or not listed(index) or number % ROUNDS_PER_FULL_RUN == 0:
            finish()
            if is_last:
                return
            folder.move()
            attempt("add")
            finish()
            if landed.total() >= kills:
                return


def warm_up(home: Path) -> None:
    """Load everything once, so that no child has to."""
    fitting.fit, fitting.FEWEST_CHANGES = cheap_fit, (1, 1)
    batches._POLL_SECONDS, batches._COMMIT_BYTES, rewriting._MERGED_AT_ONCE = 0.002, 1, 3
    merger._FEWEST_ROWS = 1
    for module in ("compact", "check"):
        import_module(f"steerdex.collection.upkeep.{module}")
    folder = Folder(home / "pictures", random.Random(0))
    folder.change()
    Index(home / ".idx").add(folder.path)
    gc.freeze()  # or each child's collector would copy all that was loaded


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if not hasattr(os, "fork"):
        sys.exit("this needs fork and SIGKILL; run it on Linux or macOS")
    killer = Killer(chance := random.Random(options.seed))
    landed = killer.landed
    with tempfile.TemporaryDirectory() as home:
        warm_up(Path(home))
    while landed.total() < options.kills:
        with tempfile.TemporaryDirectory() as home:
            live_and_die(Path(home).resolve(), chance, killer, options.kills)
    each = ", ".join(f"{landed[name]} in {name}" for name in KINDS)
    print(f"{landed.total()} kills landed ({each}); every check passed, and nothing was lost")


if __name__ == "__main__":
    main()
