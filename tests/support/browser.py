"""Headless Chromium, through Playwright."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests import needs

QUIET_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
PATIENCE_MS = 60_000


@contextmanager
def chromium():
    program = needs.program("chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET_FLAGS)


@contextmanager
def tab(browser, **options):
    """Fails on leaving if a script threw, or the content security policy blocked anything."""
    page = browser.new_page(**{"viewport": {"width": 1280, "height": 800}} | options)
    page.set_default_timeout(PATIENCE_MS)
    faults = []
    page.on("pageerror", faults.append)
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    try:
        yield page
    finally:
        page.close()
    assert not faults, faults
