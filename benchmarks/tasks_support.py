"""What the task benchmarks share: the sets, their indexes, and ways to alter a picture."""

import io
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from steerdex import Hit, Index

SETS = ("vistex", "brodatz", "ukbench", "neu", "corel")
TRIES = 100


@dataclass(frozen=True)
class Bench:
    data: Path  # holds the five sets, each as <set>/<class>/<file>
    work: Path
    seed: int
    tries: int

    def files(self, *sets: str) -> list[Path]:
        return [path for name in sets for path in sorted((self.data / name).glob("*/*"))]

    def random(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def draw(self, *sets: str) -> list[Path]:
        files = self.files(*sets)
        return [files[at] for at in self.random().choice(len(files), self.tries, replace=False)]

    def index(self, name: str, paths: list[Path], **rules: object) -> Index:
        index = Index(self.work / f"{name}.idx")
        if not index.exists:
            index.add(paths, **rules)
        return index

    def index_of(self, *sets: str, **rules: object) -> Index:
        return self.index("-".join([*sets, *rules]), [self.data / name for name in sets], **rules)


def label(path: Path) -> str:
    return path.parent.name


def rgb(path: Path) -> Image.Image:
    return Image.open(path).convert("RGB")


def jpeg(image: Image.Image, quality: int = 85) -> bytes:
    image.save(file := io.BytesIO(), "JPEG", quality=quality)
    return file.getvalue()


def resaved(path: Path) -> bytes:
    image = rgb(path)
    return jpeg(image.resize([round(side * 2 / 3) for side in image.size]), 60)


def random_crop(image: Image.Image, share: float, random: np.random.Generator) -> Image.Image:
    width, height = (round(side * share) for side in image.size)
    x, y = random.integers(0, (image.width - width + 1, image.height - height + 1)).tolist()
    return image.crop((x, y, x + width, y + height))


@cache
def whole_texture(folder: Path) -> Image.Image:
    """The sixteen tiles of a texture, joined."""
    tiles = np.stack([rgb(path) for path in sorted(folder.iterdir())])
    return Image.fromarray(
        np.vstack([np.hstack(row) for row in tiles.reshape(4, 4, *tiles.shape[1:])])
    )


def first(hits: list[Hit]) -> Path | None:
    return hits[0].path if hits else None


def percent(outcomes: object) -> float:
    return 100 * float(np.mean(list(outcomes)))
