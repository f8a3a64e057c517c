"""How often each kind of search succeeds: `python benchmarks/tasks.py DATA`.

DATA holds vistex, brodatz, ukbench, neu and corel. Queries are saved as JPEG 85, and searched
for among all five sets unless a row says otherwise.
"""

import argparse
import shutil
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from edits import random_crop
from PIL import Image
from samples import label, percent, rgb
from searches import by_class
from tasks_support import SETS, TRIES, Bench, first, jpeg, resaved, whole_texture

from steerdex import Index

Rows = Iterator[tuple[str, float]]
WARM_CAST = np.array([1.1, 1.0, 0.9])
TILE = 128
WITH_AND_WITHOUT_CROPS = {"no option": {}, "--crops": {"crops": True}}


def retrieval_rate(index: Index, library: list[Path], queries: list[Path] | None = None) -> float:
    task = by_class(library, queries or library)
    return task.rate([[hit.path for hit in index.search(it, task.top)] for it in task.queries])


def mixed(bench: Bench) -> Rows:
    for name in SETS:
        yield (
            f"{name}, rate among all sets",
            retrieval_rate(bench.index_of(*SETS), bench.files(name)),
        )


def held_out(bench: Bench) -> Rows:
    files = bench.files("ukbench")
    for view in range(4):
        kept = [it for at, it in enumerate(files) if at % 4 != view]
        rate = retrieval_rate(bench.index(f"held-{view}", kept), kept, files[view::4])
        yield f"ukbench view {view} kept out, precision at 3", rate


def increments(bench: Bench) -> Rows:
    for name in SETS:
        files = bench.files(name)
        at_once = retrieval_rate(bench.index_of(name), files)
        shutil.rmtree(bench.work / "parts.idx", ignore_errors=True)
        index = Index(bench.work / "parts.idx")
        for part in np.array_split(bench.random().permutation(len(files)), 10):
            index.add([files[at] for at in part])
        yield (
            f"{name}, change of rate when added in ten shuffled parts",
            retrieval_rate(index, files) - at_once,
        )


def labels(bench: Bench) -> Rows:
    for name in SETS:
        index, right, wrong = bench.index_of(name), [], []
        for path in bench.files(name)[::2]:
            hits = index.search(path, 120)
            for found, is_right in ((right, True), (wrong, False)):
                found += [
                    h.match != "loose" for h in hits if (label(h.path) == label(path)) == is_right
                ][:1]
        yield f"{name}, first right hit called close", percent(right)
        yield f"{name}, first wrong hit called close", percent(wrong)
    for name in SETS:
        index = bench.index_of(*(other for other in SETS if other != name))
        found = (bool(index.search(path, only="close")) for path in bench.draw(name))
        yield f"{name} against the other sets, any close hit", percent(found)


def copies(bench: Bench) -> Rows:
    index = bench.index_of(*SETS)
    for name in SETS:
        found = [(path, index.search(resaved(path), 1)[0]) for path in bench.draw(name)]
        yield (
            f"{name}, re-saved copy finds its source first",
            percent(p == h.path for p, h in found),
        )
        yield (
            f"{name}, and calls it a copy",
            percent(p == h.path and h.match == "copy" for p, h in found),
        )


def duplicates(bench: Bench) -> Rows:
    yield "groups among the five sets", len(bench.index_of(*SETS).duplicates())
    folder, sources = (
        bench.work / f"copies-{bench.seed}",
        [it for name in SETS for it in bench.draw(name)],
    )
    folder.mkdir(exist_ok=True)
    for number, path in enumerate(sources):
        (folder / f"{number}.jpg").write_bytes(resaved(path))
    index = bench.index(folder.name, [folder, *(bench.data / name for name in SETS)])
    groups = [group.paths for group in index.duplicates()]
    paired = [[path, folder / f"{number}.jpg"] in groups for number, path in enumerate(sources)]
    yield f"of {len(sources)} re-saved copies, paired with their source", percent(paired)
    yield "other groups", len(groups) - sum(paired)


def crops(bench: Bench) -> Rows:
    for option, rules in WITH_AND_WITHOUT_CROPS.items():
        index, random = bench.index_of("corel", "ukbench", **rules), bench.random()
        for name, share in product(("corel", "ukbench"), (0.5, 0.25)):
            found = (
                first(index.search(jpeg(random_crop(rgb(path), share, random)), 1)) == path
                for path in bench.draw(name)
            )
            measure = f"{name}, crop of {share} of the width finds its source among 1,600"
            yield f"{option}: {measure}", percent(found)


def phone_photos(bench: Bench) -> Rows:
    classes = sorted({path.parent for path in bench.files("vistex")})
    (folder := bench.work / "whole-vistex").mkdir(exist_ok=True)
    for source in classes:
        whole_texture(source).save(folder / f"{source.name}.png", compress_level=1)
    for option, rules in WITH_AND_WITHOUT_CROPS.items():
        index = bench.index("-".join([folder.name, *rules]), [folder], **rules)
        random = bench.random()
        for share in (0.5, 0.25):
            found = []
            for source in random.choice(classes, bench.tries):
                crop = np.asarray(random_crop(whole_texture(source), share, random))
                relit = (crop * random.choice([0.7, 1.3]) * WARM_CAST).clip(0, 255).astype(np.uint8)
                [hit] = index.search(jpeg(Image.fromarray(relit)), 1)
                found.append(hit.path.stem == source.name)
            measure = f"relit crop of {share} of the width, among the 54 whole textures"
            yield f"{option}: {measure}", percent(found)


def rotations(bench: Bench) -> Rows:
    for option, any_rotation in {"no option": False, "--any-rotation": True}.items():
        for measure, result in _turned_queries(bench, any_rotation):
            yield f"{option}: {measure}", result


def _turned_queries(bench: Bench, any_rotation: bool) -> Rows:
    index, random = bench.index_of(*SETS), bench.random()

    def find(image: Image.Image) -> Path:
        return index.search(jpeg(image), 1, any_rotation=any_rotation)[0].path

    def askew(image: Image.Image) -> Image.Image:
        """Turned by any angle, and cut to the square that has no empty corner."""
        margin = round(0.148 * image.width)
        turned = image.rotate(random.uniform(0, 360), Image.Resampling.BICUBIC)
        return turned.crop((margin, margin, image.width - margin, image.height - margin))

    turns = list(Image.Transpose)
    found = (find(rgb(it).transpose(turns[random.integers(7)])) == it for it in bench.draw(*SETS))
    yield "mirrored or quarter-turned copy finds its source", percent(found)
    found = (
        label(find(random_crop(askew(whole_texture(it.parent)), TILE / 360, random))) == label(it)
        for it in bench.draw("vistex")
    )
    yield "vistex, texture at a random angle finds its class", percent(found)
    for name in ("vistex", "brodatz"):
        found = (label(find(askew(rgb(it)))) == label(it) for it in bench.draw(name))
        yield f"{name}, tile at a random angle and so cut by 30% finds its class", percent(found)


def colours(bench: Bench) -> Rows:
    index, random = bench.index_of(*SETS), bench.random()
    orders = ([0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0])
    for name in ("vistex", "ukbench", "corel"):
        swapped, grey = [], []
        for path in bench.draw(name):
            other = Image.fromarray(np.asarray(rgb(path))[..., orders[random.integers(5)]])
            swapped.append(first(index.search(jpeg(other), 1, ignore_color=True)) == path)
            grey.append(first(index.search(jpeg(rgb(path).convert("L")), 1)) == path)
        yield f"{name}, swapped channels find their source", percent(swapped)
        yield f"{name}, grey copy finds its source", percent(grey)


def mosaics(bench: Bench) -> Rows:
    files, random = bench.files("vistex"), bench.random()
    left_out = bench.draw("vistex")
    kept = [files[at] for at in random.permutation(len(files)) if files[at] not in left_out]
    (folder := bench.work / f"mosaics-{bench.seed}").mkdir(exist_ok=True)
    for start in range(0, len(kept), 64):
        mosaic = Image.new("RGB", (8 * TILE, 8 * TILE))
        for at, path in enumerate(kept[start : start + 64]):
            mosaic.paste(rgb(path), (at % 8 * TILE, at // 8 * TILE))
        mosaic.save(folder / f"{start}.png", compress_level=1)
    index = bench.index(folder.name, [folder, bench.data / "corel"], tile=TILE)

    def texture_at_first_hit(path: Path) -> str | None:
        [hit] = index.search(jpeg(rgb(path)), 1)
        if hit.path.parent == folder and hit.box:
            at = int(hit.path.stem) + hit.box.y // TILE * 8 + hit.box.x // TILE
            return label(kept[at]) if at < len(kept) else None
        return None

    yield (
        "left-out tile's first box lies on its texture",
        percent(texture_at_first_hit(it) == label(it) for it in left_out),
    )


def steering(bench: Bench) -> Rows:
    for name in ("corel", "neu"):
        index, files, random = bench.index_of(name), bench.files(name), bench.random()
        gains: dict[str, list[tuple[float, float]]] = {"the hits": [], "the whole set": []}
        for path in bench.draw(name):
            plain = [hit.path for hit in index.search(path, 200)]
            for source, pool in zip(
                gains, (plain, random.permutation(files).tolist()), strict=True
            ):
                like = [it for it in pool if label(it) == label(path) and it != path][:2]
                unlike = [it for it in pool if label(it) != label(path)][:2]
                before = [it for it in plain if it not in like + unlike][:50]
                after = [hit.path for hit in index.search(path, 50, like=like, unlike=unlike)]
                gains[source].append(
                    [percent(label(it) == label(path) for it in h) for h in (before, after)]
                )
        for source, pairs in gains.items():
            before, after = np.mean(pairs, axis=0)
            yield (
                f"{name}, examples from {source}: gain on a precision at 50 of {before:.1f}",
                after - before,
            )


TASKS: dict[str, Callable[[Bench], Rows]] = {
    task.__name__: task
    for task in (
        mixed,
        held_out,
        increments,
        labels,
        copies,
        duplicates,
        crops,
        phone_photos,
        rotations,
        colours,
        mosaics,
        steering,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tries", type=int, default=TRIES)
    parser.add_argument("--work", type=Path, help="keep the indexes here between runs")
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        work = (given.work or Path(scratch)).resolve()
        work.mkdir(parents=True, exist_ok=True)
        bench = Bench(given.data.resolve(), work, given.seed, given.tries)
        print("| Task | Measure | Result |\n|---|---|---|")
        for name in given.only:
            for measure, result in TASKS[name](bench):
                print(f"| {name} | {measure} | {result:.1f} |", flush=True)


if __name__ == "__main__":
    main()
