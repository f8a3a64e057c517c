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
# Deep grey is stretched and CMYK without a profile has no fixed tone, so contrast may differ.
MOST_GAIN = 1.5


def thumbnail(path: Path) -> tuple[np.ndarray, float]:
    """The pixels at SIDE x SIDE, and the aspect ratio."""
    with decode(path.read_bytes()) as picture:
        small = picture.image.convert("RGB").resize((SIDE, SIDE), Image.Resampling.BOX)
        return np.asarray(small, float), picture.size[0] / picture.size[1]


def differences(reference: Path, twin: Path) -> tuple[float, float]:
    """The mean difference as decoded, and after one gain and offset for all channels."""
    (expected, expected_aspect), (actual, aspect) = thumbnail(reference), thumbnail(twin)
    if abs(aspect / expected_aspect - 1) > 1 / SIDE:
        return np.inf, np.inf
    gain = np.clip(expected.std() / max(actual.std(), 1), 1 / MOST_GAIN, MOST_GAIN)
    matched = (actual - actual.mean()) * gain + expected.mean()
    return np.abs(actual - expected).mean(), np.abs(matched - expected).mean()


def judge(reference: Path, twin: Path) -> tuple[str, str]:
    """The verdict, and a remark unless the twin agrees as it is."""
    try:
        plain, matched = differences(reference, twin)
    except PictureError as error:
        return "skipped", str(error)
    if plain <= TOLERANCE:
        return "read", ""
    remark = f"off by {plain:.1f} levels, {matched:.1f} with brightness and contrast matched"
    return "read" if matched <= TOLERANCE else "misread", remark


def main() -> int:
    parser = argparse.ArgumentParser(description="Count the twin files that are misread.")
    parser.add_argument("folder", type=Path, help="the folder that holds same_picture.json")
    folder = parser.parse_args().folder
    counts = dict.fromkeys(("read", "misread", "skipped"), 0)
    for reference, *twins in json.loads((folder / "same_picture.json").read_text()):
        for twin in twins:
            verdict, remark = judge(folder / reference, folder / twin)
            counts[verdict] += 1
            if remark:
                print(f"{verdict:8}{twin}: {remark}")
    print(", ".join(f"{count} {verdict}" for verdict, count in counts.items()))
    return 1 if counts["misread"] else 0


if __name__ == "__main__":
    sys.exit(main())
