"""Print the built book as one PDF: `make pdf`, or `make pdf ALL=1`."""

import argparse
import io
import shutil
from pathlib import Path

from playwright.sync_api import Page, sync_playwright
from pypdf import PdfReader, PdfWriter

from icl_book import paper

_FOOT = '<div style="width:100%;font:9pt serif;text-align:center" class="pageNumber"></div>'
_DRAWN = "!document.querySelector('.icl-interactive:not([data-frame])')"
_NUMBER = """pages => document.querySelectorAll('a[data-page]').forEach(
    link => link.dataset.page = pages[link.getAttribute('href').slice(1)])"""


def chromium() -> str | None:
    """Return the system's Chromium, if it has one."""
    # The shell comes first: it draws no window around a page, and so takes a third of the time.
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


def _printed(page: Page) -> tuple[PdfReader, dict[str, int | None]]:
    """Return the PDF, and the page from 0 on which each link's target lies."""
    content = page.pdf(
        prefer_css_page_size=True,
        print_background=True,
        display_header_footer=True,
        header_template="<span></span>",
        footer_template=_FOOT,
    )
    reader = PdfReader(io.BytesIO(content))
    targets = reader.named_destinations.items()
    return reader, {key.lstrip("/"): reader.get_destination_page_number(to) for key, to in targets}


def write(root: Path, *, whole: bool = False) -> Path:
    """Write `book.pdf` into the built site under `root`, and show the site's links to it."""
    site = root / "_build" / "html"
    book, source = paper.gather(root, whole=whole), site / "book.html"
    source.write_text(book.html, encoding="utf-8")
    try:
        with sync_playwright() as playwright:
            unhinted = ["--font-render-hinting=none"]  # or letters snap to a screen's pixels
            page = playwright.chromium.launch(executable_path=chromium(), args=unhinted).new_page()
            page.set_default_timeout(0)
            page.emulate_media(media="print")
            page.goto(source.resolve().as_uri())
            page.evaluate("MathJax.startup.promise.then(() => document.fonts.ready).then(() => 0)")
            page.wait_for_function(_DRAWN, timeout=300_000)
            # Chromium cannot give the page that a link leads to, so a first print finds the pages.
            _, places = _printed(page)
            page.evaluate(_NUMBER, {key: (place or 0) + 1 for key, place in places.items()})
            reader, places = _printed(page)
    finally:
        source.unlink()
    writer, parent = PdfWriter(reader, incremental=True), None
    for level, title, anchor in book.contents:
        above = parent if level > 1 else None
        mark = writer.add_outline_item(
            title=title, page_number=places[anchor], parent=above, is_open=False
        )
        parent = mark if level == 1 else parent
    writer.page_mode = "/UseOutlines"
    writer.write(site / "book.pdf")
    (site / paper.LINKS).write_text("", encoding="utf-8")
    return site / "book.pdf"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="the whole book, not only the core path")
    print(write(Path.cwd(), whole=parser.parse_args().all))
