"""The page while things change around it: the index, the drives, the server and the device."""

import shutil
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from browsers import (
    PHONE,
    context_for,
    expect,
    hits,
    in_address,
    launched,
    opened,
    scroll_of,
    scroll_to,
)
from pictures import collection, save, texture
from serving import id_of, serving
from systems import needs_links

from steerdex import Index

NARROW = {"width": 800, "height": 400}  # so that a few pictures need scrolling
ALL_LOADED = """() => {
    const images = [...document.querySelectorAll(".card img")];
    return images.length && images.every((it) => it.naturalWidth && it.checkVisibility());
}"""


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    """Sixty pictures. Each test changes a folder of its own in it."""
    folder = tmp_path_factory.mktemp("changing").resolve()
    collection(folder / "pictures", kinds=10, samples=6, size=(64, 64))
    index = Index(folder / ".idx")
    index.add(folder / "pictures")
    return index


@pytest.fixture(scope="module")
def address(index):
    with serving(index) as address:
        yield address


@pytest.fixture(scope="module")
def context(address):
    with launched() as browser:
        yield context_for(browser, address, viewport=NARROW)


@pytest.fixture
def page(context):
    with opened(context) as page:
        yield page


def visit(page, address):
    """Returns once the page knows the index as it is."""
    with page.expect_response("**/api/status"):
        page.goto(address)


def add_twins(index, name):
    """Three more pairs of identical files, in a root of their own."""
    root = index.path.parent / name
    collection(root / "first", kinds=1, samples=3, size=(64, 60 + len(name)))
    shutil.copytree(root / "first", root / "second")
    index.add(root)
    return root


def test_pictures_added_meanwhile_appear(page, tmp_path):
    index = Index.init(tmp_path / ".idx")
    with serving(index) as address:
        visit(page, address)
        expect(page.get_by_role("heading", name="No pictures")).to_be_visible()
        index.add(collection("new", kinds=1, samples=3))
        expect(page.locator(".card img")).to_have_count(3)


def test_a_stopped_server_has_a_lasting_message_and_the_page_recovers(page, index):
    with serving(index) as address:
        visit(page, address)
        page.wait_for_function(ALL_LOADED)
    with page.expect_event("requestfailed", lambda it: "thumbnail" in it.url):
        scroll_to(page.locator(".virtual"), 1200)
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
    with serving(index, urlsplit(address).port):
        expect(page.get_by_role("alert")).to_be_hidden()
        expect(page.locator(".card img.broken")).to_have_count(0)
        page.wait_for_function(ALL_LOADED)
        assert scroll_of(page.locator(".virtual")) == 1200


@pytest.mark.parametrize("view", ["q", "view"])
def test_a_view_that_got_no_answer_is_tried_again(page, index, view):
    page.route("**/api/{search,duplicates}*", lambda route: route.abort(), times=1)
    page.goto(f"/?q={id_of(index, 'kind0/0.png')}" if view == "q" else "/?view=duplicates")
    expect(page.locator("main .card, main .notice > .button").first).to_be_visible()


@pytest.mark.parametrize("view", ["search", "duplicates"])
def test_removed_pictures_are_marked_and_the_notice_is_in_view(page, index, view):
    root = add_twins(index, view)
    query = id_of(index, f"{view}/first/kind0/0.png")
    visit(page, f"/?q={query}&top=100" if view == "search" else f"/?view={view}")
    expect(page.locator(".card").first).to_be_visible()
    scroll_to(page.locator(".results, .duplicates"), 200)
    index.remove(root / "second")
    removed = page.locator(".card > a").filter(has_text="removed")
    expect(removed).to_have_count(3)
    titles = {it.get_attribute("title") for it in removed.all()}
    assert titles == set(map(str, root.glob("second/*/*")))
    again = page.get_by_role("button", name="again")
    expect(again).to_be_in_viewport()
    again.click()
    expect(removed).to_have_count(0)
    expect(again).to_be_hidden()
    index.remove(root)


def test_a_change_during_a_search_is_not_forgotten(page, index):
    root, held = add_twins(index, "meanwhile"), []
    page.route("**/api/search*", lambda route: held.append((route, route.fetch())))
    visit(page, f"/?q={id_of(index, 'kind0/0.png')}&top=100")
    while not held:
        page.wait_for_event("response")
    index.remove(root)
    expect(page.get_by_role("button", name="Search again")).to_be_visible()
    held[0][0].fulfill(response=held[0][1])
    expect(hits(page).filter(has_text="removed")).to_have_count(6)
    expect(page.get_by_role("button", name="Search again")).to_be_visible()


@needs_links
def test_browse_marks_a_linked_folder_that_is_unplugged(page, index, tmp_path):
    drive, root = tmp_path / "drive", index.path.parent / "linking"
    save(drive / "away.png", texture(20))
    save(root / "here.png", texture(21))
    (root / "linked").symlink_to(drive)
    index.add(root)
    page.goto(f"/?under={root}")
    expect(page.locator(".card")).to_have_text(["here.png", "away.png"])
    drive.rename("unplugged")
    expect(page.locator(".card")).to_have_text(["here.png", "offlineaway.png"])
    page.reload()
    expect(page.locator(".card")).to_have_text(["here.png", "offlineaway.png"])
    Path("unplugged").rename(drive)
    expect(page.locator(".card")).to_have_text(["here.png", "away.png"])


def test_a_dropped_folder_is_called_one(page, tmp_path):
    collection(tmp_path / "holiday", kinds=1, samples=1)
    visit(page, "/")
    session = page.context.new_cdp_session(page)
    expect(page.locator(".card img").first).to_be_visible()
    data = {"items": [], "files": [str(tmp_path / "holiday")], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": step, "x": 400, "y": 20, "data": data})
    expect(page.locator("#toast")).to_contain_text("holiday is a folder. Drop one of its pictures")


def test_on_a_phone_a_swipe_scrolls_and_a_sideways_drag_is_a_region(context, address, index):
    def touch(*moves):
        box, points = page.locator(".picker .frame").bounding_box(), []
        x, y = box["x"] + 20, box["y"] + box["height"] - 20
        for dx, dy in [(0, 0), *moves]:
            points.append([{"x": x + dx, "y": y + dy}])
        steps = ["touchStart", *["touchMove"] * len(moves), "touchEnd"]
        for step, at in zip(steps, [*points, []], strict=True):
            session.send("Input.dispatchTouchEvent", {"type": step, "touchPoints": at})

    with opened(context_for(context.browser, address, **PHONE)) as page:
        session = page.context.new_cdp_session(page)
        page.goto(f"/?q={id_of(index, 'kind0/0.png')}")
        expect(hits(page).first).to_be_visible()
        touch((30, -2), (60, -30), (90, -90))
        expect(page.get_by_text("Region of")).to_be_visible()
        expect(hits(page).first).to_be_visible()
        region = in_address(page, "region")
        touch((0, -30), (1, -70), (2, -120))
        expect(page.locator(".search")).not_to_have_js_property("scrollTop", 0)
        assert in_address(page, "region") == region
