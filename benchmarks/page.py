"""How the web page does on an index: frame times while scrolling, DOM size, and API latency.

    python benchmarks/page.py INDEX

It needs the `dev` extra, and Chromium on PATH. Headless Chromium draws without a GPU and shares
the processor with the server. A smooth frame takes 16.7 ms.
"""

import argparse
import json
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable
from itertools import zip_longest
from typing import Any
from urllib.request import urlopen

import numpy as np
from playwright.sync_api import sync_playwright

LATE_MS = 25  # a frame and a half: one was dropped
PAGE, HITS, GROUPS = 250, 60, 48  # as many as the page asks for at once

# Scrolls by `step` pixels in each frame, and gives the frames' times and the most elements.
SCROLL = """async ([step, frames]) => {
  const grid = document.querySelector(".virtual"), times = [];
  let last = await new Promise(requestAnimationFrame), elements = 0;
  while (times.length < frames) {
    grid.scrollTop += step;
    const now = await new Promise(requestAnimationFrame);
    times.push(now - last);
    last = now;
    elements = Math.max(elements, document.getElementsByTagName("*").length);
  }
  return [times, elements];
}"""
# The time until every cell has its picture.
FILLED = """async () => {
  const start = performance.now();
  const isFilled = (card) => card.querySelector("img")?.complete;
  let cards;
  do {
    await new Promise(requestAnimationFrame);
    cards = [...document.querySelectorAll(".card")];
  } while (!cards.length || !cards.every(isFilled));
  return performance.now() - start;
}"""


def measure_scrolling(address: str, frames: int) -> None:
    print(f"{'scrolling':26}  median ms  95% ms  worst ms  late  elements  filled after ms")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.goto(address)
        page.evaluate(FILLED)
        length = page.evaluate("document.querySelector('.virtual').scrollHeight")
        steps = {
            "reading, 15 px": 15,
            "flinging, 120 px": 120,
            "dragging to the end": length / frames,
        }
        for name, step in steps.items():
            times, elements = page.evaluate(SCROLL, [step, frames])
            median, high, worst = np.percentile(times, [50, 95, 100])
            late, filled = np.mean(np.array(times) > LATE_MS), page.evaluate(FILLED)
            print(
                f"{name:26}  {median:9.1f}  {high:6.1f}  {worst:8.1f}  {late:4.0%}"
                f"  {elements:8}  {filled:15.0f}"
            )


def measure_api(address: str, repeats: int) -> None:
    def timed(name: str, calls: Iterable[str], bodies: Iterable[bytes] = ()) -> list[Any]:
        times, answers = [], []
        for call, sent in zip_longest(calls, bodies):
            start = time.perf_counter()
            with urlopen(f"{address}api/{call}", sent) as response:
                body = response.read()
            times.append(1000 * (time.perf_counter() - start))
            answers.append(json.loads(body) if body.startswith(b"{") else body)
        print(f"{name:26}  {times[0]:8.1f}  {np.median(times):9.1f}  {max(times):8.1f}")
        return answers

    print(f"{'call':26}  first ms  median ms  worst ms")
    total = timed("status", ["status"] * repeats)[0]["pictures"]
    skips = random.Random(0).choices(range(total), k=repeats)
    pages = timed(f"pictures, {PAGE}", (f"pictures?skip={it}&limit={PAGE}" for it in skips))
    ids = [page["pictures"][0]["id"] for page in pages]
    timed("thumbnail", (f"pictures/{id}/thumbnail" for id in ids))
    timed("preview", (f"pictures/{id}/preview" for id in ids))
    timed(f"search, {HITS} hits", (f"search?q={id}&top={HITS}" for id in ids))
    for option in ("only=same", "one_per_folder=1", "all_places=1", "any_rotation=1"):
        timed(f"search, {option}", (f"search?q={id}&top={HITS}&{option}" for id in ids))
    shown = [json.dumps([it["id"] for it in page["pictures"]]).encode() for page in pages]
    timed(f"files, {PAGE}", ["files"] * repeats, shown)
    timed("explain", (f"explain?q={ids[0]}&hit={id}" for id in ids))
    timed("folders", ["folders"] * repeats)
    timed("duplicates", [f"duplicates?limit={GROUPS}"] * min(3, repeats))
    print(f"{total:,} pictures\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("index")
    parser.add_argument("--frames", type=int, default=300, help="of each kind of scrolling")
    parser.add_argument("--repeats", type=int, default=20, help="of each call")
    options = parser.parse_args()
    command = [sys.executable, "-m", "steerdex.cli", "serve", "--port=0", "--index", options.index]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            if not (address := server.stdout.readline().strip()):
                sys.exit(server.wait())
            measure_api(address, options.repeats)
            measure_scrolling(address, options.frames)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
