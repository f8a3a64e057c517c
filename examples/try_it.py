"""A first search, on a small collection cut from scikit-image's sample pictures.

    pip install ".[examples]"
    python examples/try_it.py

It writes only to ./samples, and downloads nothing.
"""

import itertools
import shlex
import subprocess
import sys
from pathlib import Path

from PIL import Image

# Each of these ships inside scikit-image, whose docstrings give these sources and terms.
CREDITS = {
    "brick": "CC0Textures, CC0",
    "camera": "Lav Varshney, CC0",
    "chelsea": "Stefan van der Walt, CC0",
    "coffee": "Rachel Michetti, CC0",
    "grass": "linolafett on DeviantArt, CC0",
    "gravel": "CC0Textures, CC0",
    "hubble_deep_field": "NASA, public domain",
    "retina": "Mikael Häggström, CC0",
    "rocket": "SpaceX, public domain",
}
SURFACES = ("brick", "grass", "gravel", "hubble_deep_field")
PIECES_ACROSS = 3
VIEW_SHARE = 0.7  # of each side: an object's views overlap, as several shots of it would

PICTURES, QUERY, INDEX = "samples/pictures", "samples/query.jpg", "samples/.idx"
QUERY_PIECE = "coffee/5.jpg"  # which the collection lacks, so that no hit is a copy


def pieces_of(picture: Image.Image, share: float) -> list[Image.Image]:
    """Evenly spaced parts, each that share of the width and of the height."""
    width, height = (int(side * share) for side in picture.size)
    steps = [step / (PIECES_ACROSS - 1) for step in range(PIECES_ACROSS)]
    corners = (
        (round(across * (picture.width - width)), round(down * (picture.height - height)))
        for down, across in itertools.product(steps, steps)
    )
    return [picture.crop((x, y, x + width, y + height)) for x, y in corners]


def cut_samples(folder: Path) -> None:
    try:
        from skimage import data
    except ImportError:
        sys.exit('This needs scikit-image: pip install ".[examples]"')
    for name in CREDITS:
        picture = Image.fromarray(getattr(data, name)())
        share = 1 / PIECES_ACROSS if name in SURFACES else VIEW_SHARE
        (folder / PICTURES / name).mkdir(parents=True, exist_ok=True)
        for number, piece in enumerate(pieces_of(picture, share), 1):
            file = f"{name}/{number}.jpg"
            piece.save(
                folder / (QUERY if file == QUERY_PIECE else f"{PICTURES}/{file}"), quality=92
            )
    credits = "".join(f"{name}: {credit}\n" for name, credit in CREDITS.items())
    (folder / "samples/CREDITS.txt").write_text(credits, encoding="utf-8")


def idx(*arguments: str) -> None:
    arguments = (*arguments, "--index", INDEX)
    print(f"\n$ idx {shlex.join(arguments)}", flush=True)
    if status := subprocess.call([sys.executable, "-m", "steerdex.cli", *arguments]):
        sys.exit(status)


def main() -> None:
    cut_samples(Path())
    print(f"Cut {len(CREDITS)} pictures into {PICTURES}. {QUERY} is another view of the coffee.")
    idx("add", PICTURES)
    idx("search", QUERY)
    print(f"\nTo see the pictures: idx serve --index {INDEX}")


if __name__ == "__main__":
    main()
