"""Build a full index of any size from the perturbed features of real pictures.

    python benchmarks/synthetic.py INDEX COUNT FOLDER...

Each picture gets a real file in INDEX-pictures, which is its thumbnail under a content of its
own, so every command works. The features are not that file's: the index is for timing only.
"""

import argparse
import io
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from samples import distinct_pictures, records_of, with_comment

from steerdex import Index
from steerdex.collection import fitting, storing
from steerdex.collection.roots.walk import Walk
from steerdex.indexer.extraction import content_of
from steerdex.store.layouts import WHOLE
from steerdex.store.records import DESCRIPTOR_UNIT, GRAIN_LENGTH, Columns, descriptors_of, halves_of
from steerdex.store.roots import Root
from steerdex.store.rows import FileRow
from steerdex.store.segments import Records
from steerdex.store.writer import writing

_MOST_SEEDS = 4096
_FOLDER_SIZE = 250
_FOLDERS_PER_PARENT = 40
_FOLDERS_PER_SEGMENT = 80  # about 500 MB, which is where `add` stops merging segments

# A subject is a seed moved part of the way to others. Its views differ as halves of it do.
_VIEWS = 5
_BLENDED = 2
_BLEND_SHARES = (0.1, 0.4)
_VIEW_SPREAD = 0.25  # of a difference between halves
_CONTRAST_SPREAD = 0.15  # of the logarithm of a band's scale
_TOLERANT_SPREAD = 0.3  # the length of what a view adds to a unit vector
_FLIP_HALVINGS = 5  # a subject flips one bit in 2**5 of each code, and a view as many again
_LAYOUTS_MIXED = 6  # enough that no mix is mistaken for a copy of another

Blends = list[tuple[np.ndarray, np.ndarray]]  # for each picture: another seed, and its share


class Seeds:
    """The records of real pictures, from which any number of others can be drawn."""

    def __init__(self, paths: Sequence[Path]) -> None:
        records = records_of(paths[:_MOST_SEEDS])
        self.thumbnails = [bytes(it.thumbnails[0]) for it in records]
        self.sizes = [Image.open(io.BytesIO(it)).size for it in self.thumbnails]
        self.columns = {
            name: np.concatenate([it.columns[name] for it in records])
            for name in records[0].columns
        }
        landmarks = self.columns["landmarks"]
        self._codes = landmarks["codes"][landmarks["places"][..., 3] > 0]
        self._is_drawn = np.zeros(len(records), bool)
        self._random = np.random.default_rng(0)

    def draw(self, count: int) -> tuple[np.ndarray, Columns]:
        """The seed of each new picture, and its columns with the keys still to be set."""
        subjects = np.arange(count) // _VIEWS
        seeds = self._pick(count)[subjects]
        columns = {name: column[seeds] for name, column in self.columns.items()}
        blends = [
            (self._pick(count)[subjects], self._random.uniform(*_BLEND_SHARES, count)[subjects])
            for _ in range(_BLENDED)
        ]
        self._vary_descriptors(columns, blends)
        self._vary_tolerant(columns, blends)
        self._vary_landmarks(columns, seeds, subjects)
        self._vary_layouts(columns)
        # Scaling a tree's step leaves its leaves' bounds true.
        for scales in (columns["trees"]["steps"], columns["moments"]["moments"]):
            scales *= self._random.lognormal(0, _CONTRAST_SPREAD, scales.shape)
        return seeds, columns

    def _pick(self, *shape: int) -> np.ndarray:
        return self._random.integers(len(self.thumbnails), size=shape)

    def _vary_descriptors(self, columns: Columns, blends: Blends) -> None:
        """A descriptor is a matrix logarithm, so any blend of descriptors is a possible one."""
        points = descriptors_of(columns["descriptors"])
        count, halves = len(points), [columns["halves"]]
        for others, shares in blends:
            theirs = descriptors_of(self.columns["descriptors"][others])
            points += np.float32(shares[:, None]) * (theirs - points)
            halves.append(self.columns["halves"][others])
        for rows in halves:
            weights = self._random.normal(0, _VIEW_SPREAD, (count, 2)).astype(np.float32)
            points += np.einsum("nh,nhe->ne", weights, halves_of(rows).reshape(count, 2, -1))
        _assign(columns["descriptors"]["descriptor"], points / DESCRIPTOR_UNIT)

    def _vary_tolerant(self, columns: Columns, blends: Blends) -> None:
        """The same blends as the descriptors', so that both signatures agree on what is near."""

        def varied(vectors: np.ndarray, seeds: np.ndarray) -> np.ndarray:
            vectors = vectors.astype(np.float32)
            for others, shares in blends:
                vectors += np.einsum("n,n...->n...", shares, seeds[others] - vectors)
            spread = _TOLERANT_SPREAD / vectors.shape[-1] ** 0.5
            return 127 * _unit(_unit(vectors) + self._random.normal(0, spread, vectors.shape))

        zooms, signatures = columns["zooms"]["grain"], columns["tolerant"]["signature"]
        colours = signatures[:, GRAIN_LENGTH:]
        _assign(zooms, varied(zooms, self.columns["zooms"]["grain"]))
        _assign(signatures[:, :GRAIN_LENGTH], 127 * _unit(zooms.sum(axis=1)))
        _assign(colours, varied(colours, self.columns["tolerant"]["signature"][:, GRAIN_LENGTH:]))

    def _vary_landmarks(self, columns: Columns, seeds: np.ndarray, subjects: np.ndarray) -> None:
        """Real codes with some bits flipped, so that a tree's leaves fill as real ones do.

        Only a seed's first subject has that seed's own codes, and the others draw from all seeds'.
        Otherwise a query that matches one seed would have hundreds of pictures to verify.
        """
        codes = columns["landmarks"]["codes"]
        drawn = self._random.choice(self._codes, codes.shape) ^ self._flips(codes.shape)
        is_first = ~self._is_drawn[seeds]
        self._is_drawn[seeds] = True
        codes[~is_first] = drawn[subjects[~is_first]]
        codes ^= self._flips(codes.shape)

    def _flips(self, shape: tuple[int, ...]) -> np.ndarray:
        words = self._random.integers(1 << 64, size=(_FLIP_HALVINGS, *shape), dtype=np.uint64)
        return np.bitwise_and.reduce(words).view(np.int64)

    def _vary_layouts(self, columns: Columns) -> None:
        """A code is linear in its miniature up to scale, so both take the same mix."""
        luma, code = columns["miniatures"]["luma"], columns["codes"]["code"]
        others = self._pick(len(luma), _LAYOUTS_MIXED)
        signs = self._random.choice(np.float32([-1, 1]), others.shape) / _LAYOUTS_MIXED**0.5
        patterns = self.columns["miniatures"]["luma"][others].astype(np.float32)
        patterns -= patterns.mean(axis=(2, 3), keepdims=True)
        brightness = luma.mean(axis=(1, 2), keepdims=True)
        _assign(luma, brightness + np.einsum("nm,nmyx->nyx", signs, patterns))
        mixed = np.einsum("nm,nmc->nc", signs, self.columns["codes"]["code"][others])
        _assign(code, 127 * _unit(mixed))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-6)


def _assign(target: np.ndarray, values: np.ndarray) -> None:
    limits = np.iinfo(target.dtype)
    target[:] = values.round().clip(limits.min, limits.max)


def _fill_folder(
    seeds: Seeds, root: Root, number: int, count: int
) -> Iterator[tuple[Records, FileRow]]:
    folder = b"%03d/%02d" % divmod(number, _FOLDERS_PER_PARENT)
    place = Path(root.locate(folder).decode())
    place.mkdir(parents=True)
    origins, columns = seeds.draw(count)
    files = {}
    for row, seed in enumerate(origins):
        name = f"{number * _FOLDER_SIZE + row:07}.jpg"
        files[name.encode()] = data = with_comment(seeds.thumbnails[seed], f"{place}/{name}")
        (place / name).write_bytes(data)
    [listing] = Walk(root, folder)
    for row, (seed, (name, data)) in enumerate(zip(origins, files.items(), strict=True)):
        content, size = content_of(data), seeds.sizes[seed]
        columns["keys"][row] = np.frombuffer(content, np.uint8), (0, 0, *size), size
        own = {key: column[row : row + 1] for key, column in columns.items()}
        yield (
            Records(content, WHOLE, size, own, [seeds.thumbnails[seed]]),
            FileRow(root.number, folder, name, listing.stamps[name], len(data), content),
        )


def pictures_of(index: Index) -> Path:
    return index.path.with_name(f"{index.path.name}-pictures")


def build(path: Path, count: int, pictures: Sequence[Path]) -> Index:
    seeds, index = Seeds(pictures), Index.init(path)
    pictures_of(index).mkdir()
    index.add(pictures_of(index))
    sizes = [min(_FOLDER_SIZE, count - start) for start in range(0, count, _FOLDER_SIZE)]
    with writing(index.path) as writer:
        [root] = writer.catalog.roots().values()
        batch, rows = [], []
        for number, size in enumerate(sizes, 1):
            for records, row in _fill_folder(seeds, root, number - 1, size):
                batch.append(records)
                rows.append(row)
            if number % _FOLDERS_PER_SEGMENT == 0 or number == len(sizes):
                storing.commit(writer, batch, rows)
                batch, rows = [], []
                print(f"{index.path}: {sum(sizes[:number]):,} of {count:,}", file=sys.stderr)
        fitting.refit(writer)
    return index


def kept(work: Path, count: int, pictures: Sequence[Path]) -> Index:
    """The index of that size in `work`, built again if a run was cut short and left it off."""
    index = Index(work / f"synthetic-{count}")
    if index.exists and index.count() == count:
        return index
    for folder in (index.path, pictures_of(index)):
        shutil.rmtree(folder, ignore_errors=True)
    return build(index.path, count, pictures)


def main() -> None:
    parser = argparse.ArgumentParser(description="Build a large index from perturbed features.")
    parser.add_argument("index", type=Path, help="where the index goes")
    parser.add_argument("count", type=int, help="how many pictures it holds")
    parser.add_argument("folders", type=Path, nargs="+", help="real pictures to start from")
    given = parser.parse_args()
    status = build(given.index, given.count, distinct_pictures(given.folders)).status()
    print(f"{status.pictures:,} pictures, {status.size / 1e9:.2f} GB, in {status.path}")


if __name__ == "__main__":
    main()
