"""Make the index that the tests keep opening: `python scripts/make_stored_index.py tests/format_N`.

Run it once for each new format version, and never again for an old one.
"""

import json
import os
import sqlite3
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from pictures import collection, save, texture
from PIL import Image

from steerdex import Index
from steerdex.query.options import METHODS
from steerdex.store.locking import LOCK_NAME
from steerdex.store.reserve import RESERVE_NAME
from steerdex.store.writer import writing

HOME = b"/collection"  # in place of the folder that it was made in


def main(folder: Path) -> None:
    collection(folder / "pictures", kinds=3, samples=2, size=(64, 64))
    more = {"save_all": True, "append_images": [Image.fromarray(texture(4, size=(64, 64)))]}
    save(folder / "scenes" / "stack.tif", texture(3, size=(128, 64)), **more)
    save(folder / "query.png", texture(1, sample=9, size=(64, 64)))
    index = Index(folder / "index")
    index.add(folder / "pictures")
    index.add(folder / "scenes", tile=64, bands=[3, 2, 1], pages="all")
    hits = {
        method: [
            [hit.path.relative_to(folder).as_posix(), hit.match, hit.box, round(hit.distance, 3)]
            for hit in index.search(folder / "query.png", method=method)
        ]
        for method in METHODS
    }
    (folder / "hits.json").write_text(json.dumps(hits) + "\n")
    with writing(index.path) as writer, writer.transaction() as changes:
        changes.set_state(home=HOME)
        changes.put_roots(
            replace(root, path=HOME + b"/" + os.path.basename(root.path), volumes=frozenset())
            for root in changes.catalog.roots().values()
        )
    # Neither the catalog's free pages nor the ledger's history may keep the old paths.
    with closing(sqlite3.connect(index.path / "catalog.sqlite")) as catalog:
        catalog.execute("VACUUM")
    with writing(index.path) as writer:
        writer.renew_ledger()
    for name in (LOCK_NAME, RESERVE_NAME):
        (index.path / name).unlink(missing_ok=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
