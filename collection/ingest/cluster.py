"""Describe pictures on a Dask cluster. Workers get the files' bytes, and need no shared disk."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version

from steerdex.collection.ingest.reader import Extractor
from steerdex.indexer.decoding import File
from steerdex.indexer.extraction import Extraction, extract
from steerdex.store.errors import MissingDecoderError, PictureError, ResourceError, SteerdexError
from steerdex.store.readings import Reading
from steerdex.store.settings import Settings

_VERSION = version("steerdex")
_CONNECT_SECONDS = 10
_IN_FLIGHT_PER_THREAD = 4  # hides the round trips
_MOST_IN_FLIGHT = 512


@contextmanager
def remote_extractor(
    address: str, settings: Settings, jobs: int | None
) -> Iterator[tuple[Extractor, int]]:
    """An extractor that waits for the cluster, and how many threads should call it."""
    try:
        import dask
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise SteerdexError(
            "--scheduler needs the dask extra: pip install 'steerdex[dask]'"
        ) from error
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SteerdexError(f"no Dask scheduler answers at {address}; check the address") from error

    def extract_remotely(
        file: File, content: bytes, layouts: Sequence[str], reading: Reading
    ) -> Extraction:
        if not isinstance(file, bytes):  # too large to send
            return extract(file, content, layouts, reading, settings=settings, spread=True)
        # The bytes travel in the task, so the scheduler can run it again if its worker is lost.
        task = _extract_as, _VERSION, file, content, layouts, reading, settings
        try:
            return client.submit(*task, pure=False).result()
        except KilledWorker as error:
            raise ResourceError("every worker that was given it died") from error
        except MissingDecoderError as error:  # another worker, or this machine, may have it
            raise ResourceError(f"on a worker: {error}") from error
        except (PictureError, MemoryError):
            raise
        except Exception as error:
            raise SteerdexError(
                f"the cluster at {address} failed ({error!r}); mend it and add again"
            ) from error

    large_files = dask.config.set({"distributed.admin.large-graph-warning-threshold": "8GiB"})
    with large_files, _without_tracebacks(), client:
        if not client.nthreads():
            logging.getLogger("steerdex").warning("Waiting for a worker to join %s", address)
            client.wait_for_workers(1)
        threads = sum(client.nthreads().values())
        yield (
            extract_remotely,
            jobs or min(_MOST_IN_FLIGHT, _IN_FLIGHT_PER_THREAD * max(1, threads)),
        )


@contextmanager
def _without_tracebacks() -> Iterator[None]:
    """A client that has lost its scheduler logs one, beside the error that the caller gets."""

    def is_plain(record: logging.LogRecord) -> bool:
        return not record.exc_info

    logger = logging.getLogger("distributed.client")
    logger.addFilter(is_plain)
    try:
        yield
    finally:
        logger.removeFilter(is_plain)


def _extract_as(
    wanted: str,
    data: bytes,
    content: bytes,
    layouts: Sequence[str],
    reading: Reading,
    settings: Settings,
) -> Extraction:
    if wanted != _VERSION:
        raise SteerdexError(f"a worker has steerdex {_VERSION}, not {wanted}")
    return extract(data, content, layouts, reading, settings=settings)
