"""Tiles and pages, on the page and in its API."""

import io

import numpy as np
import pytest
import rasterio
from browsers import act_on, context_for, expect, hits, in_address, launched, opened, upload
from pictures import save, texture
from PIL import Image
from serving import id_of, serving

from steerdex import Index
from steerdex.cli.web import server

TILE = 128
WANTED = 3  # the kind that is searched for
# The kind of each tile.
SCENES = {"north": [[0, 1, WANTED], [WANTED, 2, 0]], "south": [[1, 2, 0], [2, WANTED, 1]]}
PLACES = {("north.png", 256, 0), ("north.png", 0, 128), ("south.png", 128, 128)}
PAGES = [(10, (128, 128)), (11, (128, 96)), (12, (128, 128))]  # kinds and sizes


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder, samples = tmp_path_factory.mktemp("parts").resolve(), iter(range(99))
    for name, rows in SCENES.items():
        pixels = np.vstack([np.hstack([texture(it, next(samples)) for it in row]) for row in rows])
        save(folder / f"all/{name}.png", pixels)
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 500_000, 0, -10, 4_000_000)}
    with rasterio.open(
        folder / "all/map.tif", "w", "GTiff", 256, 128, 3, dtype="uint8", **place
    ) as it:
        it.write(np.moveaxis(np.hstack([texture(20), texture(21)]), 2, 0))
    first, *others = (Image.fromarray(texture(kind, 0, size)) for kind, size in PAGES)
    first.save(folder / "all/stack.tif", save_all=True, append_images=others)
    save(folder / "all/second.png", texture(11, 1))
    index = Index(folder / ".idx")
    index.add(folder / "all", tile=TILE, pages="all")
    return index


@pytest.fixture(scope="module")
def context(index):
    with serving(index) as address, launched() as browser:
        yield context_for(browser, address)


@pytest.fixture
def page(context):
    with opened(context) as page:
        page.goto("/")
        yield page


def shown_by(page, image):
    """The pixels that an image's address gives."""
    data = page.request.get(image.get_attribute("src")).body()
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"), float)


def is_like(shown, pixels):
    """Within what a JPEG loses. Another sample of the same kind is much further."""
    return shown.shape == pixels.shape and np.corrcoef(shown.flat, pixels.flat)[0, 1] > 0.95


def tile_of(index, name, x, y):
    pixels = np.asarray(Image.open(index.path.parent / "all" / name))
    return pixels[y : y + TILE, x : x + TILE]


def south(page):
    return hits(page).filter(has_text="south.png").first


def test_a_tile_is_enlarged_and_searched_with_by_itself(page, index):
    upload(page, texture(WANTED, 50))
    south(page).get_by_role("link").click()
    tile = tile_of(index, "south.png", 128, 128)
    figure = page.locator("#compare figure").last
    assert is_like(shown_by(page, figure.locator(".mat > .frame img").last), tile)
    frame, mat = (figure.locator(it).first.bounding_box() for it in (".frame", ".mat"))
    assert frame["width"] == pytest.approx(mat["height"], abs=1)
    expect(page.locator("#compare td").first).to_be_visible()
    page.keyboard.press("s")
    page.reload()
    assert is_like(shown_by(page, page.locator(".picker img").last), tile)
    expect(hits(page).first.locator(".name")).to_have_text("north.png")
    expect(hits(page).first.locator(".inset")).to_be_visible()
    page.get_by_role("button", name="Use the whole picture").click()
    assert in_address(page, "q") == [id_of(index, "south.png")]


@pytest.mark.parametrize("label", ["More like this", "Less like this"])
def test_a_marked_tile_is_the_example_and_not_its_scene(page, index, label):
    upload(page, texture(WANTED, 50))
    act_on(south(page), label)
    page.reload()
    expect(hits(page).first).to_be_visible()
    shown = shown_by(page, page.locator(".example img"))
    assert is_like(shown, tile_of(index, "south.png", 128, 128))


def test_all_places_are_hits_and_are_drawn_where_they_lie(page):
    upload(page, texture(WANTED, 50))
    page.get_by_role("switch", name="All places").check()
    expect(page.locator(".scenes figure")).to_have_count(3)
    drawn = set()
    for number in range(1, len(PLACES) + 1):
        place = page.get_by_title(f"Hit {number}", exact=True)
        scene = page.locator(".scenes figure").filter(has=place)
        box, frame = place.bounding_box(), scene.locator(".frame").bounding_box()
        corner = (round((box[it] - frame[it]) / box["width"]) * TILE for it in "xy")
        drawn.add((name := scene.locator(".name").inner_text(), *corner))
        expect(hits(page).nth(number - 1).locator(".name")).to_have_text(name)
    assert drawn == PLACES
    place.click()
    expect(page.locator("#compare h2")).to_contain_text(f"Hit {number} of")


def test_a_hit_names_its_page_and_is_that_page_throughout(page):
    second = texture(11, 0, (128, 96))
    upload(page, texture(11, 2))
    hit = hits(page).filter(has_text="stack.tif").first
    expect(hit).to_contain_text("page 2")
    assert is_like(shown_by(page, hit.locator("img")), second)
    hit.get_by_role("link").click()
    expect(page.locator("#compare figcaption").last).to_contain_text("page 2")
    assert is_like(shown_by(page, page.locator("#compare img").last), second)
    page.keyboard.press("s")
    expect(page.locator("aside .title")).to_have_text("stack.tifpage 2128 × 96")  # noqa: RUF001
    expect(hits(page).first.locator(".name")).to_have_text("second.png")


@pytest.mark.parametrize("is_uploaded", [False, True])
def test_a_small_region_is_enlarged_beside_its_hit(page, index, is_uploaded):
    query = id_of(index, "north.png")
    if is_uploaded:
        data = (index.path.parent / "all/north.png").read_bytes()
        query = page.request.post("/api/uploads", data=data).json()["id"]
    page.goto(f"/?q={query}&region=256,0,128,128")
    hits(page).first.get_by_role("link").click()
    image = page.locator("#compare figure").first.locator(".mat > .frame img")
    assert is_like(shown_by(page, image), tile_of(index, "north.png", 256, 0))


def test_an_opened_tile_of_a_geotiff_has_its_map_coordinates(page):
    upload(page, texture(21, 1))
    hits(page).first.get_by_role("link").click()
    bounds = "501280, 3998720, 502560, 4000000 EPSG:32633"
    expect(page.locator("#compare figcaption").last).to_contain_text(bounds)


def test_a_reference_searches_as_the_tile_does_when_cut_to_a_file(index):
    def places(**values):
        answer = client.get("/api/search", query_string=values | {"all_places": 1, "top": 3})
        return [it["reference"] for it in answer.json["hits"]]

    client = server.create_app(index).test_client()
    data = save("tile.png", tile_of(index, "south.png", 128, 128)).read_bytes()
    own, *others = places(q=client.post("/api/uploads", data=data).json["id"])
    assert own == f"{id_of(index, 'south.png')}_128,128,128,128"
    assert places(q=own)[:2] == others
