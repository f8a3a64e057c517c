"""Make docs/screenshot.png: the page, searching the pictures of examples/try_it.py.

It needs the `dev` extra, and Chromium on PATH.
"""

import io
import runpy
import shutil
import tempfile
import threading
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from steerdex import Index
from steerdex.cli.web.server import listen

PROJECT = Path(__file__).resolve().parent.parent
TARGET = PROJECT / "docs/screenshot.png"
QUERY = "chelsea/5.jpg"
WIDTH, HEIGHT = 1200, 764  # three rows of five hits
MOST_BYTES = 500_000


def photograph(address: str) -> bytes:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
        page.goto(address)
        page.locator(".card").nth(1).hover()
        page.evaluate("Promise.all([...document.images].map((image) => image.decode()))")
        return page.screenshot()


def main() -> None:
    example = runpy.run_path(str(PROJECT / "examples/try_it.py"))
    with tempfile.TemporaryDirectory() as folder:
        example["cut_samples"](Path(folder))
        index, pictures = Index(Path(folder, example["INDEX"])), Path(folder, example["PICTURES"])
        index.add(pictures)
        [query] = index.list(under=pictures / QUERY)
        server, address = listen(index, 0)
        threading.Thread(target=server.run, daemon=True).start()
        shot = Image.open(io.BytesIO(photograph(f"{address}?q={query.id}"))).convert("RGB")
    # Each bit less of a channel goes unseen at first, and packs much better.
    for step in (1, 2, 4, 8):
        shot.point([min(255, round(it / step) * step) for it in range(256)] * 3).save(
            TARGET, optimize=True
        )
        if TARGET.stat().st_size < MOST_BYTES:
            break
    print(f"Wrote {TARGET.relative_to(PROJECT)}, {TARGET.stat().st_size:,} bytes.")


if __name__ == "__main__":
    main()
