"""How well `classify`, `audit`, `clusters` and `outliers` answer, with one set of settings.

    python benchmarks/questions.py DATA [SET...]

Half of each class are the labels, 5% of them are wrong, and a tenth of the classes are left out.
Only the labels are indexed. "Drawn" halves are random. "In order" takes the first or the last half
by name, which for tiles is the top or the bottom of their picture: a harder test.
"""

import argparse
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from samples import label, percent
from timing import print_table

from steerdex import Index
from steerdex.collection.search.queries import pictures_in

SETS = ("vistex", "brodatz", "kth2", "uiuc", "outex", "neu", "corel")
_WRONG, _LEFT_OUT = 0.05, 0.1
_STRANGERS = 6  # classes for each one that is cut to a single picture

Classes = dict[str, list[Path]]


def classes_in(folder: Path) -> Classes:
    classes: Classes = {}
    for path in pictures_in(folder):
        classes.setdefault(label(path), []).append(path)
    return classes


def filed(work: Path, names: dict[Path, str]) -> tuple[Index, dict[Path, Path]]:
    """An index of copies in `work/labels/NAME`, and the source of each."""
    sources = {work / "labels" / names[it] / f"{at}{it.suffix}": it for at, it in enumerate(names)}
    for copy, source in sources.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)
    index = Index(work / "index")
    index.add(work / "labels")
    return index, sources


def labelling(classes: Classes, seed: int, is_drawn: bool, work: Path) -> list[float]:
    """Right labels, unknown strangers, wrong labels found, and false alarms for each wrong one."""
    random = np.random.default_rng([seed, is_drawn])
    kept = random.permutation(list(classes))[max(1, round(_LEFT_OUT * len(classes))) :].tolist()
    names = {}
    for name in kept:
        paths = classes[name]
        paths = random.permutation(paths).tolist() if is_drawn else paths[:: -1 if seed % 2 else 1]
        names |= dict.fromkeys(paths[: len(paths) // 2], name)
    wrong = set(random.choice(list(names), round(_WRONG * len(names)), replace=False))
    for path in sorted(wrong):
        names[path] = random.choice([it for it in kept if it != label(path)])
    index, sources = filed(work, names)
    queries = [it for paths in classes.values() for it in paths if it not in names]
    answers = list(zip(map(label, queries), index.classify(queries, work / "labels"), strict=True))
    accused = {sources[it.path] for it in index.audit(work / "labels")}
    return [
        percent(it.label == true for true, it in answers if true in kept),
        percent(it.label is None for true, it in answers if true not in kept),
        percent(it in accused for it in wrong),
        100 * len(accused - wrong) / len(wrong),
    ]


def _labelling_rows(sets: dict[str, Classes], seeds: int) -> Iterator[list[str]]:
    for name, classes in sets.items():
        for is_drawn in (True, False) if name == "vistex" else (True,):
            runs = []
            for seed in range(seeds * (2 if name == "vistex" else 1)):
                with TemporaryDirectory() as work:
                    runs.append(labelling(classes, seed, is_drawn, Path(work).resolve()))
            cells = (
                f"{np.mean(it):.0f} ({min(it):.0f} to {max(it):.0f})" for it in np.transpose(runs)
            )
            yield [f"{name}, {'drawn' if is_drawn else 'in order'}", *cells]


def purity(index: Index, sources: dict[Path, Path], count: int | None) -> tuple[int, str]:
    """How many clusters there are, and the share of pictures in their cluster's largest class."""
    clusters = [
        Counter(label(sources[it]) for it in each.paths) for each in index.clusters(count=count)
    ]
    return len(clusters), f"{sum(max(it.values()) for it in clusters) / len(sources):.2f}"


def _collection_rows(sets: dict[str, Classes]) -> Iterator[list[object]]:
    for name, classes in sets.items():
        with TemporaryDirectory() as folder:
            work, random = Path(folder).resolve(), np.random.default_rng(0)
            index, sources = filed(work, {it: name for each in classes.values() for it in each})
            grouped = *purity(index, sources, None), purity(index, sources, len(classes))[1]
            rare = random.permutation(list(classes))[: max(2, len(classes) // _STRANGERS)]
            odd = {random.choice(classes[it]) for it in rare}
            for copy, source in sources.items():
                if label(source) in rare and source not in odd:
                    copy.unlink()
            index.update()
            unusual = {sources[it.path] for it in index.outliers() if it.unusual}
            alarms = 100 * len(unusual - odd) / (index.count() - len(odd))
            yield [
                name,
                len(classes),
                *grouped,
                f"{len(unusual & odd)} of {len(odd)}",
                f"{alarms:.1f}%",
            ]


def main() -> None:
    parser = argparse.ArgumentParser(description="Score the questions about a collection.")
    parser.add_argument("data", type=Path, help="a folder of sets, each with a folder per class")
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument(
        "--seeds", type=int, default=3, help="splits of a set; vistex gets twice as many"
    )
    given = parser.parse_args()
    sets = {it: classes_in(given.data / it) for it in given.sets}
    heads = "Right label", "Strangers unknown", "Wrong labels found", "False alarms"
    print_table(("Set", *heads), _labelling_rows(sets, given.seeds))
    heads = "Clusters", "Purity", "With `--count`", "Lone pictures unusual", "Others unusual"
    print_table(("Set", "Classes", *heads), _collection_rows(sets))


if __name__ == "__main__":
    main()
