"""Time every command, query option and API method at two sizes, to see how each grows.

    python benchmarks/commands.py FOLDER... [--work DIR] [--sizes 1000 100000] [--only REGEX]

"Process" is the whole command. "Warm" is the same call on an `Index` that has made it before,
except that each write gets a new clone. `eval` takes the first FOLDER as its labelled set.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from operator import methodcaller
from pathlib import Path

import numpy as np
import synthetic
from bench import Bench, bench_of, parser_with
from PIL import Image
from samples import copy_into
from timing import duration, figure, idx, machine, print_table, run, seconds_of

from steerdex import Index
from steerdex.collection.reports import Stored

_ADDED = 100
_PATIENCE_SECONDS = 3  # anything slower is timed once, since warming up hardly shows in it

Call = Callable[[Index], object]


@dataclass(frozen=True)
class Case:
    name: str
    arguments: tuple[object, ...] = ()  # of the command, where there is one
    call: Call | None = None
    writes: bool = False


def searches(bench: Bench, index: Index) -> Iterator[Case]:
    query, liked, unliked = map(bench.query, range(3))
    everything, first = synthetic.pictures_of(index), next(index.list(limit=1))

    def case(name: str, *arguments: object, **options: object) -> Case:
        call = methodcaller("search", query, **options)
        return Case(f"search {name}".strip(), ("search", query, *arguments), call)

    yield case("")
    yield case("--top 500", "--top", 500, top=500)
    for match in ("close", "same", "copy"):
        yield case(f"--only {match}", "--only", match, only=match)
    yield case("--under one folder", "--under", first.path.parent, under=first.path.parent)
    yield case("--under everything", "--under", everything, under=everything)
    yield case("--under one file", "--under", first.path, under=first.path)
    yield case("--one-per-folder", "--one-per-folder", one_per_folder=True)
    yield case("--all-places", "--all-places", all_places=True)
    yield case("--like", "--like", liked, like=liked)
    yield case("--like --unlike", "--like", liked, "--unlike", unliked, like=liked, unlike=unliked)
    yield case("--region", "--region", "8,8,96,96", region=(8, 8, 96, 96))
    yield case("--any-rotation", "--any-rotation", any_rotation=True)
    yield case("--ignore-color", "--ignore-color", ignore_color=True)
    for method in ("signature", "kl", "moments"):
        yield case(f"--method {method}", "--method", method, method=method)
    for name, value in (("k", 10), ("levels", 1)):
        arguments = "--method", "kl", f"--{name}", value
        yield case(f"--method kl --{name} {value}", *arguments, method="kl", **{name: value})
    for flag in ("--json", "--csv", "--paths", "--preview"):
        yield Case(f"search {flag}", ("search", query, flag))
    yield Case("search --sheet", ("search", query, "--sheet", bench.new_path().with_suffix(".png")))
    on_a_map = "--geojson", bench.new_path().with_suffix(".geojson")
    yield Case("search --geojson", ("search", query, *on_a_map))
    many = bench.queries[:20]
    yield Case(
        f"search with {len(many)} queries", ("search", *many), lambda it: list(it.search_each(many))
    )
    image = Image.open(query).convert("RGB")
    for kind, given in (("image", image), ("array", np.asarray(image)), ("id", Stored(first.id))):
        yield Case(f"Index.search by {kind}", call=methodcaller("search", given))


def looks(bench: Bench, index: Index) -> Iterator[Case]:
    first, last_page = next(index.list(limit=1)), max(0, index.count() - 100)
    folder, stored = first.path.parent, Stored(first.id)
    for name in ("status", "check"):
        yield Case(name, (name,), methodcaller(name))
    yield Case("list", ("list",), lambda it: list(it.list()))
    for flag in ("--json", "--csv"):
        yield Case(f"list {flag}", ("list", flag))
    yield Case("list --under", ("list", "--under", folder), lambda it: list(it.list(folder)))
    yield Case("Index.list, the last 100", call=lambda it: list(it.list(skip=last_page, limit=100)))
    yield Case("Index.vectors, descriptors", call=methodcaller("vectors", "descriptor"))
    methods = {
        "count": (),
        "files": (first.id,),
        "thumbnail": (first.id,),
        "preview": (stored,),
        "explain": (bench.query(0), stored),
        "vectors": (),
        "neighbors": (),
    }
    for name, arguments in methods.items():
        yield Case(f"Index.{name}", call=methodcaller(name, *arguments))
    for name in ("vectors", "neighbors"):
        yield Case(f"Index.{name} of tiles", call=methodcaller(name, tiles=True))


def questions(bench: Bench, index: Index) -> Iterator[Case]:
    """A folder has 250 pictures. Those beside it are their labels, at random."""
    folder, everything = next(index.list(limit=1)).path.parent, synthetic.pictures_of(index)
    other = next(index.list(skip=index.count() - 1)).path.parent
    labels = everything if len(list(everything.iterdir())) > 1 else folder.parent
    queries, good = bench.queries[:20], copy_into(bench.new_path(), sorted(folder.iterdir())[:50])

    def case(name: str, *given: object, **options: object) -> Case:
        """The options are named as the method has them."""
        flags = {f"--{it}": value for it, value in options.items()}
        words = [it for flag, value in flags.items() for it in (flag, value) if it is not True]
        arguments = [it for each in given for it in (each if isinstance(each, list) else [each])]
        call = methodcaller(name, *given, **options)
        return Case(" ".join([name, *flags]), (name, *arguments, *words), call)

    yield case("duplicates")
    yield case("duplicates", under=folder)
    yield case("duplicates", under=folder, against=other)
    yield case("duplicates", under=folder, against=everything, edited=True)
    yield case("duplicates", edited=True)
    yield case("classify", queries, labels=labels)
    yield case("audit", labels)
    yield case("outliers")
    yield case("outliers", under=folder)
    yield case("outliers", queries, good=good[0].parent)
    yield case("clusters")
    yield case("clusters", count=20)
    yield case("clusters", under=folder)
    heatmaps = "--good", good[0].parent, "--heatmaps", bench.new_path()
    yield Case("outliers --good --heatmaps", ("outliers", *queries, *heatmaps))
    for words in (("classify", *queries, "--labels", labels), ("outliers",), ("clusters",)):
        sheet = "--sheet", bench.new_path().with_suffix(".png")
        yield Case(f"{words[0]} --csv --sheet", (*words, "--csv", *sheet))


def writes(bench: Bench, index: Index) -> Iterator[Case]:
    files, other = copy_into(bench.new_path(), bench.pictures[:_ADDED]), Index(bench.new_path())
    new, first = files[0].parent, next(index.list(limit=1)).path
    other.add(new)

    def case(name: str, *paths: Path, flags: tuple[str, ...] = (), **options: object) -> Case:
        command = name.split()[0]
        call = methodcaller(command, *paths, **options)
        return Case(" ".join([name, *flags]), (command, *paths, *flags), call, writes=True)

    yield case("add one picture", files[0])
    yield case(f"add {len(files)}", new)
    yield case(f"add {len(files)}", new, flags=("--crops",), crops=True)
    yield case(f"add {len(files)}", new, flags=("--tile", "64"), tile=64)
    yield case(f"add {len(files)}", new, flags=("--bands", "3,2,1"), bands=(3, 2, 1))
    yield case(f"add {len(files)}", new, flags=("--pages", "all"), pages="all")
    yield case("add an unchanged folder", first.parent)
    yield case("update")
    yield case("update", flags=("--rehash",), rehash=True)
    yield case("remove one picture", first)
    yield case("remove one folder", first.parent)
    yield case("remove everything", synthetic.pictures_of(index))
    yield case(f"merge {len(files)}", other.path)
    yield case("check", flags=("--repair",), repair=True)
    yield case("compact")


def without_index(bench: Bench, labelled: Path) -> Iterator[Case]:
    pair = bench.query(0), bench.query(1)
    yield Case("--help", ("--help",))
    yield Case("init", ("init",), lambda it: Index.init(it.path))
    yield Case("compare", ("compare", *pair), methodcaller("compare", *pair))
    yield Case(f"eval {labelled.name}", ("eval", labelled), methodcaller("evaluate", labelled))
    retakes = methodcaller("evaluate", labelled, retakes=True)
    yield Case(f"eval {labelled.name} --retakes", ("eval", labelled, "--retakes"), retakes)


def measure(bench: Bench, case: Case, size: int | None) -> list[float | None]:
    """Median seconds as a process and warm, on an index of `size` pictures or on none."""
    kept = bench.synthetic(size) if size else None

    def median(call: Call) -> float:
        seconds = []
        for _ in range(bench.repeats + 1):
            fresh = bench.clone(size) if size and case.writes else None
            with fresh or nullcontext(kept or Index(bench.new_path())) as index:
                seconds.append(seconds_of(call, index))
            if seconds[-1] > _PATIENCE_SECONDS:
                break
        return float(np.median(seconds[1:] or seconds))

    return [
        median(lambda it: run(idx(it.path, *case.arguments))) if case.arguments else None,
        median(case.call) if case.call else None,
    ]


def cell(seconds: float | None) -> str:
    return "" if seconds is None else duration(seconds)


def growth_row(bench: Bench, cases: tuple[Case, ...], sizes: list[int]) -> list[str]:
    row = [cases[0].name]
    timed = (measure(bench, case, size) for case, size in zip(cases, sizes, strict=True))
    for small, large in zip(*timed, strict=True):
        row += [cell(small), cell(large), f"{figure(large / small)}x" if small and large else ""]
    return row


def main() -> None:
    parser = parser_with("Time every command at two sizes.", repeats=3)
    parser.add_argument("--sizes", type=int, nargs=2, default=[1000, 100_000], metavar="N")
    parser.add_argument("--only", default="", help="only the rows whose name matches this pattern")
    given = parser.parse_args()
    print(f"{machine()}. Medians of {given.repeats}.\n")
    columns = [*(f"{size:,}" for size in given.sizes), "growth"]
    heads = ["Work", *(f"{way}, {it}" for way in ("Process", "Warm") for it in columns)]
    with bench_of(given) as bench:
        for group in (searches, looks, questions, writes):
            each = zip(*(group(bench, bench.synthetic(size)) for size in given.sizes), strict=True)
            if chosen := [cases for cases in each if re.search(given.only, cases[0].name)]:
                print_table(heads, (growth_row(bench, cases, given.sizes) for cases in chosen))
        if rest := [
            it for it in without_index(bench, given.folders[0]) if re.search(given.only, it.name)
        ]:
            rows = ([it.name, *map(cell, measure(bench, it, None))] for it in rest)
            print_table(["Work without an index", "Process", "Warm"], rows)


if __name__ == "__main__":
    main()
