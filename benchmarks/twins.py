"""Decode files that show one picture in many formats, and count those that are misread.

    python benchmarks/twins.py FORMATS_FOLDER

The folder's `same_picture.json` lists groups of files, each with its reference first.
"""

import argparse
import json
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from steerdex.indexer.decoding import decode
from steerdex.store.errors import PictureError

# Twins are compared this small, where dithering and compression noise have averaged out.
SIDE = 32
# The mean difference, in 8-bit levels, above which a twin is misread.
TOLERANCE = 12


def thumbnail(path: Path) -> tuple[np.ndarray, float]:
    """The pixels at SIDE x SIDE, and the aspect ratio."""
    with decode(path.read_bytes()) as picture:
        small = picture.image.convert("RGB").resize((SIDE, SIDE), Image.Resampling.BOX)
        return np.asarray(small, float), picture.size[0] / picture.size[1]


def difference(reference: Path, twin: Path) -> float:
    (expected, expected_aspect), (actual, aspect) = thumbnail(reference), thumbnail(twin)
    if abs(aspect / expected_aspect - 1) > 1 / SIDE:
        return float("inf")
    return float(np.abs(actual - expected).mean())


def main() -> int:
    parser = argparse.ArgumentParser(description="Count the twin files that are misread.")
    parser.add_argument("folder", type=Path, help="the folder that holds same_picture.json")
    folder = parser.parse_args().folder
    differences, skipped = {}, {}
    for reference, *twins in json.loads((folder / "same_picture.json").read_text()):
        for twin in twins:
            try:
                differences[twin] = difference(folder / reference, folder / twin)
            except PictureError as error:
                skipped[twin] = error
    misread = [twin for twin, levels in differences.items() if levels > TOLERANCE]
    for twin, reason in skipped.items():
        print(f"skipped  {twin}: {reason}")
    for twin, levels in sorted(differences.items(), key=lambda item: -item[1]):
        if levels > TOLERANCE / 3:
            print(f"{'misread' if twin in misread else 'read':8} {twin}: off by {levels:.1f}")
    print(f"{len(differences) - len(misread)} read, {len(misread)} misread, {len(skipped)} skipped")
    return 1 if misread else 0


if __name__ == "__main__":
    sys.exit(main())
