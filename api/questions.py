"""The methods of `Index` that ask about a whole collection."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from steerdex.analysis import vectors
from steerdex.base import Base
from steerdex.collection.paths import PathLike
from steerdex.collection.reports import DuplicateGroup, MoveReport, Neighbors, Progress, Vectors

if TYPE_CHECKING:
    from steerdex.analysis.evaluation import Evaluation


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

    def vectors(self, kind: str = "signature") -> Vectors:
        """Every file's "signature", which changes with each fit, or its "descriptor"."""
        return self._access.read(partial(vectors.vectors, kind=kind))

    def neighbors(self, k: int = 10) -> Neighbors:
        """Every file's `k` nearest others by signature. The time grows as the count squared."""
        return vectors.neighbors(self.vectors(), k)
