import os
import shutil

import pytest
from support.report_studies import HTML_MARKUP


def test_pages_render_in_a_browser_with_escaped_markup_and_no_requests(
    full_study, export_directory, explanation_path
):
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        assert not os.environ.get("CI")
        pytest.skip("chromium is not on PATH")
    report_path = full_study.root / "reports/index.html"
    page_urls = [
        p.as_uri() for p in (report_path, export_directory / "index.html", explanation_path)
    ]
    requested_urls, errors = [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.on("request", lambda request: requested_urls.append(request.url))
        for event in ("console", "pageerror"):
            page.on(event, lambda error: errors.append(error))
        for url in page_urls:
            page.goto(url)
            text = page.inner_text("body")
            assert HTML_MARKUP in text
            assert "Synthetic corpus." in text
            widths = (
                "[...document.querySelectorAll('.scroll')].map(e => e.scrollWidth - e.clientWidth)"
            )
            assert not any(page.evaluate(widths)), "A table is cut off at 1280 px."
            is_loaded = page.evaluate("[...document.images].map(image => image.naturalWidth > 0)")
            assert is_loaded == [True] * page.locator(".chart figcaption").count()
    assert [url for url in requested_urls if not url.startswith("data:")] == page_urls
    assert errors == []
