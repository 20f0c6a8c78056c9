import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import Error, sync_playwright

from tests.review.reviewing import BROWSER

PROGRAMS = {
    # The shell opens a page in half the time of the whole browser.
    "chromium": ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"),
    "firefox": ("firefox-esr", "firefox"),
}


@pytest.fixture(scope="module")
def browser():
    """For one module only: Playwright's event loop would be in the way of other tests'."""
    with sync_playwright() as playwright:
        path = next(filter(None, map(shutil.which, PROGRAMS[BROWSER])), None)
        channel = "moz-firefox" if BROWSER == "firefox" else None
        try:
            launched = playwright[BROWSER].launch(executable_path=path, channel=channel)
        except Error:
            if os.environ.get("USN_REQUIRE_BROWSER"):
                raise
            pytest.skip("the review page is tested in a browser; `make browser` installs one")
        yield launched
        launched.close()


@pytest.fixture
def open_page(browser):
    """Opens a file with no network, and fails the test on any script error or outside request."""
    context, troubles = browser.new_context(offline=True), []
    context.set_default_timeout(60_000)

    def note_request(request):
        if not request.url.startswith(("file:", "data:", "blob:")):
            troubles.append(request.url)

    def open_file(path="audit/report.html"):
        page = context.new_page()
        page.on("pageerror", lambda error: troubles.append(error.message))
        page.on("request", note_request)
        page.goto(Path(path).resolve().as_uri())
        page.frames[-1].wait_for_selector("body[data-ready]")
        return page

    yield open_file
    context.close()
    assert troubles == []
