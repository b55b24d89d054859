import shutil

import pytest

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    """For one module only, since Playwright holds this thread's event loop while it runs."""
    playwright = pytest.importorskip("playwright.sync_api", reason="The browser tests need Playwright.")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("The browser tests need chromium on PATH.")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=[*OFFLINE, "--disable-gpu", "--no-first-run"])


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page from a file, and fails the test if it asks for anything else, runs stray code or logs an error."""
    faults, pages = [], []

    def open_page(html, width=1100, **options):
        path = tmp_path / f"{len(pages)}.html"
        path.write_text(html, encoding="utf-8")
        page = browser.new_page(viewport={"width": width, "height": 800}, offline=True, **options)
        page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(path.as_uri())
        pages.append(page)
        return page

    open_page.faults = faults
    yield open_page
    for page in pages:
        assert page.evaluate("window.ran") is None and not page.locator("#leak, img").count()
        page.context.close()
    assert not faults
