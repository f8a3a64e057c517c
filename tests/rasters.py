"""Generated scenes, and files of them as GDAL writes them."""

from pathlib import Path

import numpy as np
import pytest
from pictures import texture

BLOCK, KINDS = 128, 4


def gdal(path, values, **options):
    """Height x width x bands, with GDAL's defaults for whatever `options` does not say."""
    rasterio = pytest.importorskip("rasterio")
    values = np.atleast_3d(values)
    height, width, count = values.shape
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 5e5, 0, -10, 4e6)}
    shape = {"width": width, "height": height, "count": count, "dtype": values.dtype}
    with rasterio.open(path, "w", **({"driver": "GTiff"} | place | shape | options)) as file:
        file.write(np.moveaxis(values, -1, 0))
    return Path(path)


def deep(levels, seed=0):
    """8-bit levels as a 12-bit sensor would give them."""
    noise = np.random.default_rng(seed).integers(0, 14, levels.shape)
    return (200 + 14 * levels.astype(int) + noise).astype(np.uint16)


def kind_at(x, y):
    return (x // BLOCK + 2 * (y // BLOCK)) % KINDS


def mosaic(blocks=6, bands=3, seed=0):
    """Square blocks of the textures that `kind_at` names, in 16 bits."""
    rows = [
        [
            texture(KINDS * seed + kind_at(x * BLOCK, y * BLOCK), blocks * y + x)[..., :bands]
            for x in range(blocks)
        ]
        for y in range(blocks)
    ]
    return deep(np.vstack([np.hstack(row) for row in rows]), seed)


def clouded(values, peak=15000):
    """With a soft cloud over the bottom right."""
    y, x = np.mgrid[0 : 1 : values.shape[0] * 1j, 0 : 1 : values.shape[1] * 1j]
    cover = np.clip((0.16 - np.hypot(x - 0.8, y - 0.8)) / 0.06, 0, 1)[..., None]
    return (np.atleast_3d(values) * (1 - cover) + peak * cover).astype(values.dtype)


def cornered(values, fill):
    """With a triangle of `fill` that covers the top left block, and half of two more."""
    y, x = np.mgrid[: values.shape[0], : values.shape[1]]
    return np.where((x + y < 2 * BLOCK)[..., None], fill, np.atleast_3d(values)).astype(
        values.dtype
    )
