"""A new photo or an edited copy finds its source, and says how sure that is."""

import shutil

import numpy as np
import pytest
from pictures import resaved, save, scene, texture
from PIL import Image, ImageDraw, ImageFont, ImageOps

from steerdex import Box, DamagedIndexError, Index, Stored
from steerdex.collection.access import Access
from steerdex.query import auto, context
from steerdex.query.options import METHODS

BICUBIC = Image.Resampling.BICUBIC
SCENES = 24


@pytest.fixture(scope="module")
def album(tmp_path_factory):
    """Scenes, and one picture each of twelve surfaces."""
    folder = tmp_path_factory.mktemp("album").resolve()
    for number in range(SCENES):
        save(folder / f"scenes/{number}.jpg", scene(number), quality=90)
    for kind in range(12):
        save(folder / f"surfaces/{kind}.jpg", texture(kind, size=(256, 256)), quality=90)
    Index(folder / ".idx").add(folder)
    return folder


@pytest.fixture
def index(album):
    return Index(album / ".idx")


def picture(number):
    return Image.fromarray(scene(number))


def as_saved(image):
    return resaved(np.asarray(image), 1, 80)


def among_clutter(image):
    """A photo of the picture on a table: smaller, turned and askew."""
    table, thing = Image.fromarray(scene(999, (640, 480))), image.convert("RGBA")
    slant = (1.1, 0.5, -200, -0.5, 1.15, 70, 0.0002, 0.0001)
    thing = thing.transform(table.size, Image.Transform.PERSPECTIVE, slant, BICUBIC)
    table.paste(thing, mask=thing)
    return table


def captioned(image, heights=(0.09, 0.91)):
    image, font = image.copy(), ImageFont.load_default(image.height // 8)
    for height in heights:
        place = image.width / 2, height * image.height
        ImageDraw.Draw(image).text(
            place, "ALL THE SAME", "white", font, "mm", stroke_width=2, stroke_fill=0
        )
    return image


def on_a_page(image):
    page = Image.new("RGB", (700, 600), "white")
    for line in range(24):
        text = " ".join(f"{line * 7919 * word:x}"[-word % 7 :] for word in range(1, 40))
        ImageDraw.Draw(page).text((10, 25 * line), text, "black", ImageFont.load_default(18))
    page.paste(image.resize((400, 300)), (200, 180))
    return page


def framed(image):
    frame = Image.fromarray(scene(998, (image.width + 110, image.height + 90)))
    frame.paste(image, (55, 45))
    return frame


def with_logo(image):
    image = image.copy()
    image.paste(picture(997).resize((120, 90)), (image.width - 130, image.height - 100))
    return image


def with_bars(image):
    return ImageOps.pad(image, (image.width, image.width + 60), color="black")


EDITS = {
    "half": lambda it: it.crop((100, 60, 292, 204)),
    "third": lambda it: it.crop((200, 150, 328, 246)),
    "turned": lambda it: it.rotate(25, BICUBIC).crop((62, 46, 322, 242)),
    "mirrored half": lambda it: ImageOps.mirror(it.crop((20, 100, 212, 244))),
    "toned": lambda it: it.point(lambda level: 255 * (level / 255) ** 0.6),
    "bars": with_bars,
    "captioned": captioned,
    "screenshot": on_a_page,
    "photographed": among_clutter,
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_finds_its_source_first_as_the_same_thing_and_nothing_else_is(index, edit):
    for number in range(4):
        first, *others = index.search(as_saved(EDITS[edit](picture(number))), 5)
        assert (first.path.name, first.match) == (f"{number}.jpg", "same")
        assert 0.2 < first.distance < 1 <= others[0].distance
        assert [(hit.match in ("copy", "same"), hit.outline) for hit in others] == [
            (False, None)
        ] * 4


@pytest.mark.parametrize(
    ("edit", "corners"),
    [
        ("half", [(100, 60), (292, 60), (292, 204), (100, 204)]),
        ("mirrored half", [(20, 100), (212, 100), (212, 244), (20, 244)]),
        ("screenshot", [(0, 0), (384, 0), (384, 288), (0, 288)]),
    ],
)
def test_the_outline_is_what_the_two_share_in_the_hit_s_pixels(index, edit, corners):
    [hit] = index.search(as_saved(EDITS[edit](picture(5))), 1)
    np.testing.assert_allclose(hit.outline, corners, atol=3)


def test_the_outline_is_in_the_upright_original_however_it_was_decoded():
    exif, large = Image.Exif(), picture(0).resize((2304, 1728), BICUBIC)
    exif[0x0112] = 6
    index = Index(".idx")
    index.add(save("large.jpg", np.rot90(np.asarray(large)), exif=exif))
    [hit] = index.search(as_saved(EDITS["half"](picture(0))))
    np.testing.assert_allclose(
        hit.outline, [(600, 360), (1752, 360), (1752, 1224), (600, 1224)], atol=18
    )


@pytest.mark.parametrize("overlay", [captioned, on_a_page, framed, with_logo, with_bars])
def test_a_shared_overlay_makes_nothing_the_same_or_close(album, overlay):
    surfaces = [Image.fromarray(texture(kind, size=(384, 288))) for kind in range(12)]
    for kind in range(6):
        save(f"all/{kind}.jpg", np.asarray(overlay(surfaces[kind])), quality=90)
    index = Index(".idx")
    index.add("all", album / "scenes")
    for kind in (6, 8, 9, 10, 11):  # 7 resembles 2 in any case
        assert index.search(as_saved(overlay(surfaces[kind])), only="close", under="all") == []
    # It hides no real likeness, and does not outrank the source.
    hits = index.search(as_saved(overlay(Image.fromarray(texture(2, 1, size=(384, 288))))))
    assert hits[0].path.name == "2.jpg"
    assert hits[0].match != "same"
    assert index.search(as_saved(overlay(picture(7))))[0].path == album / "scenes/7.jpg"


def test_an_overlay_leaves_pictures_of_one_surface_close():
    for kind in range(4):
        image = Image.fromarray(texture(kind, size=(256, 256))).resize((384, 384))
        save(f"all/{kind}.png", np.asarray(captioned(image, [0.91])))
    index = Index(".idx")
    index.add("all")
    query = captioned(Image.fromarray(texture(1, 1, size=(256, 256))).resize((384, 384)), [0.91])
    assert [(it.path.name, it.match) for it in index.search(query, only="close")] == [
        ("1.png", "close")
    ]


def retake(kind, angle, zoom):
    wide = Image.fromarray(texture(kind, 9, size=(640, 640))).rotate(angle, BICUBIC)
    near = ImageOps.crop(wide, round(320 - 128 / zoom)).resize((256, 256), BICUBIC)
    return as_saved(near.point(lambda level: 0.85 * level))


@pytest.mark.parametrize(("angle", "zoom"), [(40, 1), (100, 1.8), (65, 0.75)])
def test_a_surface_is_found_at_another_angle_and_distance(index, album, angle, zoom):
    firsts = [
        index.search(retake(kind, angle, zoom), under=album / "surfaces")[0] for kind in range(12)
    ]
    assert [hit.path.name for hit in firsts] == [f"{kind}.jpg" for kind in range(12)]
    assert sum(hit.match == "close" for hit in firsts) >= 6
    assert all(hit.match != "same" for hit in firsts)


def test_the_trees_find_what_no_signature_shortlists(index, monkeypatch):
    monkeypatch.setattr(auto, "BY_FITTED", 1)
    monkeypatch.setattr(context, "BY_TOLERANT", 1)
    queries = [as_saved(on_a_page(picture(number))) for number in range(6)]
    assert [index.search(it)[0].path.stem for it in queries] == list("012345")
    monkeypatch.setattr(auto, "BY_VOTES", (0, 0))
    assert [index.search(it, 1)[0].path.stem for it in queries] != list("012345")


@pytest.mark.parametrize("method", METHODS)
def test_only_same_gives_every_picture_of_the_thing_by_any_method(album, method):
    names = {save(f"edits/{name}.png", np.asarray(EDITS[name](picture(3)))).name for name in EDITS}
    index = Index(".idx")
    index.add("edits", album / "scenes")
    hits = index.search(resaved(scene(3)), 20, only="same", method=method)
    assert {hit.path.name for hit in hits} >= names - {"third.png"} | {"3.jpg"}
    assert {hit.path.name for hit in hits} <= names | {"3.jpg"}
    assert all(hit.outline for hit in hits)


def test_it_works_with_a_region_a_like_and_a_folder(index, album):
    both = np.hstack([np.asarray(EDITS["half"](picture(it))) for it in (1, 2)])
    [hit] = index.search(both, region=(192, 0, 192, 144), only="same")
    assert hit.path.name == "2.jpg"
    assert (
        index.search(both, region=(192, 0, 192, 144), only="same", under=album / "surfaces") == []
    )
    hits = index.search(on_a_page(picture(1)), 2, like=on_a_page(picture(2)))
    assert [(hit.path.name, hit.match == "same") for hit in hits] == [
        ("1.jpg", True),
        ("2.jpg", False),
    ]


def test_a_patch_finds_its_own_tile_of_a_large_scene():
    large, index = scene(4, (1536, 1024)), Index(".idx")
    index.add(save("large.png", large, compress_level=1), tile=256)
    [hit] = index.search(np.rot90(large[550:730, 800:980]))
    assert (hit.match, hit.box) == ("same", Box(768, 512, 256, 256))
    np.testing.assert_allclose(
        hit.outline, [(800, 550), (980, 550), (980, 730), (800, 730)], atol=3
    )


def test_it_works_after_a_merge_and_with_every_picture_offline():
    (
        save("first/whole.png", scene(0)),
        save("second/part.png", np.asarray(EDITS["turned"](picture(0)))),
    )
    index, other = Index("first.idx"), Index("second.idx")
    index.add("first"), other.add("second"), index.merge(other)
    whole = next(index.list("first"))
    shutil.rmtree("first"), shutil.rmtree("second")
    hits = index.search(as_saved(among_clutter(picture(0))))
    assert [(hit.match, hit.offline) for hit in hits] == [("same", True)] * 2
    assert [(hit.path.name, hit.match) for hit in index.search(Stored(whole.id))] == [
        ("part.png", "same")
    ]


def test_a_root_with_crops_changes_nothing_for_another(library, tmp_path):
    index = Index(shutil.copytree(library / ".idx", "copy.idx"))
    before = index.search(texture(3, 50), 20)
    (tmp_path / "empty").mkdir()
    index.add("empty", crops=True)
    assert index.search(texture(3, 50), 20) == before


def test_a_damaged_tree_is_noticed_and_mended_without_the_pictures():
    index = Index(".idx")
    index.add(save("all/0.png", scene(0)).parent)
    [segment] = Access(index.path).read(lambda snapshot, _: snapshot.segments)
    offset, length, _ = segment.file.manifest.datasets["landmark_points"]
    with open(segment.file.path, "r+b") as file:
        file.seek(offset)
        file.write(bytes(length))
    shutil.rmtree("all")
    with pytest.raises(DamagedIndexError, match="landmarks"):
        index.search(on_a_page(picture(0)))
    assert index.check(repair=True).lost == []
    assert index.search(on_a_page(picture(0)))[0].match == "same"


def test_a_thing_that_the_index_holds_many_times_still_gets_votes(album, monkeypatch):
    monkeypatch.setattr(auto, "BY_FITTED", 1)
    monkeypatch.setattr(context, "BY_TOLERANT", 1)
    for level in range(20):  # as many files as make every landmark's nearest all alike
        save(f"burst/{level}.png", scene(50) + np.uint8(level), compress_level=1)
    index = Index(".idx")
    index.add("burst", album / "scenes")
    first = index.search(as_saved(on_a_page(picture(50))))[0]
    assert (first.path.parent.name, first.match) == ("burst", "same")


def test_a_very_large_index_takes_votes_unless_a_hit_was_taken_alike(library, monkeypatch):
    index, polls = Index(library / ".idx"), []
    monkeypatch.setattr(
        auto, "vote", lambda *given, real=auto.vote: polls.append(1) or real(*given)
    )

    def is_polled(query, **options):
        polls.clear()
        index.search(query, **options)
        return bool(polls)

    assert is_polled(texture(1, 50))
    monkeypatch.setattr(auto, "_VERY_LARGE", 72)
    assert not is_polled(texture(1, 50))
    assert is_polled(texture(1, 50), only="same")
    assert is_polled(scene(0))


@pytest.mark.parametrize("method", METHODS)
def test_a_hit_by_a_window_is_the_same_thing_by_any_method(method):
    index = Index(".idx")
    index.add([save(f"all/{number}.png", scene(number)) for number in range(3)], crops=True)
    query = as_saved(EDITS["half"](picture(1)))
    for only in (None, "same"):
        hits = index.search(query, only=only, method=method)
        assert [hit.path.name for hit in hits if hit.match == "same"] == ["1.png"]


def test_many_edits_of_one_picture_all_come_before_other_pictures(album):
    for shift in range(40):
        save(f"crops/{shift}.png", scene(60)[shift : shift + 150, 100:300], compress_level=1)
    index = Index(".idx")
    index.add("crops", album / "scenes")
    assert [hit.match for hit in index.search(scene(60), 41)][:40] == ["same"] * 40


def test_a_label_does_not_depend_on_the_folder_that_is_searched(library):
    index = Index(library / ".idx")
    for kind in range(12):
        query = retake(kind, 30, 1.4)
        everywhere = {hit.path: hit.match for hit in index.search(query, 72)}
        hits = index.search(query, under=library / f"pictures/kind{kind}")
        assert [hit.match for hit in hits] == [everywhere[hit.path] for hit in hits]
