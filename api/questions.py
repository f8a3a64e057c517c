"""The methods of `Index` that ask about a whole collection."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, cast, overload

from steerdex.base import Base
from steerdex.collection.paths import PathLike
from steerdex.collection.reports import DuplicateGroup, MoveReport, Neighbors, Progress, Vectors
from steerdex.collection.search.queries import Query
from steerdex.store.errors import UsageError

if TYPE_CHECKING:
    from steerdex.analysis.evaluation import Evaluation
    from steerdex.analysis.kinds.results import Classification, Cluster, Outlier, Suspect
    from steerdex.analysis.vectors import TileNeighbors, TileVectors

Queries = Query | Iterable[Query]


class Questions(Base):
    def duplicates(
        self,
        *,
        edited: bool = False,
        under: PathLike | None = None,
        against: PathLike | None = None,
        progress: Progress | None = None,
    ) -> list[DuplicateGroup]:
        """Groups in which nothing is lost by keeping only the first file. Nothing is deleted.

        `edited` adds crops and other edits, for which that does not hold. With `against`, a group
        must have files both in that folder and, outside it, in `under`.
        """
        from steerdex.analysis.duplicates.groups import duplicates

        return self._access.read(
            partial(duplicates, edited=edited, under=under, against=against, progress=progress)
        )

    def move_duplicates(
        self,
        move_to: PathLike,
        *,
        under: PathLike | None = None,
        against: PathLike | None = None,
        progress: Progress | None = None,
    ) -> MoveReport:
        """Move the lesser copies in `under` to a folder. `update` then forgets them."""
        from steerdex.analysis.duplicates.moving import Mover

        mover = self._access.read(partial(Mover, folder=move_to))
        groups = self.duplicates(under=under, against=against, progress=progress)
        return mover.move(groups, progress)

    @staticmethod
    def evaluate(
        folder: PathLike, methods: Sequence[str] = ("auto",), **options: Any
    ) -> "Evaluation":
        """Score methods on a folder with a subfolder per class, in an index of its own.

        The options are those of `steerdex.analysis.evaluation.evaluate`.
        """
        from steerdex.analysis.evaluation import evaluate

        return evaluate(folder, methods, **options)

    def classify(
        self, queries: Queries, labels: PathLike, *, progress: Progress | None = None
    ) -> list["Classification"]:
        """A label for each query and each picture in a query folder, in their order.

        The labels are the subfolders of `labels`. A file that cannot be read has an `error`.
        """
        from steerdex.analysis.kinds.labels import classify

        return classify(self._access, cast(list[Query], queries), labels, progress)

    def audit(self, folder: PathLike, *, progress: Progress | None = None) -> list["Suspect"]:
        """The files that their neighbours would put in another subfolder, the surest first."""
        from steerdex.analysis.kinds.labels import audit

        return audit(self._access, folder, progress)

    def outliers(
        self,
        queries: Queries | None = None,
        good: PathLike | None = None,
        *,
        under: PathLike | None = None,
        progress: Progress | None = None,
    ) -> list["Outlier"]:
        """The indexed pictures, or the queries beside the frames in `good`, the oddest first."""
        from steerdex.analysis.kinds import outliers, samples

        if queries is None and good is None:
            found = self._access.read(partial(samples.indexed, under=under))
            return outliers.oddest(found, progress)
        if queries is None or good is None or under is not None:
            raise UsageError("give both queries and good, or else neither and perhaps under")
        return outliers.beside_good(self._access, cast(list[Query], queries), good, progress)

    def clusters(
        self,
        *,
        under: PathLike | None = None,
        count: int | None = None,
        tiles: bool = False,
        progress: Progress | None = None,
    ) -> list["Cluster"]:
        """The kinds of picture or tile, the largest first: `count` of them, or as many as fit."""
        from steerdex.analysis.kinds import clusters, samples

        found = self._access.read(partial(samples.indexed, under=under, tiles=tiles))
        return clusters.clusters(found, count, progress)

    @overload
    def vectors(self, kind: str = ..., *, tiles: Literal[False] = ...) -> Vectors: ...
    @overload
    def vectors(self, kind: str = ..., *, tiles: Literal[True]) -> "TileVectors": ...
    def vectors(self, kind: str = "signature", *, tiles: bool = False) -> "Vectors | TileVectors":
        """Every file's "signature", which changes with each fit, or its "descriptor".

        With `tiles` there is a row for each tile, or for each page of a file that has no tiles.
        """
        from steerdex.analysis.vectors import vectors

        return self._access.read(partial(vectors, kind=kind, tiles=tiles))

    @overload
    def neighbors(
        self, k: int = ..., *, tiles: Literal[False] = ..., progress: Progress | None = ...
    ) -> Neighbors: ...
    @overload
    def neighbors(
        self, k: int = ..., *, tiles: Literal[True], progress: Progress | None = ...
    ) -> "TileNeighbors": ...
    def neighbors(
        self, k: int = 10, *, tiles: bool = False, progress: Progress | None = None
    ) -> "Neighbors | TileNeighbors":
        """Each row's `k` nearest others by signature. Past 16,384 rows, about 3% are missed."""
        from steerdex.analysis.vectors import neighbors

        return neighbors(self.vectors(tiles=True) if tiles else self.vectors(), k, progress)
