"""Learn the fixed projections of the tolerant signature and the landmarks, in an editable install.

Each one whitens what differs between two photos of one generated surface, and keeps the axes
along which surfaces then differ most. They are part of the format: stored records depend on them.
"""

from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import linalg
from scipy.spatial import cKDTree
from surfaces import VIEW, photo, surface, turn

from steerdex.indexer.features import fill_descriptor
from steerdex.indexer.ladder import Ladder, rung_shapes
from steerdex.indexer.landmarks import neighborhoods_of
from steerdex.indexer.learned import FOLDER
from steerdex.indexer.local import CODE_BITS, DIRECTIONS, POOLS, TINT_LENGTH
from steerdex.indexer.tolerant import colour_of, grain_of
from steerdex.store.records import GRAIN_LENGTH, SIGNATURE_LENGTH, ZOOMS, Column, empty_columns
from steerdex.store.settings import Settings

SURFACES, PHOTOS = 3000, 4
COLOUR_MARGINS = (0, 38, 64)  # cut from each edge of a photo, to see its colour at three zooms
LANDMARK_SIDE, LANDMARK_QUOTA = 160, 60


class Sample(NamedTuple):
    grain: np.ndarray  # (photo, zoom, entry)
    colour: np.ndarray
    neighborhoods: np.ndarray  # (landmark, 2, entry): as it was, and in a second picture


def ladder_of(pixels: np.ndarray, side: int, rungs: int) -> Ladder:
    return Ladder(pixels, rung_shapes(pixels.shape[:2], (1, 1), side, 2, rungs))


def colour_at(pixels: np.ndarray, margin: int) -> np.ndarray:
    record = empty_columns(Settings(), 1)
    fill_descriptor(record, 0, pixels[margin : VIEW - margin, margin : VIEW - margin], Settings())
    return colour_of(record[Column.DESCRIPTORS])[0]


def landmark_pairs(random: np.random.Generator, pixels: np.ndarray) -> np.ndarray:
    """The neighborhoods of the landmarks that are found again after a warp, blur and noise."""
    image = Image.fromarray(pixels).convert("L")
    angle = random.uniform(0, 2 * np.pi)
    linear = turn(angle) @ (np.eye(2) + random.normal(0, 0.07, (2, 2)))
    shift = (1 - linear.sum(axis=1)) / 2
    affine = np.c_[linear, shift * VIEW].ravel().tolist()
    warped = image.transform(image.size, Image.Transform.AFFINE, affine, Image.Resampling.BICUBIC)
    warped = warped.resize((int(random.integers(90, VIEW)),) * 2).resize(image.size)
    noisy = np.asarray(warped) + random.normal(0, 0.1 * np.std(image), image.size)
    (places, before), (new_places, after) = (
        neighborhoods_of(ladder_of(it, LANDMARK_SIDE, 1), [quota])
        for it, quota in (
            (np.asarray(image), LANDMARK_QUOTA),
            (noisy.clip(0, 255).astype(np.uint8), 3 * LANDMARK_QUOTA),
        )
    )
    if not len(after):
        return np.empty((0, 2, before.shape[1]), np.float32)
    gaps, nearest = cKDTree(new_places[:, :2] @ linear.T + shift).query(places[:, :2])
    turned = np.cos(2 * np.pi * (new_places[nearest, 2] - places[:, 2]) + angle)
    found = (gaps < 1.5 / LANDMARK_SIDE) & (turned > np.cos(0.45))
    return np.stack([before[found], after[nearest[found]]], axis=1)


def sample(seed: int) -> Sample:
    random = np.random.default_rng(seed)
    thing, light = surface(random), random.uniform(0, 2 * np.pi)
    photos = [photo(random, thing, light) for _ in range(PHOTOS)]
    return Sample(
        np.array([grain_of(ladder_of(it, VIEW, ZOOMS)) for it in photos]),
        np.array([[colour_at(it, margin) for margin in COLOUR_MARGINS] for it in photos]),
        landmark_pairs(random, photos[0]),
    )


def scatter(differences: np.ndarray) -> np.ndarray:
    rows = differences.reshape(-1, differences.shape[-1]).astype(float)
    return rows.T @ rows / len(rows)


def leading_axes(
    variation: np.ndarray, nuisance: np.ndarray, count: int, shrinkage: float
) -> np.ndarray:
    nuisance = nuisance + shrinkage * np.trace(nuisance) / len(nuisance) * np.eye(len(nuisance))
    return linalg.eigh(variation, nuisance)[1][:, : -count - 1 : -1]


def surface_projection(views: np.ndarray, count: int) -> np.ndarray:
    """For `views` of shape (surface, photo, zoom, entry). Half the pairs are a zoom apart."""
    mean, others = views.mean(axis=(0, 1, 2)), np.roll(views, 1, axis=1)
    nuisance = (scatter(views - others) + scatter(views[:, :, 1:] - others[:, :, :-1])) / 2
    return np.c_[mean, leading_axes(scatter(views - mean), nuisance, count, 0.05)]


def landmark_projection(pairs: np.ndarray) -> np.ndarray:
    """Axes that a mirror keeps alternate with those that it negates."""
    entries = np.arange(pairs.shape[-1]).reshape(POOLS, POOLS, DIRECTIONS)
    mirror = np.eye(entries.size)[entries[:, ::-1, -np.arange(DIRECTIONS)].ravel()]
    pairs = np.concatenate([pairs, pairs @ mirror])
    mean = pairs.mean(axis=(0, 1))
    variation, nuisance = scatter(pairs - mean), scatter(pairs[:, 0] - pairs[:, 1])
    axes = np.empty((entries.size, CODE_BITS))
    for parity, sign in enumerate((1, -1)):
        basis = linalg.orth(np.eye(entries.size) + sign * mirror)
        within = (basis.T @ it @ basis for it in (variation, nuisance))
        axes[:, parity::2] = basis @ leading_axes(*within, CODE_BITS // 2, 0.3)
    return np.c_[mean, axes]


def main() -> None:
    with ProcessPoolExecutor() as pool:
        grain, colour, pairs = zip(*pool.map(sample, range(SURFACES), chunksize=20), strict=True)
    projections = {
        "grain": surface_projection(np.array(grain), GRAIN_LENGTH),
        "colour": surface_projection(
            np.array(colour), SIGNATURE_LENGTH - GRAIN_LENGTH - TINT_LENGTH
        ),
        "landmarks": landmark_projection(np.concatenate(pairs)),
    }
    for name, projection in projections.items():
        np.save(FOLDER / f"{name}.npy", projection.astype(np.float16))


if __name__ == "__main__":
    main()
