"""The HTML report in a real browser."""

import shutil

import pytest
from conftest import need


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    browser_path = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
    need(browser_path, "no Chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=browser_path)
        yield browser.new_context(offline=True).new_page()
        browser.close()


def test_the_demo_report(page, cli, tmp_path):
    report = tmp_path / "report.html"
    assert cli("audit", "--demo", "--output", report).status == 0
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.goto(report.as_uri())

    assert (requests, errors) == ([report.as_uri()], [])
    assert "SmolLM2-360M-Instruct" in page.inner_text("h1")
    charts = page.locator("figure svg").all()
    assert len(charts) == 4
    assert all(chart.bounding_box()["height"] > 60 for chart in charts)
    pairwise = page.locator("figure", has_text="against each other")
    assert pairwise.locator(".mark-rect path").count() == 6

    caveat = page.locator(".caveat").first
    assert not caveat.locator("p").is_visible()
    caveat.locator("summary").click()
    assert caveat.locator("p").is_visible()

    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
