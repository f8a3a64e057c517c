import os
import pickle
import shutil
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pictures import collection, resaved, save, texture
from PIL import Image

from steerdex import Index, PictureError, Stored, UnknownPictureError, UsageError
from steerdex.collection.search.request import Request
from steerdex.query import auto, methods
from steerdex.query.options import METHODS
from steerdex.store.segments import Segment
from steerdex.store.snapshot import Snapshot


@pytest.fixture
def index(library):
    return Index(library / ".idx")


def kinds(hits):
    return [hit.path.parent.name for hit in hits]


@pytest.mark.parametrize("method", METHODS)
def test_a_new_piece_of_a_surface_finds_the_others(index, method):
    for kind in range(12):
        hits = index.search(texture(kind, sample=99), 72, method=method)
        assert kinds(hits[: 6 if method == "auto" else 1]).count(f"kind{kind}") >= (
            6 if method == "auto" else 1
        )
        distances = [hit.distance for hit in hits]
        assert len(hits) == 72
        assert distances == sorted(distances)
        assert distances[0] >= 0


@pytest.mark.parametrize("method", METHODS)
def test_an_exact_copy_is_first_at_distance_zero_and_the_own_file_is_left_out(
    index, library, method
):
    own = library / "pictures/kind3/2.png"
    first = index.search(shutil.copy(own, "copy.png"), method=method)[0]
    assert (first.path, first.distance, first.match) == (own, 0, "copy")
    assert own not in [hit.path for hit in index.search(own, 100, method=method)]


def test_a_resaved_copy_is_first_among_its_siblings(index, library):
    for kind in range(12):
        hits = index.search(resaved(texture(kind, 4)))
        assert (hits[0].path, hits[0].match) == (library / f"pictures/kind{kind}/4.png", "copy")
        assert hits[1].match != "copy"


def test_every_form_of_a_query_gives_the_same_hits(index):
    path = save("query.png", texture(5, sample=50))
    forms = (str(path), path.read_bytes(), Image.open(path), texture(5, sample=50))
    assert all(index.search(form) == index.search(path) for form in forms)


def test_an_indexed_picture_gives_the_same_hits_by_path_id_and_array(index, library):
    entry = next(index.list())
    hits = index.search(entry.path)
    assert index.search(Stored(entry.id)) == hits
    assert index.search(np.asarray(Image.open(entry.path)), 11)[1:] == hits
    with pytest.raises(UnknownPictureError):
        index.search(Stored("00" * 16))


def test_only_cuts_on_the_match_so_that_nothing_is_a_possible_answer(index):
    assert kinds(index.search(texture(2, sample=50), only="close"))[:6] == ["kind2"] * 6
    assert index.search(texture(2, sample=50), only="copy") == []
    checks = np.kron(np.indices((8, 8)).sum(axis=0) % 2, np.full((16, 16), 255)).astype(np.uint8)
    assert index.search(checks, only="close") == []


def test_hits_make_a_data_frame(index):
    frame = pd.DataFrame(index.search(texture(0, sample=50), 7))
    assert len(frame) == 7
    assert {"path", "distance", "match", "divergence", "box", "offline"} <= set(frame.columns)


def test_the_divergence_of_a_hit_is_what_compare_gives(index):
    query = texture(1, sample=50)
    for method in ("auto", "kl"):
        hit = index.search(query, method=method)[3]
        assert hit.divergence == pytest.approx(Index.compare(query, hit.path).total)
        assert hit.divergence == pytest.approx(index.explain(query, hit).total)


def test_the_divergence_takes_part_in_the_default_rank(index, monkeypatch):
    def orders():
        return [[hit.path for hit in index.search(texture(it, 50), 20)] for it in range(12)]

    with_divergence = orders()
    monkeypatch.setattr(auto, "DIVERGENCE_WEIGHT", 0)
    assert orders() != with_divergence


def test_a_search_reads_the_trees_of_its_twenty_leaders_alone(index, monkeypatch):
    read, take, column = [], Snapshot.take, Segment.column

    def noting_take(self, name, rows):
        taken = take(self, name, rows)
        read.extend([name] * len(taken))
        return taken

    monkeypatch.setattr(Snapshot, "take", noting_take)
    monkeypatch.setattr(
        Segment, "column", lambda s, name: read.append(f"all {name}") or column(s, name)
    )
    hits = index.search(texture(0, sample=50), 50)
    assert read.count("trees") == sum(hit.divergence is not None for hit in hits) == 20
    assert "all trees" not in read


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_kl_says_when_it_takes_a_shortlist_and_the_paper_preset_never_does(
    preset, monkeypatch, caplog
):
    collection("pictures", kinds=3, samples=4)
    index = Index.init(".idx", preset)
    index.add("pictures")
    caplog.set_level("INFO", "steerdex")
    index.search(texture(0, 9), 3, method="kl")
    assert "shortlist" not in caplog.text
    monkeypatch.setattr(methods, "KL_SHORTLIST", 5)
    assert kinds(index.search(texture(0, 9), 3, method="kl")) == ["kind0"] * 3
    assert ("shortlist" in caplog.text) == (preset == "default")


@pytest.mark.parametrize(
    ("wishes", "named"),
    [
        ({"top": 0}, "top"),
        ({"method": "best"}, "method"),
        ({"only": "loose"}, "only"),
        ({"k": 0}, "k must"),
        ({"method": "moments", "levels": 3}, "levels"),
        ({"under": "nowhere"}, "nowhere"),
        ({"region": (1, 2)}, "X,Y,W,H"),
    ],
)
def test_a_bad_option_is_named(index, wishes, named):
    with pytest.raises(UsageError, match=named):
        index.search(texture(0), **wishes)


def test_a_bad_query_is_named(index):
    with pytest.raises(PictureError, match=r"absent\.png"):
        index.search("absent.png")
    with pytest.raises(UsageError, match="int"):
        index.search(7)


def test_an_index_can_be_sent_to_another_process(index):
    hits = index.search(texture(0, 50))
    assert pickle.loads(pickle.dumps(index)).search(texture(0, 50)) == hits


def test_vectors_and_neighbors_agree_with_each_other(index):
    paths, signatures = index.vectors()
    assert paths == [entry.path for entry in index.list()]
    assert index.vectors("descriptor").vectors.shape == (72, 1333)
    gaps = np.linalg.norm(signatures[:, None] - signatures, axis=2) + np.diag([np.inf] * 72)
    for k in (3, 40, 500):
        _, indices, distances = index.neighbors(k)
        np.testing.assert_allclose(distances, np.sort(gaps)[:, : min(k, 71)], atol=2e-3)
        np.testing.assert_allclose(np.take_along_axis(gaps, indices, 1), distances, atol=2e-3)
    assert all(
        paths[it].parent == path.parent for path, it in zip(paths, indices[:, 0], strict=True)
    )


@pytest.mark.parametrize("method", METHODS)
def test_only_applies_before_the_list_is_cut(index, library, method):
    [hit] = index.search(resaved(texture(6, 4)), 1, only="copy", method=method)
    assert hit.path == library / "pictures/kind6/4.png"


def test_the_signature_s_distance_is_the_documented_one(index):
    paths, vectors = index.vectors()
    expected = np.sort(np.log1p(np.square(vectors[1:] - vectors[0]).sum(axis=1) / 0.01))
    hits = index.search(paths[0], 10**20, method="signature")
    np.testing.assert_allclose([hit.distance for hit in hits], expected, atol=1e-3)


def test_a_batch_survives_a_small_picture_but_not_a_bad_example(index):
    save("batch/a.png", texture(0, size=(32, 32)))
    save("batch/b.png", texture(0))
    small, large = index.search_each("batch", region=(0, 0, 64, 64))
    assert "32 x 32" in small.error
    assert large.hits
    with pytest.raises(PictureError, match="absent"):
        next(index.search_each("batch", like="absent.png"))


@pytest.mark.skipif(os.name == "nt", reason="Windows does not fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_waits_for_the_search_of_another_thread(library, monkeypatch):
    index, held = Index(library / ".idx"), threading.Lock()
    is_searching, is_forking = threading.Event(), threading.Event()
    os.register_at_fork(before=is_forking.set)
    answer = Request.answer

    def answer_with_a_lock(*arguments):
        with held:
            is_searching.set()
            is_forking.wait()
            return answer(*arguments)

    monkeypatch.setattr(Request, "answer", answer_with_a_lock)
    threading.Thread(target=index.search, args=[texture(0, 99)]).start()
    is_searching.wait()
    if not (child := os.fork()):
        os._exit(0 if not held.locked() and index.search(texture(0, 99)) else 1)
    assert os.waitpid(child, 0)[1] == 0


def test_many_queries_give_what_each_gives_alone_and_in_order(library):
    index, folder = Index(library / ".idx"), library / "pictures/kind3"
    paths = [library / "pictures/kind1/0.png", Path("absent.png").absolute()]
    answers = list(index.search_each([*paths, folder], 3))
    assert [it.query for it in answers] == [*paths, *sorted(folder.iterdir())]
    assert [bool(it.error) for it in answers] == [False, True, *[False] * 6]
    assert all(it.hits == index.search(it.query, 3) for it in answers if not it.error)


def test_a_patch_across_four_tiles_gets_a_box_that_it_touches():
    pixels = texture(3, size=(768, 768))
    index = Index("i")
    index.add(save("p/map.png", pixels), tile=128)
    for x, y in ((64, 64), (320, 190), (570, 450), (190, 580)):
        box = index.search(pixels[y : y + 128, x : x + 128])[0].box
        assert max(abs(box.x - x), abs(box.y - y)) < 128
