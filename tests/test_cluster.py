"""Adding through a real Dask cluster on the loopback interface."""

import os
import signal
import socket
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import tifffile
from patience import PATIENCE_SECONDS
from pictures import texture
from systems import needs_signals
from writing_support import (
    assert_sound,
    cheap_fit,  # noqa: F401
    counts,
    fill,
    hits,
    indexed,
    no_decoding,
    watching_reads,
)

from steerdex import Index
from steerdex.collection.ingest import cluster
from steerdex.store.errors import SteerdexError

distributed = pytest.importorskip("distributed")


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", PATIENCE_SECONDS)


def local_cluster(**options):
    return distributed.LocalCluster(
        threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0", **options
    )


@needs_signals
def test_a_worker_killed_midway_loses_no_picture():
    fill("p", range(24))
    Path("p/broken.png").write_bytes(b"no picture")
    with (
        local_cluster(n_workers=2) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        workers, taken_along = client.run(os.getpid), []

        def kill_one_that_has_work():
            while not taken_along:
                victim, tasks = max(client.processing().items(), key=lambda it: len(it[1]))
                taken_along.extend(tasks)
            for address, process in workers.items():
                os.kill(process, signal.SIGKILL if address == victim else signal.SIGCONT)

        def freeze_midway(path):
            if path.name == "18.png":  # whose task must then wait on a frozen worker
                for process in workers.values():
                    os.kill(process, signal.SIGSTOP)
                threading.Thread(target=kill_one_that_has_work, daemon=True).start()

        with no_decoding(), watching_reads(freeze_midway):
            report = Index().add("p", scheduler=local.scheduler_address)
    assert taken_along and counts(report) == {"added": 24, "skipped": 1}
    remote, here = Index(), Index("here")
    assert here.add("p").skipped == report.skipped
    remote.compact(), here.compact()
    assert hits(remote) == hits(here)
    assert hits(remote, method="kl") == hits(here, method="kl")
    assert_sound(remote)


def test_a_lost_scheduler_stops_the_run_and_what_was_done_is_kept(monkeypatch):
    class Client(distributed.Client):
        """Patient, but for a scheduler that is gone."""

        async def _reconnect(self):
            self._timeout = 1
            await super()._reconnect()

        def close(self):
            super().close(PATIENCE_SECONDS)

    monkeypatch.setattr(distributed, "Client", Client)
    fill("p", range(4))
    with (
        local_cluster(n_workers=1, protocol="tcp") as local,
        watching_reads(lambda path: path.name == "2.png" and local.close()),
        pytest.raises(SteerdexError, match="add again"),
    ):
        Index().add("p", scheduler=local.scheduler_address, jobs=1)
    assert counts(Index().add("p")) == {"unchanged": 2, "added": 2}


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    fill("p", [0])
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(SteerdexError, match=address):
            indexed("p", scheduler=address)


def test_without_dask_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    fill("p", [0])
    with pytest.raises(SteerdexError, match=r"steerdex\[dask\]"):
        indexed("p", scheduler="unused")


def test_workers_read_the_chosen_bands_and_pages():
    stack = np.stack([texture(kind)[..., 0] for kind in range(8)]).reshape(2, 4, 128, 128)
    Path("p").mkdir()
    tifffile.imwrite("p/stack.tif", stack, imagej=True, metadata={"axes": "ZCYX"})
    reading = {"bands": [4, 3, 2], "pages": "all"}
    with local_cluster(n_workers=1) as local, no_decoding():
        index = indexed("p", scheduler=local.scheduler_address, **reading)
    assert index.status().records == 2
    assert hits(index) == hits(indexed("p", at="local", **reading))
