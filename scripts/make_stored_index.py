"""Make the index that the tests keep opening: `python scripts/make_stored_index.py tests/format_N`.

Run it once for each new format version, and never again for an old one.
"""

import json
import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from pictures import collection, save, texture

from steerdex import Index
from steerdex.query.options import METHODS

HOME = b"/collection"  # in place of the folder that it was made in


def main(folder: Path) -> None:
    collection(folder / "pictures", kinds=3, samples=2, size=(64, 64))
    save(folder / "scenes" / "wide.png", texture(3, size=(128, 64)))
    save(folder / "query.png", texture(1, sample=9, size=(64, 64)))
    index = Index(folder / "index")
    index.add(folder / "pictures")
    index.add(folder / "scenes", tile=64)
    hits = {
        method: [
            [hit.path.relative_to(folder).as_posix(), hit.match, hit.box, round(hit.distance, 3)]
            for hit in index.search(folder / "query.png", method=method)
        ]
        for method in METHODS
    }
    (folder / "hits.json").write_text(json.dumps(hits) + "\n")
    with closing(sqlite3.connect(index.path / "catalog.sqlite", isolation_level=None)) as catalog:
        catalog.execute("UPDATE state SET home = ?", (HOME,))
        for number, path in catalog.execute("SELECT id, path FROM roots").fetchall():
            moved = HOME + b"/" + os.path.basename(path)
            catalog.execute("UPDATE roots SET path = ? WHERE id = ?", (moved, number))
        catalog.execute("VACUUM")
    (index.path / "writer.lock").unlink(missing_ok=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
