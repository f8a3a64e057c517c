from pathlib import Path

import numpy as np
from pictures import collection, resaved, save, texture
from PIL import Image, ImageDraw

from steerdex import Index


def groups_in(folder):
    index = Index(".idx")
    index.add(folder)
    return [[path.name for path in group.paths] for group in index.duplicates()]


def scene(seed=0):
    """Flat shapes with hard edges, at a size that no reduced decode divides."""
    image, random = Image.new("RGB", (1001, 777), "white"), np.random.default_rng(seed)
    for x, y, width, height in random.integers(20, [800, 600, 200, 200], (25, 4)).tolist():
        colour = tuple(random.integers(60, 200, 3).tolist())
        ImageDraw.Draw(image).rectangle((x, y, x + width, y + height), colour)
    return np.asarray(image)


def test_resized_recompressed_and_converted_copies_form_one_group_with_the_best_first():
    collection("all")
    for name in ("original.png", "same.png", "converted.webp", "palette.gif", "full.jpg"):
        save(f"all/{name}", scene())
    save("all/lossless.bmp", scene())
    Path("all/small.jpg").write_bytes(resaved(scene()))
    [group] = groups_in("all")
    assert (len(group), group[0], group[-1]) == (7, "lossless.bmp", "small.jpg")


def test_a_reduced_decode_does_not_shift_a_copy_s_edges():
    for seed in range(8):
        save(f"all/{seed}.png", scene(seed), compress_level=1)
        save(f"all/{seed}.jpg", scene(seed), quality=30)
    assert len(groups_in("all")) == 8


def test_each_resaved_tile_pairs_with_its_source_and_no_sibling():
    expected = []
    for kind, sample in np.ndindex(10, 5):
        source = save(f"all/{kind}-{sample}.png", texture(kind, sample))
        source.with_suffix(".jpg").write_bytes(resaved(texture(kind, sample)))
        expected.append([source.name, source.with_suffix(".jpg").name])
    assert sorted(groups_in("all")) == expected


def test_colourways_of_one_print_are_no_duplicates():
    pixels = scene()
    for name, version in {
        "plain": pixels,
        "swapped": pixels[..., ::-1],
        "darker": (pixels * 0.8).astype(np.uint8),
        "grey": np.asarray(Image.fromarray(pixels).convert("L")),
    }.items():
        save(f"all/{name}.png", version)
    assert groups_in("all") == []


def test_frames_that_differ_by_a_small_defect_are_no_duplicates():
    random = np.random.default_rng(1)
    for number in range(6):
        frame = scene() + random.normal(0, 2, (777, 1001, 1))
        frame[720:740, 100 + 150 * number : 120 + 150 * number] -= 90
        save(f"all/{number}.jpg", frame.clip(0, 255).astype(np.uint8), quality=90)
    assert groups_in("all") == []


def test_the_command_lists_groups_and_deletes_nothing(idx):
    paths = [save(f"all/{name}.png", texture(0)).absolute() for name in ("a", "a copy")]
    idx("add", "all")
    assert [line["paths"] for line in idx("duplicates", "--json").json] == [list(map(str, paths))]
    assert "128 x 128" in idx("duplicates").out
    assert all(path.exists() for path in paths)


def test_copies_are_paired_among_many_frames_of_one_scene():
    background, expected = scene()[:384, :512], []
    for number in range(120):
        frame, (y, x) = background.copy(), (20 + number // 12 * 35, 20 + number % 12 * 40)
        frame[y : y + 20, x : x + 20] = 0
        expected.append({save(f"all/{number}.{it}", frame).name for it in ("bmp", "jpg")})
    assert sorted(map(sorted, groups_in("all"))) == sorted(map(sorted, expected))
