"""`classify` and `audit`, on textures whose true kinds are known."""

import csv
import io
import shutil
from pathlib import Path

import numpy as np
import pytest
from pictures import collection, resaved, save, texture
from PIL import Image

from steerdex import Index, PictureError, Stored, UsageError
from steerdex.analysis.kinds.points import Points
from steerdex.analysis.kinds.votes import VOTERS, Jury
from steerdex.store.records import GRAIN_LENGTH, ZOOMS


@pytest.fixture
def index(library):
    return Index(library / ".idx")


@pytest.fixture
def filed(library):
    """A copy of the library and its index, to be changed."""
    shutil.copytree(library, "own")
    return Index("own/.idx"), Path("own/pictures").resolve()


def labels_of(answers):
    return [it.label for it in answers]


def test_new_samples_get_their_label_and_strangers_none(index, library):
    answers = index.classify([texture(it, 50) for it in range(24)], library / "pictures")
    known, strangers = answers[:12], answers[12:]
    assert labels_of(known) == [f"kind{it}" for it in range(12)]
    assert labels_of(strangers).count(None) >= 10
    assert min(it.confidence for it in known) > 0.5
    assert all(it.confidence < 0.5 and it.best for it in strangers if it.label is None)


def test_a_photo_at_another_angle_and_distance_gets_its_label():
    collection("labels", kinds=8, samples=1, size=(256, 256))
    turned = [Image.fromarray(texture(it, 9, (400, 400))).rotate(50) for it in range(8)]
    photos = [it.crop((100, 100, 300, 300)).resize((256, 256)) for it in turned]
    assert labels_of(Index().classify(photos, "labels")) == [f"kind{it}" for it in range(8)]
    assert not Index().exists


def test_labels_come_from_the_subfolders_of_that_folder_alone(filed):
    index, top = filed
    for sample in range(20, 26):
        save(f"incoming/{sample}.png", texture(3, sample))
        save(top / f"loose{sample}.png", texture(3, sample + 10))
    save(top / "deep/er/est/0.png", texture(40))
    index.add("incoming", top)
    answers = index.classify(["incoming", texture(40, 1)], top)
    assert labels_of(answers) == ["kind3"] * 6 + ["deep"]
    assert [it.path for it in answers[:6]] == sorted(Path("incoming").resolve().iterdir())


def test_a_labelled_file_has_no_vote_on_itself_but_its_copy_has(filed):
    index, top = filed
    misfiled, alone = save(top / "kind0/x.png", texture(5, 9)), save(top / "one/x.png", texture(40))
    index.update()
    elsewhere = shutil.copy(alone, "copy.png")
    assert labels_of(index.classify([misfiled, alone, elsewhere], top)) == ["kind5", None, "one"]


def test_the_folder_counts_as_it_is_now_and_as_indexed_once_it_is_offline(filed):
    index, top = filed
    index.update()
    (top / "kind1").rename(top / "renamed")
    for sample in range(3):
        save(top / f"new/{sample}.png", texture(40, sample))
    (top / "new/broken.png").write_bytes(b"no picture")
    queries = [texture(1, 9), texture(40, 9)]
    assert labels_of(index.classify(queries, top)) == ["renamed", "new"]
    top.rename(top.with_name("unplugged"))
    assert labels_of(index.classify(queries, top)) == ["kind1", None]


def test_what_a_root_leaves_out_is_no_label(filed):
    index, top = filed
    save(top / "masks/0.png", texture(40))
    index.add(top, exclude="masks")
    assert labels_of(index.classify(texture(40), top)) == [None]


def test_grey_and_colour_pictures_of_a_kind_match(filed):
    index, top = filed
    for path in top.glob("kind[0-5]/*"):
        Image.open(path).convert("L").save(path)
    index.update()
    pictures = [Image.fromarray(texture(it, 9)) for it in range(12)]
    queries = pictures[:6] + [it.convert("L") for it in pictures[6:]]
    assert labels_of(index.classify(queries, top)) == [f"kind{it}" for it in range(12)]


def test_labels_from_one_burst_still_know_a_new_sample():
    random = np.random.default_rng(0)
    for kind, frame in np.ndindex(4, 8):
        noisy = texture(kind) + random.normal(0, 1, (128, 128, 3))
        save(f"labels/kind{kind}/{frame}.png", noisy.clip(0, 255).astype(np.uint8))
    answers = Index().classify([texture(it, 9) for it in range(4)], "labels")
    assert labels_of(answers) == [f"kind{it}" for it in range(4)]


def test_one_picture_is_enough_for_a_label_but_not_for_an_audit():
    only = save("labels/a/0.png", texture(0))
    answers = Index().classify([resaved(texture(0), 1, 95), texture(7), only], "labels")
    assert labels_of(answers) == ["a", None, None]
    with pytest.raises(UsageError, match="one subfolder"):
        Index().audit("labels")


def test_a_bad_file_stops_nothing_and_a_bad_folder_is_explained(index, library):
    top, stored = library / "pictures", Stored(next(index.list()).id)
    bad, good = index.classify(["absent.png", stored], top)
    assert (bad.label, good.label, good.error) == (None, "kind0", None)
    assert "absent.png" in bad.error
    with pytest.raises(PictureError):
        index.classify(b"no picture", top)
    with pytest.raises(UsageError, match="does not exist"):
        index.classify(texture(0), "absent")
    with pytest.raises(UsageError, match="subfolder"):
        index.classify(texture(0), top / "kind0")


def test_records_of_format_1_serve_alone_and_beside_new_ones():
    folder = shutil.copytree(Path(__file__).parent / "format_1", Path("copy").resolve())
    index, top = Index(folder / "index"), folder / "pictures"
    queries = [texture(it, 9, (64, 64)) for it in (0, 1, 2, 8)]
    assert labels_of(index.classify(queries, top)) == ["kind0", "kind1", "kind2", None]
    assert [len({it.parent for it in each.paths}) for each in index.clusters(under=top)] == [1] * 3
    assert (index.audit(top), len(index.outliers())) == ([], 7)
    save(top / "kind8/0.png", texture(8, 0, (64, 64)))
    assert labels_of(index.classify(queries, top)) == ["kind0", "kind1", "kind2", "kind8"]


def test_audit_finds_wrong_labels_and_spares_rare_classes(filed):
    index, top = filed
    assert index.audit(top) == []
    wrong = {save(top / f"kind{a}/x{b}{n}.png", texture(b, 9 + n)): f"kind{b}"
        for a, b, n in [(0, 4, 0), (0, 4, 1), (7, 2, 0)]}  # fmt: skip
    wrong[Path(shutil.copy(top / "kind9/0.png", top / "kind1/twice.png"))] = "kind9"
    for name, kind, sample in [("one", 40, 0), ("two", 41, 0), ("two", 41, 1)]:
        save(top / f"{name}/{sample}.png", texture(kind, sample))
    index.update()
    suspects = index.audit(top)
    assert {it.path: it.suggested for it in suspects} == wrong
    assert all(it.label == it.path.parent.name and it.confidence > 0.5 for it in suspects)


def test_two_misfiled_pictures_that_are_each_others_nearest_do_not_hide_each_other(filed):
    index, top = filed
    wrong = {top / "kind0/x.png", top / "kind1/x.png"}
    for path, gain in zip(sorted(wrong), (1, 0.95), strict=True):
        save(path, (texture(4, 9) * gain).astype(np.uint8))
    assert {it.path: it.suggested for it in index.audit(top)} == dict.fromkeys(wrong, "kind4")


def test_a_far_picture_is_known_only_if_no_other_class_is_as_near():
    def on_circle(*degrees):
        turned = np.radians(degrees)[:, None]
        signatures = np.zeros((len(degrees), 128), np.int8)
        signatures[:, :2] = np.hstack([np.cos(turned), np.sin(turned)]) * 127
        zooms, yes = (
            np.zeros((len(degrees), ZOOMS, GRAIN_LENGTH), np.int8),
            np.ones(len(degrees), bool),
        )
        return Points(signatures, signatures, np.ones_like(signatures), zooms, ~yes, yes)

    examples = on_circle(*range(20), *range(59, 79))
    jury = Jury(examples, np.repeat([0, 1], 20))
    near = on_circle(-20, 39).neighbours_among(examples, VOTERS, jury.share)
    assert (jury.judge(near, np.full(2, -1)).margins >= 0).tolist() == [True, False]


def test_one_picture_under_two_labels_is_reported_though_no_neighbour_can_decide():
    for name, kind in {"a": 0, "b": 0, "c": 1}.items():
        save(f"labels/{name}/0.png", texture(kind))
    [suspect] = Index().audit("labels")
    assert {suspect.label, suspect.suggested} == {"a", "b"}


def test_the_commands_print_tables_json_csv_and_sheets(idx, filed):
    index, top = filed
    (top / "kind2").rename(top / "=2+2")
    wrong = save(top / "kind0/wrong.png", texture(2, 9))
    save("in/new.png", texture(2, 10))
    Path("in/broken.png").write_bytes(b"no picture")
    shared = "--labels", top, "--index", index.path
    run = idx(
        "classify", "in", "-", *shared, "--json", "--sheet", "a.png", input=resaved(texture(40))
    )
    assert [(Path(it["path"]).name, it["label"]) for it in run.json] == [
        ("new.png", "=2+2"),
        ("-", None),
    ]
    assert "broken.png" in run.err
    run = idx("classify", "in/broken.png", "in/new.png", *shared, status=1)
    assert run.out.split("\t")[0] == "=2+2"
    run = idx("audit", top, "--index", index.path, "--csv", "--sheet", "b.png")
    [row] = csv.DictReader(io.StringIO(run.out.lstrip("\ufeff")))
    assert (Path(row["path"]), row["label"], row["suggested"]) == (wrong, "kind0", "'=2+2")
    assert Image.open("a.png").height > Image.open("b.png").height


def test_a_query_is_read_with_the_bands_of_its_labels():
    def swapped(kind, sample):
        return np.dstack([texture(kind, sample)[..., 0], *[texture(1 - kind, sample)[..., 0]] * 2])

    for kind, sample in np.ndindex(2, 3):
        save(f"labels/kind{kind}/{sample}.png", swapped(kind, sample))
    Index().add("labels", bands=[1])
    query = save("query.png", swapped(0, 9))
    assert labels_of(Index().classify(query, "labels")) == ["kind0"]
