"""Frames are judged against good ones. The defects are drawn, so their places are known."""

import io
import pickle
from pathlib import Path

import numpy as np
import pytest
from pictures import save, scene, texture
from PIL import Image

from steerdex import Index, PictureError, Skipped, UsageError
from steerdex.analysis.defects import good as good_module
from steerdex.analysis.defects.inspector import Inspector
from steerdex.analysis.defects.relatives import relatives_of
from steerdex.analysis.defects.thresholds import threshold_of
from steerdex.cli.visual.heatmaps import Heatmaps, draw_heat
from steerdex.indexer.cells import cell_grids

SIZE = 160, 128
X, Y = 110, 40  # of every defect's centre


def frame(sample, size=SIZE):
    return texture(2, sample, size)


def marked(pixels, gain=0.4, half=(4, 4), at=(X, Y)):
    pixels = pixels.astype(float)
    pixels[at[1] - half[1] : at[1] + half[1], at[0] - half[0] : at[0] + half[0]] *= gain
    return pixels.clip(0, 255).astype(np.uint8)


def is_found(verdict, at=(X, Y), share=0.15):
    x, y, width, height = verdict.box
    is_tight = width * height < share * np.prod(verdict.size)
    return verdict.unusual and is_tight and x <= at[0] < x + width and y <= at[1] < y + height


@pytest.fixture(scope="module")
def inspector():
    return Inspector([frame(it) for it in range(12)])


@pytest.mark.parametrize(
    "defect",
    [
        {},
        {"gain": 1.8},
        {"half": (20, 1)},
        {"gain": 0.7, "half": (12, 12)},
        {"gain": [1.2, 0.9, 1]},
    ],
    ids=["spot", "bright spot", "scratch", "stain", "colour"],
)
def test_a_defect_is_unusual_and_boxed(inspector, defect):
    verdict = inspector.judge(marked(frame(50), **defect))
    assert is_found(verdict)
    assert verdict.score == verdict.heat.max()


@pytest.mark.parametrize("count", [2, 3, 12])
def test_few_new_good_frames_are_unusual(count):
    inspector = Inspector([frame(it) for it in range(count)])
    assert sum(it.unusual for it in inspector.judge_all([frame(it) for it in range(50, 70)])) <= 2
    assert is_found(inspector.judge(marked(frame(50))))


def test_other_light_is_no_defect_but_another_colour_or_surface_is(inspector):
    for light in (0.6, 1.15, np.linspace(0.8, 1.1, SIZE[0])[:, None]):
        assert not inspector.judge((frame(50) * light).clip(0, 255).astype(np.uint8)).unusual
    for other in (frame(50)[..., ::-1], texture(4, size=SIZE), frame(50) * 0):
        assert inspector.judge(other).unusual


def test_a_border_that_always_varies_does_not_hide_a_faint_defect():
    def ragged(sample):
        pixels, random = frame(sample), np.random.default_rng(sample)
        pixels[:, :8] = random.integers(0, 256, (16, 1, 3)).repeat(8, axis=0)
        return pixels

    inspector = Inspector([ragged(it) for it in range(20)])
    assert is_found(inspector.judge(marked(ragged(50), 0.3, (6, 6))))


def test_a_part_that_is_missing_from_an_object_is_found():
    random, board = np.random.default_rng(0), scene(0, SIZE)

    def photo(pixels):
        moved = np.roll(pixels, random.integers(-1, 2, 2), (0, 1))
        return (moved + random.normal(0, 2, moved.shape)).clip(0, 255).astype(np.uint8)

    inspector, lacking = Inspector([photo(board) for _ in range(16)]), board.copy()
    lacking[Y - 12 : Y + 12, X - 12 : X + 12] = 128
    assert not inspector.judge(photo(board)).unusual
    assert is_found(inspector.judge(photo(lacking)))


def test_a_small_defect_in_a_large_frame_is_boxed_in_its_own_pixels():
    first = frame(0, (1400, 1000))
    inspector = Inspector([first, first[::-1, ::-1], np.roll(first, 333, (0, 1))])
    at = 1203, 817
    assert is_found(inspector.judge(marked(np.roll(first, 77, 1), at=at)), at, share=0.01)


def test_a_frame_may_be_a_part_or_a_larger_copy(inspector):
    part, larger = (
        frame(50, (120, 90)),
        Image.fromarray(frame(50)).resize((480, 384), Image.LANCZOS),
    )
    assert not inspector.judge(part).unusual
    assert not inspector.judge(larger).unusual
    assert is_found(inspector.judge(marked(part, at=(60, 40))), (60, 40))
    assert is_found(inspector.judge(marked(np.asarray(larger), half=(12, 12))))


def test_the_box_is_in_upright_pixels(inspector):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    assert is_found(inspector.judge(save("turned.png", np.rot90(marked(frame(50))), exif=exif)))


def test_deep_frames_are_judged():
    def deep(pixels):
        return pixels[..., 1].astype(np.uint16) * 16 + 900

    inspector = Inspector([save(f"{it}.png", deep(frame(it))) for it in range(8)])
    assert not inspector.judge(deep(frame(50))).unusual
    assert is_found(inspector.judge(deep(marked(frame(50)))))


def test_blank_frames_give_finite_scores():
    blanks = [np.full(SIZE[::-1], 120 + it, np.uint8) for it in range(4)]
    inspector = Inspector(blanks[:3])
    assert inspector.judge(blanks[3]).score < 1
    assert is_found(inspector.judge(marked(blanks[3])))


def test_a_good_frame_is_judged_by_the_others(inspector):
    own = [inspector.judge(frame(it)).score for it in range(12)]
    new = [inspector.judge(frame(it)).score for it in range(50, 62)]
    assert np.median(own) == pytest.approx(np.median(new), rel=0.3)


def test_copies_and_retakes_among_the_good_do_not_lower_the_threshold():
    random, pieces = np.random.default_rng(0), [frame(it, (64, 64)) for it in range(8)]
    retakes = [(it * random.uniform(0.8, 1)).astype(np.uint8) for it in pieces * 3]
    inspector = Inspector(retakes * 2)
    new = inspector.judge_all([frame(it, (64, 64)) for it in range(50, 70)])
    assert sum(it.unusual for it in new) <= 2


def test_overlapping_cuts_among_the_good_do_not_lower_the_threshold():
    random, strip = np.random.default_rng(0), frame(0, (256, 96))
    inspector = Inspector([strip[:, x : x + 96] for x in random.permutation(range(0, 160, 4))])
    new = [frame(it, (256, 96))[:, 80:176] for it in range(50, 70)]
    assert sum(it.unusual for it in inspector.judge_all(new)) <= 2
    assert is_found(inspector.judge(marked(new[0], at=(60, 40))), (60, 40))


def test_a_frame_is_tried_against_others_of_its_print_but_not_against_its_own_surface():
    random = np.random.default_rng(0)

    def relatives(pictures):
        noisy = ((it + random.normal(0, 2, it.shape)).clip(0, 255) for it in pictures)
        return relatives_of([cell_grids(it.astype(np.uint8), it.shape[:2], 3) for it in noisy])

    shifts = random.integers(0, 8, (16, 2))
    prints = [np.roll(scene(at % 2, SIZE), it, (0, 1)) for at, it in enumerate(shifts)]
    assert relatives(prints).sum(axis=1).max() <= 3
    starts, strip = 24 * random.permutation(16), frame(0, (520, 128))
    found, apart = relatives(strip[:, x : x + 160] for x in starts), abs(starts - starts[:, None])
    assert found[apart <= 48].all()
    assert not found[apart >= 160].any()


def test_bad_frames_among_the_good_are_named_and_hide_nothing():
    for it in range(20):
        save(f"good/{it}.png", marked(frame(it)) if it in (3, 11) else frame(it))
    inspector = Inspector("good")
    assert sorted(it.name for it in inspector.suspects) == ["11.png", "3.png"]
    assert is_found(inspector.judge("good/3.png"))
    assert is_found(inspector.judge(marked(frame(50))))


def test_every_form_of_a_frame_gets_one_score_alone_or_among_others(inspector):
    path = save("frame.png", frame(50))
    forms = [
        path,
        str(path),
        path.read_bytes(),
        Image.open(io.BytesIO(path.read_bytes())),
        frame(50),
    ]
    verdicts = [*inspector.judge_all(forms), pickle.loads(pickle.dumps(inspector)).judge(path)]
    assert len({(it.score, it.box) for it in verdicts}) == 1
    assert [it.path for it in verdicts[:3]] == [path.absolute(), path.absolute(), None]


def test_unreadable_files_are_skipped_and_reported():
    good, broken = [save(f"good/{it}.png", frame(it)) for it in range(3)], Path("good/broken.png")
    broken.write_bytes(b"no picture")
    inspector = Inspector("good")
    assert [it.path for it in inspector.skipped] == [broken.absolute()]
    outcomes = inspector.judge_all([broken, good[0], "missing.png", save("thin.png", frame(0)[:5])])
    assert [isinstance(it, Skipped) for it in outcomes] == [True, False, True, True]
    with pytest.raises(PictureError, match=r"cannot use .*broken\.png"):
        inspector.judge(broken)


@pytest.mark.parametrize("good", [[], [frame(0)], [frame(0), frame(0)], "missing"])
def test_too_few_good_frames_are_refused(good):
    with pytest.raises(UsageError, match="good frames"):
        Inspector(good)


def test_many_good_frames_are_sampled_and_progress_ends_at_its_total(monkeypatch):
    monkeypatch.setattr(good_module, "_MOST_FRAMES", 5)
    calls = []
    Inspector([frame(it, (32, 32)) for it in range(40)], progress=lambda *it: calls.append(it))
    assert calls == sorted(calls)
    assert calls[-1] == (15, 15)


@pytest.mark.parametrize("count", [3, 10, 100])
def test_the_threshold_passes_nearly_all_scores_like_those_it_learned_from(count):
    scores = np.random.default_rng(count).lognormal(0.6, 0.35, (300, count + 1))
    assert 0.002 < np.mean([it[0] > threshold_of(it[1:]) for it in scores]) < 0.05


def test_heat_tints_the_defect_and_leaves_the_rest(inspector):
    pixels = marked(frame(50))
    drawn = np.asarray(draw_heat(Image.fromarray(pixels), inspector.judge(pixels)), int)
    assert (drawn - pixels)[Y, X, 0] > 50
    assert np.mean(drawn[:, :60] == pixels[:, :60]) > 0.9


def test_heat_maps_replace_only_earlier_ones(inspector):
    paths = [save(it, frame(50)) for it in ("a/x.png", "b/X.png", "a/x.jpg", f"{'é' * 125}.png")]
    verdicts, users = list(inspector.judge_all(paths)), save("heat/x-heat.png", frame(1))
    before = users.read_bytes()
    first, second = ([*map(Heatmaps("heat", "good").write, verdicts)] for _ in range(2))
    assert first == second
    assert len({it.name.casefold() for it in first}) == len(paths)
    assert users.read_bytes() == before


@pytest.mark.parametrize("folder", ["good", "good/heat", "file.png", "file.png/heat"])
def test_heat_maps_go_neither_among_the_good_frames_nor_into_a_file(folder):
    save("file.png", frame(0))
    with pytest.raises(UsageError, match="cannot write heat maps"):
        Heatmaps(folder, "good")


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".webp"])
def test_earlier_sheets_and_heat_maps_are_no_frames_and_no_examples(idx, suffix):
    for it in range(3):
        save(f"sorted/good/{it}.png", frame(it))
    save("in/new.png", frame(50))
    judge = "outliers", "in", "--good", "sorted/good", "--json"
    first = idx(*judge, "--heatmaps", "in/heat", "--sheet", f"sorted/good/sheet{suffix}").json
    assert idx(*judge).json == first
    [answer] = Index().classify("in", "sorted")
    assert sorted(it.path.name for it in answer.nearest) == ["0.png", "1.png", "2.png"]


def test_a_refused_run_makes_no_folder_for_heat_maps(idx):
    idx("outliers", save("a.png", frame(0)), "--good", "absent", "--heatmaps", "heat", status=2)
    assert not Path("heat").exists()
