"""Headless Chromium for tests of pages. Import both fixtures: `from browser import chromium, open_page`."""

import shutil

import pytest


@pytest.fixture(scope="module")
def chromium():
    playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("there is no chromium on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@pytest.fixture
def open_page(chromium):
    """Open a file offline, with Playwright's context options. A script error or any other request fails the test."""
    contexts, faults = [], []

    def open_file(path, **options):
        defaults = {"viewport": {"width": 1280, "height": 900}, "reduced_motion": "reduce", "offline": True}
        contexts.append(chromium.new_context(**defaults | options))
        page, address = contexts[-1].new_page(), path.resolve().as_uri()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda request: request.url != address and faults.append(f"requested {request.url}"))
        page.goto(address)
        return page

    yield open_file
    for context in contexts:
        context.close()
    assert not faults
