"""Opens the decks from a folder, with no network."""

import io
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

from tests.browser import axe

pytestmark = pytest.mark.site

DECKS = sorted(path.stem for path in Path(__file__).parents[2].glob("slides/*.md"))
DRAWN = """() => !document.querySelector(
    '.present .icl-interactive:not([data-frame]), .present .icl-plot:not(:has(svg))')"""
FAULTS = """() => {
    const slide = document.querySelector('section.present'), edge = slide.getBoundingClientRect();
    const top = slide.querySelector('h1, h2').getBoundingClientRect().bottom - 4;
    const parts = '.icl-words > *, mjx-math, img, svg, button, label, p';
    const shown = [...slide.querySelectorAll(`.icl-body :is(${parts})`)].filter(
        part => part.checkVisibility() && !part.matches('svg svg'));
    const out = ({left, right, top: y, bottom}) =>
        left < edge.left || right > edge.right || y < top || bottom > edge.bottom;
    const small = image => Math.min(
        image.width / image.naturalWidth, image.height / image.naturalHeight) < 0.95;
    return shown.filter(part => out(part.getBoundingClientRect()) || (part.src && small(part)))
        .map(part => `${slide.querySelector('h1, h2').textContent}: ${part.tagName}`);
}"""
OFF_THE_PAGE = """() => [...document.querySelectorAll('section :is(label, svg, img, p)')].filter(
    part => part.getBoundingClientRect().right
        > part.closest('section').getBoundingClientRect().right)"""

WORDS = (
    """() => [...document.querySelectorAll('.icl-words')].map(words => words.textContent).join()"""
)
UNHIDE = """() => document.querySelectorAll('section').forEach(slide => {
    for (const name of ['hidden', 'aria-hidden', 'inert']) slide.removeAttribute(name);
})"""
ALL_AT_ONCE = """html, body, .reveal, .slides, section {
    position: static !important; height: auto !important; overflow: visible !important;
    transform: none !important; opacity: 1 !important; visibility: visible !important }"""


@pytest.fixture
def open_deck(visit, folder):
    def opened(name, query="", width=1422):  # which magnifies a slide to fill the screen
        page = visit(folder, f"slides/{name}.html{query}", width)
        page.evaluate("MathJax.startup.promise.then(() => document.fonts.ready).then(() => 0)")
        page.locator(".reveal.ready").wait_for()
        return page

    return opened


def go_to(page, selector):
    page.evaluate("s => Reveal.slide(Reveal.getSlides().findIndex(x => x.matches(s)))", selector)
    page.wait_for_function(DRAWN)


@pytest.mark.parametrize("name", DECKS)
def test_every_slide_fits_and_has_notes_that_add_up_to_a_lecture(open_deck, name):
    page, faults = open_deck(name), []
    notes = page.locator("section > aside.notes").all_text_contents()
    assert 80 <= sum(int(re.match(r"\s*(\d+) min\. \w", note)[1]) for note in notes) <= 100
    for _ in range(len(notes) + page.locator(".fragment").count()):
        page.wait_for_function(DRAWN)
        faults += page.evaluate(FAULTS)
        page.keyboard.press("ArrowRight")
    assert page.evaluate("Reveal.isLastSlide()")
    assert faults == []
    assert page.locator(".icl-right.visible").count() >= 4
    assert re.findall(r"\\\w+|\$|\{[\w:]+\}", page.evaluate(WORDS)) == []
    # Of a deck, axe sees only what is on the screen, so every slide is put there.
    page.evaluate("Reveal.configure({viewDistance: 99})")
    page.add_style_tag(content=ALL_AT_ONCE)
    page.evaluate(UNHIDE)
    assert axe.serious(page) == []


def test_a_magnified_playground_takes_a_point_where_it_is_clicked(open_deck):
    page = open_deck("newton")
    go_to(page, ":has(.icl-playground)")
    page.get_by_role("button", name="Empty").click()
    page.mouse.click(500, 300)
    box = page.get_by_role("button", name="Point 1").bounding_box()
    assert [box["x"] + box["width"] / 2, box["y"] + box["height"] / 2] == pytest.approx(
        [500, 300], abs=3
    )
    page.get_by_role("button", name="Point 1").press("ArrowRight")
    page.get_by_role("button", name="Clump").press("Space")
    expect(page.get_by_role("button", name="Point 12")).to_be_visible()
    page.get_by_role("slider").first.press("PageDown")
    assert page.evaluate("Reveal.getIndices().h") == 2


def test_a_remote_turns_the_slide_and_leaves_a_menu_as_it_was(open_deck):
    page = open_deck("extrapolation")
    go_to(page, ":has(select)")
    menu, at = page.locator("section select").first, page.evaluate("Reveal.getIndices().h")
    menu.press("PageDown")
    assert (page.evaluate("Reveal.getIndices().h"), menu.input_value()) == (at + 1, "0")


def test_the_speaker_gets_the_notes_in_a_window(open_deck):
    page = open_deck("task_complexity")
    with page.expect_popup() as popup:
        page.keyboard.press("s")
    expect(popup.value.get_by_text("1 min. The plan")).to_be_visible(timeout=30_000)
    popup.value.close()


@pytest.mark.parametrize("name", DECKS)
def test_a_deck_prints_a_whole_slide_to_a_page_with_its_figures(open_deck, name):
    page = open_deck(name, "?print-pdf")
    page.locator(".pdf-page").first.wait_for()
    page.wait_for_function("!document.querySelector('.icl-interactive:not([data-frame])')")
    page.wait_for_function(f"!({OFF_THE_PAGE})().length")  # charts redraw once
    stills = {"newton": 2, "task_complexity": 3, "extrapolation": 4}[name]
    assert page.locator(".icl-playground img:visible").count() == stills
    pages = PdfReader(io.BytesIO(page.pdf(prefer_css_page_size=True))).pages
    assert len(pages) == page.locator("section").count()
    assert name != "extrapolation" or "Network" in pages[1].extract_text()
    chart = page.evaluate("Reveal.getSlides().findIndex(x => x.querySelector('.icl-interactive'))")
    label = page.locator(".icl-interactive .role-axis-title").first.text_content()
    assert "".join(label.split()) in "".join(pages[chart].extract_text().split())
