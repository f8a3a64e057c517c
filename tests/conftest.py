import json
import math
import os
import subprocess
import sys
from typing import NamedTuple
from unittest import mock

import pytest
from hypothesis import settings
from kernel_checks import guarding
from patience import PATIENCE_SECONDS
from pictures import collection
from systems import CACHE_VARIABLES

from steerdex import Index
from steerdex.collection.ingest import batches
from steerdex.native.library import libraries

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "kernel(*names): compares these kernels with a reference")


def pytest_sessionstart(session):
    """Compile once, before any parallel workers start."""
    for kernels in libraries():
        kernels.load()


@pytest.fixture(autouse=True, scope="session")
def _no_timed_commits():
    """So that how many segments a run makes does not depend on the machine's speed."""
    with mock.patch.object(batches, "_FIRST_COMMIT_SECONDS", math.inf):
        yield


@pytest.fixture(autouse=True)
def _guard_the_marked_kernels(request, monkeypatch):
    if mark := request.node.get_closest_marker("kernel"):
        with guarding(monkeypatch, libraries()) as called:
            yield
        assert called >= set(mark.args), "the test never calls a kernel that it is marked with"
    else:
        yield


@pytest.fixture(autouse=True)
def _away_from_any_index(tmp_path, monkeypatch):
    monkeypatch.delenv("IDX_INDEX", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def proof_cache(tmp_path_factory, monkeypatch):
    """Each test's own."""
    folder = tmp_path_factory.mktemp("cache")
    for variable in CACHE_VARIABLES:
        monkeypatch.setenv(variable, str(folder))
    return folder


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def idx():
    """Runs the command in a process of its own, in the test's folder."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", "steerdex.cli", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, timeout=PATIENCE_SECONDS, **options)
        result = Run(done.returncode, os.fsdecode(done.stdout), os.fsdecode(done.stderr))
        assert "Traceback" not in result.err
        assert result.status == status, result.err
        return result

    return run


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    """Twelve textures of six samples each, indexed. Tests must not change it."""
    folder = tmp_path_factory.mktemp("library").resolve()
    collection(folder / "pictures", kinds=12, samples=6)
    Index(folder / ".idx").add(folder / "pictures")
    return folder
