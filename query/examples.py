"""A query picture, described in each of the variants that a search tries."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import call

import numpy as np
from PIL import Image

from steerdex.indexer.features import fill_descriptor, fill_record
from steerdex.indexer.resizing import resize
from steerdex.native.threads import in_parallel
from steerdex.query.pairs import are_grey
from steerdex.query.scene import Scene
from steerdex.store.records import SIDE, Box, Column, Columns, empty_columns
from steerdex.store.settings import Settings
from steerdex.store.snapshot import Snapshot

_ANGLES = range(15, 90, 15)  # quarter turns and mirroring fill the rest of the circle
_CLOSE_UP = 0.7  # of its width: what is left of a turned picture once its corners are cut off


@dataclass(frozen=True)
class Example:
    variants: Columns  # the first is the picture as it is, and alone has a tolerant signature
    scene: Scene

    @property
    def is_grey(self) -> bool:
        tints = self.variants[Column.MINIATURES]["tint"]
        return bool(are_grey(self.variants[Column.MOMENTS][:1], tints[:1])[0])

    def with_record(self, snapshot: Snapshot, row: int) -> "Example":
        """With a stored record in place of its own, as far as that has today's columns."""
        rows = np.array([row])
        held = {it: snapshot.take(it, rows) for it in self.variants if snapshot.has(it, rows)[0]}
        return replace(self, variants=self.variants | held)


def describe_example(
    pixels: np.ndarray,
    scene: Scene,
    settings: Settings,
    *,
    any_rotation: bool = False,
    close_up: bool = False,
    landmarks: bool = False,
) -> Example:
    """With `close_up`, each variant is also tried as a part of a wider view.

    With `landmarks`, another core finds the scene's meanwhile. Otherwise they wait to be needed.
    """
    box, side = Box(0, 0, *scene.size), max(SIDE, settings.size)
    views = [pixels, *(_turned(pixels, box, side) if any_rotation else ())]
    views += [_from_afar(view, _CLOSE_UP, side) for view in views if close_up]
    if any_rotation:
        # A half turn keeps a picture's statistics, and matters only for finding its copies.
        views.append(pixels[::-1, ::-1])
        views = [
            it for view in views for it in (view, view[::-1], np.rot90(view), view.swapaxes(0, 1))
        ]
    variants = empty_columns(settings, len(views))
    variants[Column.KEYS]["box"] = box
    tasks: list[Callable[[], object]] = [
        partial(fill_record, variants, 0, pixels, scene.size, settings, landmarks=False),
        *[lambda: scene.probes] * landmarks,
        *(
            partial(fill_descriptor, variants, it, views[it], settings)
            for it in range(1, len(views))
        ),
    ]
    in_parallel(call, tasks)
    return Example(variants, scene)


def _turned(pixels: np.ndarray, box: Box, side: int) -> list[np.ndarray]:
    """The picture at each angle within its own frame, with its corners filled by mirroring."""
    # Turning blurs, so it is done at twice the size that will be described.
    scale = 2 * side / max(box.width, box.height)
    width, height = (max(2, round(length * scale)) for length in box[2:])
    x, y = (math.ceil((math.hypot(width, height) - length) / 2) for length in (width, height))
    mirrored = Image.fromarray(
        np.pad(resize(pixels, width, height), ((y, y), (x, x), (0, 0)), "symmetric")
    )

    def turn(angle: int) -> np.ndarray:
        turned = mirrored.rotate(angle, Image.Resampling.BICUBIC)
        return np.asarray(turned.crop((x, y, x + width, y + height)))

    return in_parallel(turn, _ANGLES)


def _from_afar(pixels: np.ndarray, share: float, side: int) -> np.ndarray:
    """The picture as `share` of a view of more of the same."""
    small = round(side * share)
    return np.pad(
        resize(pixels, small, small), ((0, side - small), (0, side - small), (0, 0)), "symmetric"
    )
