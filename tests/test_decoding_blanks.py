"""Pictures that a plain reading leaves blank: white shapes, and animations that start empty."""

import imagecodecs
import numpy as np
import pytest
from picture_files import distance, exr, noise, pixels, psd, saved, scene
from PIL import Image, ImageDraw

from steerdex import Index


def shape(sides=3, fill="white", side=96, **options):
    icon = Image.new("RGBA", (side, side), (255, 255, 255, 0))
    ImageDraw.Draw(icon).regular_polygon(
        (side / 2, side / 2, 0.4 * side), sides, fill=fill, **options
    )
    return icon


def flattened(image, ground):
    return Image.alpha_composite(Image.new("RGBA", image.size, ground), image).convert("RGB")


WITH_ALPHA = {
    kind: lambda icon, kind=kind: saved(icon, kind)
    for kind in (
        "PNG",
        "WEBP",
        "TIFF",
        "TGA",
        "GIF",
        "AVIF",
        "HEIF",
        "JXL",
        "JPEG2000",
        "DDS",
        "QOI",
    )
} | {
    "ICO": lambda icon: saved(icon, "ICO", sizes=[icon.size], bitmap_format="bmp"),
    "PSD": lambda icon: psd(np.moveaxis(np.asarray(icon), -1, 0), layers=-1),
    "EXR": lambda icon: exr({"RGBA": np.asarray(icon)[..., [3] * 4] / np.float32(255)}),
    "deep PNG": lambda icon: imagecodecs.png_encode(np.asarray(icon) * np.uint16(257)),
    "grey PNG": lambda icon: saved(icon.convert("LA"), "PNG"),
    "image": lambda icon: icon,
    "array": np.asarray,
    "float array": lambda icon: np.asarray(icon) / 255,
}


@pytest.mark.parametrize("kind", WITH_ALPHA)
def test_a_white_shape_is_laid_on_black(kind):
    shown = np.atleast_3d(pixels(WITH_ALPHA[kind](shape())))
    assert np.abs(shown - np.asarray(flattened(shape(), "black"))).mean() < 2


def test_a_large_array_has_one_ground_throughout():
    icon = shape(side=700)
    assert distance(np.asarray(icon), np.asarray(flattened(icon, "black"))) == 0


def pale_object():
    """Lit from the left, where it is as white as the page."""
    shading = np.linspace(262, 195, 96).clip(0, 255).astype(np.uint8) * np.ones((96, 1), np.uint8)
    return Image.fromarray(np.dstack([shading] * 3 + [np.asarray(shape(12))[..., 3]]))


def page_with_round_corners():
    page = Image.new("RGBA", (400, 300))
    ImageDraw.Draw(page).rounded_rectangle((0, 0, 399, 299), 12, "white")
    ImageDraw.Draw(page).text((40, 40), "One line of text on a page", "black", font_size=20)
    return page


@pytest.mark.parametrize(
    "image",
    [
        shape(fill="black"),
        shape(fill="yellow"),
        shape(fill=(0, 0, 0, 20)),
        shape(side=400, outline="black", width=2),
        pale_object(),
        page_with_round_corners(),
        Image.new("RGBA", (9, 9)),
    ],
)
def test_whatever_shows_on_white_stays_on_white(image):
    for source in image, np.asarray(image):
        assert distance(source, np.asarray(flattened(image, "white"))) < 0.1


def test_white_letters_beside_a_black_mark_both_show():
    logo = Image.new("RGBA", (400, 100))
    ImageDraw.Draw(logo).text((90, 20), "White letters", "white", font_size=50)
    ImageDraw.Draw(logo).ellipse((10, 20, 70, 80), "black")
    assert distance(logo, np.asarray(flattened(logo, "grey"))) < 0.1


ANIMATED = ["GIF", "PNG", "WEBP", "AVIF"]


def animation(kind, *frames):
    first, *rest = map(Image.fromarray, frames)
    return saved(first, kind, save_all=True, append_images=rest, duration=100)


@pytest.mark.parametrize("kind", ANIMATED)
@pytest.mark.parametrize("blank", [(0, 0, 0, 255), (200, 30, 30, 255), (0, 0, 0, 0)], ids=str)
def test_an_animation_that_starts_blank_is_its_first_picture(kind, blank):
    first = np.full((48, 64, 4), blank, np.uint8)
    white, dull, vivid = (
        np.dstack([it, np.full((48, 64), 255, np.uint8)])
        for it in (scene() | 255, scene() // 2, scene()[::-1, ::-1])
    )
    assert distance(animation(kind, first, white, dull, vivid), scene() // 2) < 6


@pytest.mark.parametrize("kind", ANIMATED)
def test_a_fade_is_followed_to_its_end(kind):
    fade = [(scene() * share).astype(np.uint8) for share in np.linspace(0, 1, 8)]
    assert distance(animation(kind, *fade, noise()), scene()) < 6


@pytest.mark.parametrize("kind", ["GIF", "PNG"])
def test_a_blank_start_serves_where_nothing_better_follows(kind):
    black = 0 * scene()
    assert distance(animation(kind, black, black + 255), black) == 0
    assert distance(animation(kind, black, noise())[:-1000], black) == 0


def test_white_shapes_and_late_starters_are_found_by_what_they_show(tmp_path):
    for sides in 3, 4, 12:
        shape(sides, side=200).save(tmp_path / f"white{sides}.png")
        shape(sides, "black", 200).save(tmp_path / f"black{sides}.png")
    shown = {"a": scene(96, 128), "b": noise(96, 128)}
    for name, frame in shown.items():
        (tmp_path / f"{name}.png").write_bytes(animation("PNG", 0 * frame, frame))
    (tmp_path / "c.png").write_bytes(animation("PNG", shown["a"] | 255, shown["a"]))
    index = Index(tmp_path / ".idx")
    index.add(tmp_path)
    for sides in 3, 4, 12:
        for fill in "white", "black":
            [hit] = index.search(shape(sides, fill, 200).resize((128, 128)), 1)
            assert hit.path.name == f"{fill}{sides}.png"
    assert index.search(shown["b"], 1)[0].path.name == "b.png"
    assert list(index.duplicates()) == []
