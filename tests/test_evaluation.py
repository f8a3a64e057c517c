from pathlib import Path

import numpy as np
import pytest
from pictures import collection, save, texture
from PIL import Image

from steerdex import Index, UsageError
from steerdex.analysis.metrics import score_rankings
from steerdex.analysis.retakes import choose_libraries


def test_the_measures_match_a_worked_example():
    labels = np.array(list("aaabb"))
    rankings = [np.array([3, 1, 4, 2]), np.array([4, 0, 1, 2])]
    score = score_rankings("any", labels, np.array([0, 3]), rankings)
    assert score.classes["a"].retrieval_rate == pytest.approx(100 * 2 / 3)
    assert score.classes["a"].mean_average_precision == pytest.approx(100 * (1 / 2 + 2 / 4) / 2)
    assert score.classes["a"].precision == pytest.approx([100, 50, 200 / 3, 50, 60])
    assert score.classes["b"].recall == pytest.approx([50, 100, 100, 100])
    assert (score.retrieval_rate, score.first_hit) == pytest.approx((100 * 5 / 6, 50))


@pytest.mark.parametrize("method", ["auto", "kl"])
def test_the_rate_is_what_searching_gives(method):
    # Each class mixes two surfaces, so that the rate is well below 100.
    paths = [save(f"set/{it % 3}/{it}.png", texture(it % 4 + it // 12, it)) for it in range(24)]
    save("set/0/copy.png", texture(0, 0))
    paths.append(Path("set/0/copy.png"))
    index, rates = Index("own.idx"), []
    index.add("set")
    for path in paths:
        size = len(list(path.parent.iterdir()))
        hits = index.search(path, size - 1, method=method)
        rates.append((1 + sum(hit.path.parent.name == path.parent.name for hit in hits)) / size)
    [score] = Index.evaluate("set", [method]).scores
    assert score.retrieval_rate == pytest.approx(100 * np.mean(rates))
    assert score.retrieval_rate < 90


def test_eval_reports_and_plots_and_leaves_no_index(idx):
    collection("set", kinds=3, samples=3)
    save("set/$\\alone$/0.png", texture(9))
    options = ["--method", "auto", "--method", "moments", "--sparsity", "--plot", "plot.png"]
    [report] = idx("eval", "set", *options, "--json").json
    assert [it["method"] for it in report["scores"]] == ["auto", "moments"]
    assert report["scores"][0]["retrieval_rate"] == 100
    assert report["scores"][0]["seconds_per_query"] > 0
    assert list(report["scores"][0]["classes"]) == ["kind0", "kind1", "kind2"]
    assert len(report["sparsity"]) == 7
    assert np.asarray(Image.open("plot.png")).std() > 0
    assert sorted(path.name for path in Path().iterdir()) == ["plot.png", "set"]
    assert "retrieval rate 100.00" in idx("eval", "set").out


def test_a_folder_without_classes_is_refused(idx):
    save("flat/a.png", texture(0))
    assert "one for each class" in idx("eval", "flat", status=1).err


@pytest.mark.parametrize("suffix", [".png", ".pdf", ".svg"])
def test_a_plot_replaces_an_earlier_plot_and_nothing_else(suffix):
    first = collection("set", kinds=2, samples=2)[0]
    evaluation, before = Index.evaluate("set"), first.read_bytes()
    evaluation.plot(f"plot{suffix}")
    evaluation.plot(f"plot{suffix}")
    with pytest.raises(UsageError, match="not an earlier plot"):
        evaluation.plot(first)
    assert first.read_bytes() == before


def mixed_classes():
    """Three classes of eight. Each mixes surfaces, so that the rate is well below 100."""
    return [
        [save(f"set/{name}/{at}.png", texture(name + at // 3, 8 * name + at)) for at in range(8)]
        for name in range(3)
    ]


@pytest.mark.parametrize("method", ["auto", "kl"])
def test_the_retake_rate_is_what_searching_four_libraries_gives(method):
    classes, right = mixed_classes(), {"0": [], "1": [], "2": []}
    for held in (1, 3, 5, 7):
        library = Index(f"{held}.idx")
        library.add([paths[held] for paths in classes])
        for query in (it for paths in classes for it in paths if it != paths[held]):
            first = library.search(query, method=method)[0]
            right[query.parent.name].append(first.path.parent.name == query.parent.name)
    [score] = Index.evaluate("set", method, retakes=True).retakes
    assert score.retake_rate == pytest.approx(100 * np.mean(list(right.values())))
    assert {name: it.retake_rate for name, it in score.classes.items()} == pytest.approx(
        {name: 100 * np.mean(it) for name, it in right.items()}
    )
    assert 0 < score.retake_rate < 90


@pytest.mark.parametrize(
    ("size", "held"), [(1, "aaaa"), (2, "aabb"), (5, "abde"), (16, "cgko")], ids=str
)
def test_libraries_take_the_odd_eighths_of_the_sorted_names(size, held):
    paths = [Path("class", name) for name in "abcdefghijklmnop"[:size]][::-1]
    libraries = choose_libraries(paths, ["class"] * size)
    assert "".join(paths[at].name for [at] in libraries) == held


def test_retakes_that_differ_only_in_colour_are_confused_when_it_is_ignored():
    for name, tint in {"red": (1, 0.5, 0.5), "blue": (0.5, 0.5, 1)}.items():
        for at in range(4):
            grey = texture(0, at + 4 * (name == "red"), grey=True)
            save(f"set/{name}/{at}.png", (grey * tint).astype(np.uint8))
    with_colour, without = (
        Index.evaluate("set", "signature", retakes=True, ignore_color=it).retakes[0].retake_rate
        for it in (False, True)
    )
    assert without < with_colour == 100


def test_a_class_of_one_is_in_every_library_and_never_a_query():
    paths = collection("set", kinds=2, samples=4)
    save("set/thief/0.png", np.asarray(Image.open(paths[0])))
    evaluation = Index.evaluate("set", retakes=True)
    assert (evaluation.pictures, evaluation.classes, evaluation.queries) == (9, 3, 8)
    rates = {name: it.retake_rate for name, it in evaluation.retakes[0].classes.items()}
    assert rates.keys() == {"kind0", "kind1"}
    # Its twin goes to it in all three libraries that the twin is not in.
    assert rates["kind0"] <= 75
    assert rates["kind1"] == 100


def test_eval_reports_and_plots_retakes_and_leaves_no_index(idx):
    collection("set", kinds=3, samples=4)
    Path("set/kind2").rename("set/z ${oops$")  # as a formula, matplotlib would refuse it
    Path("set/kind0/1.png").write_bytes(Path("set/kind0/1.png").read_bytes()[:60])
    options = ["--retakes", "--method", "auto", "--method", "signature"]
    [report] = idx("eval", "set", *options, "--plot", "plot.png", "--json").json
    assert [it["method"] for it in report["retakes"]] == ["auto", "signature"]
    assert report["retakes"][0]["retake_rate"] == 100
    assert report["retakes"][0]["classes"]["kind0"] == {"pictures": 3, "retake_rate": 100}
    assert (report["scores"], len(report["skipped"])) == ([], 1)
    assert np.asarray(Image.open("plot.png")).std() > 0
    assert sorted(path.name for path in Path().iterdir()) == ["plot.png", "set"]
    table = idx("eval", "set", *options).out
    assert ["kind1", "4", "100.0", "100.0"] in [line.split() for line in table.splitlines()]
    assert "auto: retake rate 100.00" in table


def test_fewer_retakes_are_spread_over_the_set():
    collection("set", kinds=4, samples=3)
    evaluation = Index.evaluate("set", retakes=True, queries=2)
    assert evaluation.queries == 2
    assert list(evaluation.retakes[0].classes) == ["kind0", "kind3"]


def test_retakes_that_could_say_nothing_are_refused(idx):
    collection("set", kinds=1, samples=2)
    assert "has one class" in idx("eval", "set", "--retakes", status=1).err
    assert "one at a time" in idx("eval", "set", "--retakes", "--sparsity", status=2).err
