"""Browsers for the page's tests, and the steps that those tests share."""

import shutil
from contextlib import contextmanager
from urllib.parse import parse_qs, urlsplit

import pytest
from pictures import save

playwright = pytest.importorskip("playwright.sync_api", reason="the page's tests need Playwright")
expect = playwright.expect
PATIENCE_MS = 60_000  # only a failure waits this long
expect.set_options(timeout=PATIENCE_MS)

SMALL_WINDOW = {"width": 1366, "height": 657}  # what a cheap laptop leaves for the page
PHONE = {"viewport": {"width": 390, "height": 700}, "has_touch": True, "is_mobile": True}
_PROGRAMS = {
    "chromium": ("chromium", "chromium-browser", "google-chrome"),
    "firefox": ("firefox-esr", "firefox"),
}
_HOVERING_MOUSE = 6  # a headless Firefox says that it has no pointer
_LAUNCH_OPTIONS = {
    "chromium": {},
    "firefox": {
        "channel": "moz-firefox",  # a stock one, driven by WebDriver BiDi
        "firefox_user_prefs": {
            "ui.primaryPointerCapabilities": _HOVERING_MOUSE,
            "ui.allPointerCapabilities": _HOVERING_MOUSE,
        },
    },
}
BROWSERS = list(_PROGRAMS)
# The system's clipboard is shared with other tests, and with whoever runs them.
_OWN_CLIPBOARD = """if (navigator.clipboard)
    navigator.clipboard.writeText = async (text) => { window.copied = text; }"""


@contextmanager
def launched(name="chromium"):
    if not (program := next(filter(None, map(shutil.which, _PROGRAMS[name])), None)):
        pytest.skip(f"the test needs {name} on PATH")
    with playwright.sync_playwright() as driver:
        browser = getattr(driver, name).launch(executable_path=program, **_LAUNCH_OPTIONS[name])
        yield browser
        browser.close()


def context_for(browser, address, **options):
    """Share it. Firefox leaves a closed one's connections open, and the server takes only 100."""
    context = browser.new_context(base_url=address, **{"viewport": SMALL_WINDOW} | options)
    context.set_default_timeout(PATIENCE_MS)
    context.add_init_script(_OWN_CLIPBOARD)
    return context


@contextmanager
def opened(context):
    """Any exception, breach of the content policy or request to another host fails the test."""
    faults = []
    with context.new_page() as page:
        page.on("pageerror", lambda it: faults.append(it))
        page.on("console", lambda it: "Content Security" in it.text and faults.append(it.text))
        page.on("request", lambda it: urlsplit(it.url).hostname == "127.0.0.1" or faults.append(it))
        yield page
    assert not faults, faults


def hits(page):
    return page.locator('.search[aria-busy="false"] .card')


def expect_best_in(page, folder):
    expect(hits(page).first.locator(".folder")).to_have_text(folder)


def in_address(page, name):
    return parse_qs(urlsplit(page.url).query).get(name, [])


def upload(page, pixels, name="query.png"):
    """Not by the button, since Firefox's driver can open only one file chooser in a page."""
    page.set_input_files("#file", save(name, pixels))


def act_on(card, label):
    card.hover()
    card.get_by_role("button", name=label).click()


def copied(page):
    return page.evaluate("window.copied")


def scroll_of(scroller):
    return scroller.evaluate("(node) => node.scrollTop")


def scroll_to(scroller, top):
    scroller.evaluate("(node, top) => node.scrollTo(0, top)", top)
    assert scroll_of(scroller) == top
