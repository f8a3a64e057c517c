"""Hear from the system which paths change."""

import logging
import os
import sys
import time
from collections import defaultdict
from collections.abc import Collection, Generator, Iterator

import watchfiles
from watchfiles import Change

from steerdex.collection.roots.map import Scope
from steerdex.collection.roots.volumes import is_shared
from steerdex.collection.roots.walk import FolderWalk

# Linux watches one folder at a time. Left to find them itself, watchfiles would follow every link,
# and stop at the first folder that it may not read.
_BY_FOLDER = sys.platform == "linux"
_WAIT_MS = 250
_POLL_MS = 2000  # where watchfiles itself polls, as under WSL
_TRIES = 3  # while folders come and go


class Events:
    """Paths are spelled as the index does."""

    def __init__(self, index: bytes) -> None:
        self.unheard: set[bytes] = set()  # places of which no event may tell
        self.is_deaf = False  # the system refused to watch, so that goes for every place
        self.has_lost_some = False  # since the last `reset`
        self._index = index
        self._folders: set[bytes] = set()
        self._spellings: dict[bytes, set[bytes]] = {}  # by the path without links
        self._stream: Generator[set[tuple[Change, str]], None, None] | None = None
        self._heard: set[bytes] = set()

    def reset(self) -> None:
        """Watch nothing."""
        self._stop()
        self._folders, self.unheard, self.has_lost_some = set(), set(), False

    def take(self) -> set[bytes]:
        """Wait a moment, and give what has changed since the last call."""
        if self._stream:
            self._listen()
        else:
            time.sleep(_WAIT_MS / 1000)
        heard, self._heard = self._heard, set()
        return heard

    def cover(self, scopes: Collection[Scope]) -> None:
        """Watch the folders that these scopes have now. One may be new under an old name."""
        found: set[bytes] = set()
        for _ in range(_TRIES):  # a folder may be made between the walk and the watch
            if not (new := {it for scope in scopes for it in self._folders_of(scope)} - found):
                return
            found |= new
            silent = {folder for folder in new if not _has_plain_names(folder)}
            self.unheard |= silent
            self._folders = (self._folders | new) - silent
            self._restart()

    def _folders_of(self, scope: Scope) -> list[bytes]:
        path, locate = scope.path, scope.root.locate
        is_folder = os.path.isdir(path)
        if not is_folder and (scope.inner or not os.path.isfile(path)):
            return []
        if is_shared(path):
            self.unheard.add(path)
            return []
        if not is_folder:
            return [os.path.dirname(path)]
        walk = FolderWalk(scope.root, scope.inner, [self._index])
        folders = [listing.folder for listing in walk]
        self.unheard.update(filter(is_shared, map(locate, walk.mounts | walk.links)))
        return list(map(locate, folders if _BY_FOLDER or not folders else [b"", *walk.links]))

    def _restart(self) -> None:
        """The new stream starts before the old one ends, so that nothing falls between them."""
        for _ in range(_TRIES):
            self._folders = {it for it in self._folders if os.access(it, os.R_OK)}
            spellings = defaultdict(set)
            for folder in self._folders:
                spellings[os.path.realpath(folder)].add(folder)
            stream = watchfiles.watch(
                *map(os.fsdecode, spellings),
                watch_filter=None,
                debounce=_WAIT_MS,
                rust_timeout=_WAIT_MS,
                yield_on_timeout=True,
                poll_delay_ms=_POLL_MS,
                recursive=not _BY_FOLDER,
                ignore_permission_denied=False,
            )
            try:
                first = next(stream)
            except (OSError, RuntimeError) as error:
                refusal = str(error)
            else:
                self._listen()
                self._stop()
                self._stream, self._spellings, self.is_deaf = stream, spellings, False
                self._note(first)
                return
            # The old stream's watches count against the system's limit too.
            self.has_lost_some |= self._stream is not None
            self._stop()
        self.is_deaf = True
        logging.getLogger("steerdex").warning(
            "Changes cannot be watched, so the roots are scanned every few seconds: %s",
            refusal.partition(" about [")[0],
        )

    def _stop(self) -> None:
        if self._stream:
            self._stream.close()
            self._stream = None

    def _listen(self) -> None:
        try:
            self._note(next(self._stream) if self._stream else set())
        except (OSError, RuntimeError):  # such as a name that is not UTF-8
            self._stream, self.has_lost_some = None, True

    def _note(self, changes: set[tuple[Change, str]]) -> None:
        for change, path in changes:
            # Windows calls a folder modified whenever one of its files is.
            if _BY_FOLDER or change != Change.modified or not os.path.isdir(path):
                self._heard.update(self._spelled(os.fsencode(path)))

    def _spelled(self, path: bytes) -> Iterator[bytes]:
        yield from self._spellings.get(path, ())
        folder = path
        while folder != (folder := os.path.dirname(folder)):
            rest = path[len(os.path.join(folder, b"")) :]
            yield from (os.path.join(it, rest) for it in self._spellings.get(folder, ()))


def _has_plain_names(folder: bytes) -> bool:
    """watchfiles fails at any event about a path that is not UTF-8, even at its being read."""
    try:
        b"/".join([os.path.realpath(folder), *os.listdir(folder)]).decode()
    except (OSError, UnicodeDecodeError):
        return False
    return True
