"""The page as it is used from day to day, in each browser and in a small window."""

import re
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from browsers import (
    BROWSERS,
    act_on,
    context_for,
    copied,
    expect,
    expect_best_in,
    hits,
    in_address,
    launched,
    opened,
    scroll_of,
    scroll_to,
    upload,
)
from pictures import resaved, save, scene, texture
from serving import (
    HAS_ANY_NAMES,
    HTML_KIND,
    HTML_NAME,
    OFFLINE_KIND,
    PART,
    awkward_collection,
    id_of,
    scene_and_its_part,
    serving,
)

needs_any_names = pytest.mark.skipif(not HAS_ANY_NAMES, reason="the file system refuses the name")


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return awkward_collection(tmp_path_factory.mktemp("page").resolve())


@pytest.fixture(scope="module")
def address(index):
    with serving(index) as address:
        yield address


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    """The address of a few scenes, and a part of one."""
    folder = tmp_path_factory.mktemp("scenes")
    save(folder / "scenes/cropped.png", scene(2)[20:250, 60:360])
    index, part = scene_and_its_part(folder)
    with serving(index) as address:
        yield address, part


@pytest.fixture(scope="module", params=BROWSERS)
def context(request, address):
    with launched(request.param) as browser:
        yield context_for(browser, address)


@pytest.fixture
def page(context):
    with opened(context) as page:
        yield page


def search_with(page, index, ending, more=""):
    page.goto(f"/?q={id_of(index, ending)}{more}")
    expect(hits(page).first).to_be_visible()


def card_of(page, index, ending):
    path = str(index.path.parent / "pictures" / ending)
    return page.locator('main > :not([aria-busy="true"]) .card').filter(
        has=page.get_by_title(path, exact=True)
    )


def test_back_and_reload_return_to_an_uploaded_search(page):
    with page.expect_file_chooser() as chooser:
        page.goto("/")
        page.get_by_role("button", name="Search with a picture").click()
    chooser.value.set_files(save("query.png", texture(1, 9)))
    expect_best_in(page, "kind1")
    upload(page, texture(2, 9))
    expect_best_in(page, "kind2")
    page.go_back()
    expect_best_in(page, "kind1")
    page.reload()
    expect_best_in(page, "kind1")
    page.go_back()
    expect(page.locator(".browse .card").first).to_be_visible()


def test_a_dropped_or_pasted_picture_is_searched_with(page):
    page.goto("/")
    for kind, (event, field) in enumerate([("drop", "dataTransfer"), ("paste", "clipboardData")]):
        script = f"""(bytes) => {{
            const data = new DataTransfer();
            data.items.add(new File([new Uint8Array(bytes)], "query.jpg"));
            document.dispatchEvent(Object.assign(new Event("{event}"), {{{field}: data}}));
        }}"""
        page.evaluate(script, list(resaved(texture(kind, 9), 1, 95)))
        expect_best_in(page, f"kind{kind}")


def test_an_expired_upload_and_a_file_that_is_no_picture_are_explained(page):
    page.goto("/?q=upload-0")
    expect(page.get_by_role("heading", name="The uploaded picture has expired")).to_be_visible()
    Path("notes.txt").write_text("words")
    page.set_input_files("#file", "notes.txt")
    expect(page.locator("#toast")).to_contain_text("not a picture")


def test_a_dragged_region_is_searched_in_the_originals_pixels(page):
    pixels = texture(0, 9, size=(512, 256))
    pixels[128:, 384:] = texture(2, 9)
    page.goto("/")
    upload(page, pixels)
    expect(hits(page).first).to_be_visible()
    shown = page.locator(".picker .frame").bounding_box()
    page.mouse.move(shown["x"] + 0.75 * shown["width"], shown["y"] + 0.5 * shown["height"])
    page.mouse.down()
    page.mouse.move(shown["x"] + shown["width"] + 9, shown["y"] + shown["height"] + 9, steps=2)
    page.mouse.up()
    expect_best_in(page, "kind2")
    region = list(map(int, in_address(page, "region")[0].split(",")))
    assert region == pytest.approx([384, 128, 128, 128], abs=2)
    page.get_by_role("button", name="Use the whole picture").click()
    assert not in_address(page, "region")


def test_like_raises_a_kind_and_unlike_lowers_it(page, index):
    def ranks_of(folder):
        expect(hits(page).first).to_be_visible()
        folders = hits(page).locator(".folder").all_inner_texts()
        return [rank for rank, it in enumerate(folders) if it == folder]

    page.goto(f"/?q={id_of(index, 'kind0/0.png')}")
    near, far = sorted(["kind1", "kind2"], key=ranks_of)
    before = {folder: ranks_of(folder) for folder in (near, far)}
    act_on(hits(page).nth(before[far][0]), "More like this")
    assert ranks_of(far)[0] < before[far][0]
    page.go_back()
    expect(page.locator(".example")).to_have_count(0)
    assert ranks_of(far) == before[far]
    act_on(hits(page).nth(before[near][0]), "Less like this")
    assert ranks_of(near)[0] > before[near][0]
    page.get_by_role("button", name="Remove this unlike").click()
    assert ranks_of(near) == before[near]


def test_the_same_thing_is_labelled_outlined_and_filtered_for(page, scenes):
    def outline_in(part):
        on_screen = """(node) => {  // without the line's width
            const {x, y, width, height} = node.getBBox(), {a, d, e, f} = node.getScreenCTM();
            return {x: a * x + e, y: d * y + f, width: a * width, height: d * height};
        }"""
        frame = part.locator(".frame").bounding_box()
        outline = part.locator("polygon").evaluate(on_screen)
        outline["x"], outline["y"] = outline["x"] - frame["x"], outline["y"] - frame["y"]
        return [outline[it] * 384 / frame["width"] for it in ("x", "y", "width", "height")]

    address, part = scenes
    page.goto(address)
    upload(page, part)
    expect(hits(page)).to_have_count(4)
    page.get_by_role("button", name="Same", exact=True).click()
    expect(hits(page).locator(".badge")).to_have_text(["same"])
    assert outline_in(hits(page)) == pytest.approx(PART, abs=4)
    hits(page).get_by_role("link").click()
    assert outline_in(page.locator("#compare figure").last) == pytest.approx(PART, abs=4)
    page.keyboard.press("Escape")
    upload(page, scene(0))
    expect(hits(page).locator(".badge")).to_have_text(["copy"])
    expect(hits(page).locator(".outline")).to_have_count(0)
    upload(page, scene(9))
    expect(page.get_by_role("heading", name="Nothing shows the same thing")).to_be_visible()


def test_one_per_folder_is_a_switch_that_stays_for_the_next_search(page, index):
    folders = {entry.path.parent for entry in index.list()}
    page.goto(f"/?q={id_of(index, 'kind0/0.png')}")
    expect(hits(page)).to_have_count(index.count() - 1)
    page.get_by_role("switch", name="One per folder").check()
    expect(hits(page)).to_have_count(len(folders))
    upload(page, texture(2, 9))
    expect_best_in(page, "kind2")
    expect(hits(page)).to_have_count(len(folders))
    page.keyboard.press("1")
    expect(hits(page)).to_have_count(index.count())


def test_an_offline_hit_is_marked_shown_and_explained(page):
    page.goto("/")
    upload(page, texture(OFFLINE_KIND, 9))
    expect(hits(page).first).to_contain_text("offline")
    hits(page).first.get_by_role("link").click()
    expect(page.locator("#compare td")).to_have_count(2 * 3 * 4)
    expect(page.locator("#compare img").last).to_have_js_property("naturalWidth", 128)
    page.go_back()
    expect(page.locator("#compare")).to_be_hidden()


@needs_any_names
def test_a_name_full_of_html_stays_text(page, index):
    shown = HTML_NAME.replace("\n", "\\x0a")
    page.goto("/")
    page.get_by_text(shown).click()
    expect(page.locator("aside h2")).to_have_text(shown)
    upload(page, texture(HTML_KIND, 9))
    hits(page).get_by_text(shown).click()
    expect(page.locator("#compare .path")).to_contain_text(shown)
    page.locator("#compare").get_by_role("button", name="Copy path").click()
    expect(page.locator("#toast")).to_have_text("Path copied.")
    assert copied(page) == str(index.path.parent / "pictures" / HTML_NAME)
    assert page.locator("b, img[src=x]").count() == 0


@needs_any_names
def test_a_folder_that_is_not_utf8_can_be_chosen(page):
    page.goto("/")
    page.get_by_role("button", name="All folders").click()
    page.get_by_role("button", name="caf\\xe9 100%25").click()
    page.reload()
    expect(page.locator(".card")).to_have_text(["\\xff.png"])
    expect(page.locator(".chooser")).to_have_text("caf\\xe9 100%25")


def test_the_keyboard_alone_is_enough(page, index):
    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    def search_by(*keys):
        press(*keys)
        expect(hits(page).first).to_be_visible()

    page.goto("/")
    expect(page.locator(".card img").first).to_be_visible()
    press("f")
    page.keyboard.type("kind1")
    press("Enter")
    expect(page.locator(".card .name")).to_have_text([f"{sample}.png" for sample in range(6)])
    search_by("ArrowRight", "End", "ArrowLeft", "Enter")
    assert in_address(page, "q") == [id_of(index, "kind1/4.png")]
    search_by("q", "ArrowLeft", "Shift+ArrowRight", "Enter")
    assert in_address(page, "region") == ["32,32,70,64"]
    search_by("Escape")
    for key in "rc":
        search_by(key)
    assert in_address(page, "any_rotation") == in_address(page, "ignore_color") == ["1"]
    page.locator(".picker").blur()
    press("ArrowRight", "ArrowRight", "Enter", "ArrowRight")
    expect(page.locator("#compare h2")).to_have_text("Hit 3 of 5")
    press("Escape")
    expect(hits(page).nth(2).get_by_role("link")).to_be_focused()
    search_by("l")
    search_by("u")
    assert len(in_address(page, "like")) == len(in_address(page, "unlike")) == 1
    press("d")
    expect(page.locator("article .badge")).to_have_text(["best", "exact", "near"])


def test_no_view_overflows_a_narrow_screen(page, index):
    page.set_viewport_size({"width": 340, "height": 640})
    query, hit = (id_of(index, f"kind0/{sample}.png") for sample in range(2))
    for address, last in [
        ("/", ".card"),
        ("/?view=duplicates", ".card"),
        (f"/?q={query}&hit={hit}", "td"),
    ]:
        page.goto(address)
        expect(page.locator(last).first).to_be_visible()
        wide = "(nodes) => nodes.filter((it) => it.scrollWidth > it.clientWidth).length"
        assert page.locator("html, header, section, dialog").evaluate_all(wide) == 0


def test_every_control_of_a_full_panel_can_be_reached(page, index):
    like, unlike = (id_of(index, f"kind{kind}/0.png") for kind in (1, 2))
    search_with(page, index, "kind0/0.png", f"&region=0,0,64,64&like={like}&unlike={unlike}")
    controls = page.locator("aside :is(button, input):visible").all()
    assert len(controls) == 7
    for control in controls:
        control.click(trial=True)  # fails if something covers it
    picture, title = (page.locator(it).bounding_box() for it in (".picker .frame", "aside h2"))
    assert picture["y"] + picture["height"] <= title["y"]


@pytest.mark.parametrize("own", [0, 1])
def test_one_of_two_identical_files_is_itself_the_query(page, index, own):
    twins = ["kind3/0.png", "copies/the same.png"]
    page.goto("/")
    card_of(page, index, twins[own]).click()
    expect(card_of(page, index, twins[1 - own]).locator(".badge")).to_have_text("copy")
    expect(card_of(page, index, twins[own])).to_have_count(0)
    page.locator("aside").get_by_role("button", name="Copy path").click()
    assert copied(page) == str(index.path.parent / "pictures" / twins[own])
    act_on(card_of(page, index, twins[1 - own]), "Search with this")
    expect(page.locator("aside h2")).to_have_text(Path(twins[1 - own]).name)


def test_a_marked_file_leaves_the_hits_although_it_has_a_twin(page, index):
    search_with(page, index, "kind3/1.png")
    act_on(card_of(page, index, "copies/the same.png"), "More like this")
    expect(hits(page).first).to_be_visible()
    expect(card_of(page, index, "copies/the same.png")).to_have_count(0)


def test_an_opened_hit_has_its_path_under_it_and_keeps_the_focus(page, index):
    search_with(page, index, "kind0/0.png")
    links = hits(page).get_by_role("link")
    fourth = links.nth(3).get_attribute("title")
    links.first.click()
    for _ in range(3):
        page.get_by_role("button", name="Next hit").click()
    expect(page.locator("#compare .path")).to_have_text(fourth)
    path, shown = (page.locator(f"#compare {it}").last.bounding_box() for it in (".path", ".mat"))
    assert path["x"] >= shown["x"] and path["y"] >= shown["y"] + shown["height"]
    page.get_by_role("dialog").get_by_role("button", name="Close").click()
    page.keyboard.press("p")
    assert copied(page) == fourth


def test_escape_drops_the_region_while_a_hit_has_the_focus(page, index):
    search_with(page, index, "kind0/0.png", "&region=0,0,64,64")
    hits(page).first.get_by_role("link").press("Enter")
    page.keyboard.press("Escape")
    expect(page.locator("#compare")).to_be_hidden()
    assert in_address(page, "region")
    page.keyboard.press("Escape")
    assert not in_address(page, "region")


def test_new_hits_start_at_the_top_and_back_returns_to_the_old_place(page, index):
    search_with(page, index, "kind0/0.png")
    results = page.locator(".results")
    for keys in (["r"], ["q", "ArrowLeft", "Enter"]):
        scroll_to(results, 300)
        for key in keys:
            page.keyboard.press(key)
        expect(hits(page).first).to_be_in_viewport()
        assert scroll_of(results) == 0
    scroll_to(results, 310)
    hits(page).nth(14).get_by_title("Search with this").dispatch_event("click")  # without scrolling
    expect(hits(page).first).to_be_in_viewport()
    page.go_back()
    expect(results).to_have_js_property("scrollTop", 310)


@pytest.mark.parametrize(
    ("view", "scroller"), [("/", ".virtual"), ("/?view=duplicates", "section")]
)
def test_back_from_a_picture_returns_to_the_old_place(page, view, scroller):
    page.set_viewport_size({"width": 500, "height": 250})
    page.goto(view)
    expect(page.locator(".card img").first).to_be_visible()
    scroll_to(page.locator(scroller), 150)
    page.locator(".card > a[href]").nth(2).dispatch_event("click")
    expect(hits(page).first).to_be_visible()
    page.go_back()
    expect(page.locator(scroller)).to_have_js_property("scrollTop", 150)


def test_the_picture_chosen_last_is_the_query_and_shows_its_name(page):
    held = []
    page.route("**/api/uploads*", lambda route: held.append(route), times=1)
    page.goto("/")
    with page.expect_request("**/api/uploads*"):
        upload(page, texture(1, 9), "large.png")
    with page.expect_event("requestfailed", lambda it: "large.png" in it.url):  # it is called off
        upload(page, texture(2, 9), "small & <new>.png" if HAS_ANY_NAMES else "small & new.png")
        held[0].continue_()
    expect_best_in(page, "kind2")
    page.reload()
    expect(page.locator("aside h2")).to_contain_text("small & ")


def test_a_double_click_marks_one_hit(page, index):
    search_with(page, index, "kind0/0.png")
    hits(page).first.hover()
    hits(page).first.get_by_role("button", name="Less like this").click()
    expect(hits(page)).to_have_count(index.count() - 2)
    # The second click, with the new hits already there, however slow the machine is.
    again = hits(page).first.get_by_role("button", name="Less like this")
    again.dispatch_event("click", {"detail": 2})
    assert len(in_address(page, "unlike")) == 1


def test_one_click_beside_a_dialog_closes_it_and_the_second_of_two_does_not(page, index):
    search_with(page, index, "kind0/0.png")
    page.locator("#show-keys").dblclick()
    expect(page.locator("#keys")).to_be_visible()
    page.mouse.click(2, 2)
    expect(page.locator("#keys")).to_be_hidden()
    hits(page).first.locator("a").click()
    expect(page.locator("#compare")).to_be_visible()
    page.mouse.click(2, 2)
    expect(page.locator("#compare")).to_be_hidden()
    assert not in_address(page, "hit")


def test_a_bookmark_whose_pictures_have_gone_says_what_to_do(page, index):
    gone, kept = "0" * 32, id_of(index, "kind1/0.png")
    page.goto(f"/?q={id_of(index, 'kind0/0.png')}&like={gone}&like={kept}")
    expect(page.get_by_role("heading", name="An example is no longer in the index")).to_be_visible()
    expect(page.locator("main")).not_to_contain_text(gone)
    page.get_by_role("button", name="Search without it").click()
    expect(hits(page).first).to_be_visible()
    assert in_address(page, "like") == [kept]
    page.goto(f"/?q={gone}")
    page.get_by_role("link", name="Browse for another").click()
    expect(page.locator(".browse .card").first).to_be_visible()


def test_edits_too_adds_a_crop_to_the_duplicates(page, scenes):
    page.goto(f"{scenes[0]}?view=duplicates")
    expect(page.get_by_role("heading", name="No duplicates")).to_be_visible()
    page.get_by_role("link", name="Edits too").click()
    expect(page.locator("article .name")).to_have_text(["another.png", "cropped.png"])
    expect(page.locator("article .badge")).to_have_text(["best", "same"])
    page.get_by_role("link", name="Copies only").click()
    expect(page.get_by_role("heading", name="No duplicates")).to_be_visible()


# The grid's timer is run by hand: just after a scroll of which it has not yet heard, as on a busy
# machine, and then at rest.
SCROLL_TWICE_AND_REST = """async (grid) => {
    const scrolled = () => new Promise((done) => grid.addEventListener("scroll", done));
    const frame = () => new Promise(requestAnimationFrame);
    const later = window.setTimeout;
    let rest;
    window.setTimeout = (call, ms) => ms < 1000 ? void (rest = call) : later(call, ms);
    grid.scrollBy(0, 100);
    await scrolled();
    grid.scrollBy(0, 100);
    rest();
    await frame().then(frame);
    window.setTimeout = later;
    rest();
}"""


def test_a_million_pictures_are_all_in_reach_of_a_small_document(page, index):
    total, id = 1_000_000, id_of(index, "kind0/0.png")

    def listing(route):
        values = parse_qs(urlsplit(route.request.url).query)
        skip, limit = (int(values.get(name, [0])[0]) for name in ("skip", "limit"))
        places = range(skip, min(total, skip + limit))
        route.fulfill(
            json={"total": total, "pictures": [{"id": id, "path": f"/{it}"} for it in places]}
        )

    def picture(place):
        return page.get_by_title(f"/{place}", exact=True)

    page.route(re.compile(r"/api/pictures\?"), listing)
    page.goto("/?at=700000")
    expect(picture(700_000)).to_be_in_viewport()
    top = picture(700_000).bounding_box()["y"]
    page.locator(".virtual").evaluate(SCROLL_TWICE_AND_REST)
    assert picture(700_000).bounding_box()["y"] == pytest.approx(top - 200, abs=1)
    page.locator(".virtual").evaluate("(grid) => grid.scrollTo(0, grid.scrollHeight)")
    expect(picture(total - 1)).to_be_in_viewport(ratio=0.99)
    assert page.locator("*").count() < 1000
    page.locator(".virtual").press("Home")
    expect(picture(0)).to_be_focused()
