"""`idx serve` in a process of its own, and a collection with everything awkward in it."""

import shutil
import subprocess
import sys
from contextlib import contextmanager

from pictures import collection, resaved, save, scene, texture

from steerdex import Index

HTML_NAME = "<img src=x onerror=document.title='hacked'>\"&amp;\n<b>.png"
STRAY_FOLDER = "caf\udce9 100%25"  # how Python spells a byte that is not UTF-8
OFFLINE_KIND, HTML_KIND, STRAY_KIND = 4, 5, 6
PART = (120, 48, 240, 192)  # of a scene of 384 x 288
HAS_ANY_NAMES = sys.platform == "linux"  # other systems refuse such names


def awkward_collection(folder):
    """Kinds 0 to 3 six times each, two copies, an unplugged drive and odd names. Its index."""
    pictures, drive = folder / "pictures", folder / "drive"
    collection(pictures, kinds=4, samples=6)
    (pictures / "copies").mkdir()
    shutil.copy(pictures / "kind3/0.png", pictures / "copies/the same.png")
    (pictures / "copies/smaller.jpg").write_bytes(resaved(texture(3, 0), 0.9, 90))
    save(drive / "away.png", texture(OFFLINE_KIND))
    if HAS_ANY_NAMES:
        save(pictures / HTML_NAME, texture(HTML_KIND))
        save(pictures / STRAY_FOLDER / "\udcff.png", texture(STRAY_KIND))
    index = Index(folder / ".idx")
    index.add(pictures, drive)
    drive.rename(folder / "unplugged")
    return index


def scene_and_its_part(folder):
    """An index of `whole.png` and some other scenes, and the pixels of that one's `PART`."""
    for seed, name in enumerate(["whole", "other", "another"]):
        save(folder / f"scenes/{name}.png", scene(seed))
    index, (x, y, width, height) = Index(folder / ".idx"), PART
    index.add(folder / "scenes")
    return index, scene(0)[y : y + height, x : x + width]


def id_of(index, ending):
    return next(it.id for it in index.list() if it.path.as_posix().endswith(ending))


@contextmanager
def serving(index, port=0):
    """Yields the address."""
    options = f"--port={port}", f"--index={index.path}"
    command = [sys.executable, "-m", "steerdex.cli", "serve", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()
