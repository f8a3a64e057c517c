"""What the tests of writing share: small pictures, and ways to watch and hinder an index."""

import builtins
import os
import shutil
import subprocess
import sys
import time
import zlib
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from pictures import save, texture
from sqlalchemy.engine.default import DefaultDialect

from steerdex import Index
from steerdex.collection import fitting
from steerdex.collection.ingest import batches, reader
from steerdex.collection.roots import walk
from steerdex.indexer.signature import SPACES, Projection
from steerdex.store import files
from steerdex.store.records import ENTRIES, SIGNATURE_LENGTH

_AXES = np.random.default_rng(0).normal(size=(ENTRIES, SIGNATURE_LENGTH)).astype(np.float16)
_COUNTS = ("added", "updated", "moved", "unchanged", "missing", "offline", "ignored")


def _cheap_fit(descriptors, _halves):
    axes = np.roll(_AXES, zlib.crc32(descriptors.tobytes()) % ENTRIES, axis=0)
    return {space: Projection(np.zeros(n, np.float32), axes[:n]) for space, n in SPACES.items()}


@pytest.fixture(autouse=True)
def cheap_fit(monkeypatch):
    """A real fit would take most of each test's time. This one too depends on its sample."""
    monkeypatch.setattr(fitting, "fit", _cheap_fit)
    monkeypatch.setattr(fitting, "FEWEST_CHANGES", (1, 1))  # so that a few pictures bring a refit


def paint(path, kind, side=48):
    return save(path, texture(kind, size=(side, side)), format="PNG").absolute()


def fill(folder, kinds):
    """`folder/N.png` for each kind N."""
    return [paint(Path(folder, f"{kind}.png"), kind) for kind in kinds]


def indexed(*paths, at=".idx", **options):
    index = Index(at)
    index.add(*paths, **options)
    return index


def settle():
    """Wait until the stamps of the files just written can be trusted."""
    trusted = time.time_ns() + walk._FINE_TICK_NS
    while time.time_ns() <= trusted:  # by the stamps' own clock, which on Windows moves in steps
        time.sleep(0.005)


def names(index):
    """The listed files, from the current folder."""
    return sorted(Path(os.path.relpath(entry.path)).as_posix() for entry in index.list())


def roots(index):
    return {Path(os.path.relpath(it.path)).as_posix(): it for it in index.status().roots}


def counts(report):
    """Those that are not zero."""
    found = {name: getattr(report, name) for name in _COUNTS} | {"skipped": len(report.skipped)}
    return {name: count for name, count in found.items() if count}


def hits(index, kinds=(0, 1), **options):
    return [index.search(texture(kind, 1, (48, 48)), 50, **options) for kind in kinds]


def assert_sound(index):
    assert index.check() == ([], [], [])


@contextmanager
def no_decoding():
    with mock.patch.object(batches, "extract", side_effect=AssertionError("a file was decoded")):
        yield


@contextmanager
def watching_reads(before=lambda path: None):
    """Yields the names of the files that a scan opens. `before` runs ahead of each."""
    opened = []

    def spy(path, *arguments, **options):
        opened.append(os.fsdecode(os.path.basename(path)))
        before(Path(os.fsdecode(path)))
        return builtins.open(path, *arguments, **options)

    with mock.patch.object(reader, "open", spy, create=True):
        yield opened


STEPS = {
    "write": (files, "_write_data"),
    "fsync": (os, "fsync"),
    "rename": (os, "replace"),
    "commit": (DefaultDialect, "do_commit"),
    "delete": (os, "unlink"),
}


@contextmanager
def at_each_step(observe):
    """Calls `observe(step, path)` before each step, and after a commit."""

    def wrap(name, owner, attribute):
        real = getattr(owner, attribute)

        def step(first, *rest, **options):
            is_data = name != "delete" or "data" in Path(first).parts
            if is_data:
                observe(name, first)
            result = real(first, *rest, **options)
            if name == "commit":
                observe("committed", first)
            return result

        return mock.patch.object(owner, attribute, step)

    patches = [wrap(name, *where) for name, where in STEPS.items()]
    for patch in patches:
        patch.start()
    try:
        yield
    finally:
        for patch in patches:
            patch.stop()


def command(*arguments):
    return [sys.executable, "-m", "steerdex.cli", *map(str, arguments)]


def bound_by_permissions(*arguments):
    """Run a command that permissions bind. The superuser gives up its right to ignore them."""
    prefix = []
    if os.geteuid() == 0:
        prefix = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all"]
        if not shutil.which("setpriv") or subprocess.run([*prefix, "true"]).returncode:
            pytest.skip("permissions cannot be made to bind here")
    done = subprocess.run([*prefix, *command(*arguments)], capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    return done


@contextmanager
def with_mode(mode, *paths):
    old = [os.stat(path).st_mode for path in paths]
    for path in paths:
        os.chmod(path, mode)
    try:
        yield
    finally:
        for path, own in zip(paths, old, strict=True):
            os.chmod(path, own)


@contextmanager
def mounted(point, *how):
    """A real mount, where the tests may make one."""
    Path(point).mkdir(parents=True, exist_ok=True)
    point = os.path.abspath(point)
    if sys.platform != "linux" or not shutil.which("mount"):
        pytest.skip("needs Linux's mount")
    if subprocess.run(["mount", *how, point], capture_output=True).returncode:
        pytest.skip("not allowed to mount")
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", point], check=True)


def small_drive(point, kib=4096):
    return mounted(point, "-t", "tmpfs", "-o", f"size={kib}k", "tmpfs")
