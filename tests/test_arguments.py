"""Arguments are checked and converted at the door, so none reaches the index in another type."""

import inspect
import pickle
from pathlib import Path

import numpy as np
import pytest
from pictures import collection, save, texture

from steerdex import Index, Settings, Stored, UsageError
from steerdex.arguments import CONVERTERS

METHODS = {
    name: member
    for name, member in inspect.getmembers(Index, callable)
    if name == "__init__" or not name.startswith("_")
}


def test_every_parameter_of_every_method_is_converted():
    unconverted = [
        f"{name}({it.name})"
        for name, method in METHODS.items()
        for it in inspect.signature(method).parameters.values()
        if it.name not in ("self", *CONVERTERS) and it.kind is not it.VAR_KEYWORD
    ]
    assert unconverted == []
    assert len(METHODS) > 20


def test_numpy_values_are_stored_as_plain_ones():
    save("p/a.png", texture(0, size=(300, 200)))
    index = Index.init("i", np.str_("default"), k=2.0, size=np.uint8(64), fraction=np.float32(0.25))
    index.add(np.array(["p"]), tile=np.int64(128), crops=np.True_, bands=np.array([3, 2, 1]))
    status = index.status()
    assert status.settings == Settings(size=64, fraction=0.25, k=2)
    [root] = status.roots
    assert [(it, type(it)) for it in (root.tile, root.crops, root.bands[0])] == [
        (128, int),
        (True, bool),
        (3, int),
    ]
    assert index.update().unchanged == 1
    assert index.check().ok
    assert len(index.search(texture(0, 1))) == 1


@pytest.mark.parametrize("top", [np.uint8(255), np.int8(127), 255.0, 10**30])
def test_a_count_of_any_type_does_not_overflow(library, top):
    index = Index(library / ".idx")
    assert len(index.search(texture(0, 99), top)) == 72
    assert len(list(index.list(limit=top))) == 72


def test_a_region_of_narrow_integers_does_not_overflow(library):
    index, query = Index(library / ".idx"), texture(0, 99, size=(400, 400))
    region = [200, 200, 128, 128]
    assert index.search(query, region=np.uint8(region)) == index.search(query, region=region)


def test_examples_may_come_from_any_iterable(library):
    index, likes = Index(library / ".idx"), sorted(library.glob("pictures/kind1/*"))[:2]
    assert index.search(texture(0, 99), like=iter(likes)) == index.search(
        texture(0, 99), like=likes
    )


@pytest.mark.parametrize(
    ("method", "name", "value"),
    [
        *(("add", "tile", it) for it in (512.5, "512", True, float("nan"), float("inf"), [512])),
        *(("add", "crops", it) for it in ("no", 2, [True])),
        *(("add", "bands", it) for it in ("4,3,2", [1.5], {1, 2, 3})),
        *(("add", "include", it) for it in (b"*.jpg", [None], 5)),
        ("add", "pages", True),
        ("add", "jobs", "2"),
        ("add", "progress", True),
        ("search", "top", None),
        ("search", "under", "a\0b"),
        ("search", "under", 3),
        *(("search", "region", it) for it in ("1234", (0, 0, 64), (0, 0, 64, float("inf")))),
        ("search", "only", ["same"]),
        ("search", "like", Stored(5)),
    ],
)
def test_a_wrong_type_is_refused_by_name_before_anything_is_made(method, name, value):
    collection("p", 1, 1)
    with pytest.raises(UsageError, match=f"^{name} must be"):
        getattr(Index("i"), method)("p", **{name: value})
    assert not Path("i").exists()


@pytest.mark.parametrize("changes", [{"k": 2.5}, {"fraction": "1/32"}, {"fraction": np.nan}])
def test_wrong_settings_make_no_index(changes):
    with pytest.raises(UsageError, match="must be"):
        Index.init("i", **changes)
    assert not Path("i").exists()


@pytest.mark.parametrize("wait", [-1, "5", float("nan")])
def test_a_wrong_wait_is_refused(wait):
    with pytest.raises(UsageError, match="wait must be"):
        Index("i", wait=wait)


def test_an_unknown_keyword_is_named():
    with pytest.raises(TypeError, match="'tpo'"):
        Index("i").search_each("p", tpo=3)


def test_methods_can_be_sent_to_other_processes():
    for method in (Index.compare, Index.search, Index.evaluate, Index.init):
        assert pickle.loads(pickle.dumps(method)) == method


def test_numbers_may_be_arrays_without_axes_and_a_region_may_be_text(library):
    index, query = Index(library / ".idx"), texture(0, 99)
    expected = index.search(query, 3, region=(0, 0, 64, 64), ignore_color=True)
    for region in ([np.array(0), 0, 64.5, 64], ["0", "0", "64", "64"]):
        assert (
            index.search(query, np.array(3), region=region, ignore_color=np.array(True)) == expected
        )


def test_an_error_in_the_callers_generator_reaches_the_caller():
    with pytest.raises(ValueError, match="invalid literal"):
        Index("i").add(f"{int(it)}.png" for it in "1x")
