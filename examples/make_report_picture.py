"""Photograph the top of the demo's report, for the README. Needs Playwright, and Chromium on PATH.

python examples/make_report_picture.py
"""

import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

import scorecheck

PICTURE = Path(__file__).parents[1] / "docs" / "report.png"
WIDTH, MARGIN = 960, 16


def main() -> None:
    report = scorecheck.audit(Path(scorecheck.__file__).parent / "demo").render("html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium") or shutil.which("google-chrome"),
            args=["--disable-lcd-text"],  # grey edges on letters make a smaller file
        )
        page = browser.new_page(viewport={"width": WIDTH, "height": 600})
        page.set_content(report)
        bottom = page.locator(".questions").evaluate("e => e.getBoundingClientRect().bottom")
        page.set_viewport_size({"width": WIDTH, "height": round(bottom) + MARGIN})
        page.screenshot(path=PICTURE)
    print(f"Wrote {PICTURE} ({PICTURE.stat().st_size // 1000} KB)")


if __name__ == "__main__":
    main()
