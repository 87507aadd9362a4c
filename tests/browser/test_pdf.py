"""Reads the PDF that `make pdf` wrote."""

import re
from functools import cache
from pathlib import Path

import pytest
from icl_book import built, paper
from playwright.sync_api import expect
from pypdf import PdfReader

pytestmark = [pytest.mark.site, pytest.mark.usefixtures("browser")]  # without one there is no PDF

ROOT = Path(__file__).parents[2]
PDF = ROOT / "_build/html/book.pdf"


@cache
def book():
    return PdfReader(PDF)


@cache
def letters(number):
    return "".join(book().pages[number].extract_text().split())


def starts():
    marks = [mark for mark in book().outline if not isinstance(mark, list)]
    return {mark.title: book().get_destination_page_number(mark) for mark in marks}


def text(title):
    ends = [*starts().values(), len(book().pages)]
    (place,) = (at for at, name in enumerate(starts()) if name.endswith(title))
    return "".join(map(letters, range(*ends[place : place + 2])))


def test_contents_and_bookmarks_give_each_chapters_numbered_page():
    titles = [built.article(ROOT / f"_build/html/{page}.html").h1 for page in paper.pages(ROOT)]
    assert list(starts()) == [*(built.text(title).rstrip("#") for title in titles), "Solutions"]
    for title, number in starts().items():
        name = "".join(title.split())
        assert letters(number).startswith(name)
        assert letters(number).endswith(str(number + 1))
        assert f"{name}{number + 1}" in letters(1) + letters(2)


def test_a_chapter_has_todays_numbers_and_its_solutions_are_at_the_back():
    chapter = built.article(ROOT / "_build/html/chapters/task_complexity/counting_tasks.html")
    numbers = ["".join(number.text.split()) for number in chapter.select(".pasted-text")]
    assert len(numbers) > 15
    assert [number for number in numbers if number not in text("Counting tasks")] == []
    for answer in ("Addupthecostsofthedirections", "Right.Everyentrylearns"):
        assert (answer in text("Counting tasks"), answer in text("Solutions")) == (False, True)
    assert re.findall(r"\\[a-z(]+", text("Counting tasks")) == []


def test_a_link_to_a_card_or_a_solution_gives_its_page():
    cards = re.findall(r"([a-z]+(?:-[a-z0-9]+)+)p\.(\d+)", text("What we found"))
    assert len(cards) > 10
    assert [card for card in cards if card[0][-8:] not in letters(int(card[1]) - 1)] == []
    pages = re.findall(r"Solutionp\.(\d{3})", text("Counting tasks"))
    assert pages
    assert all(f"Exercise{n}." in letters(int(page) - 1) for n, page in enumerate(pages, 1))


def test_figures_are_drawings_whose_labels_are_text():
    assert b"/Subtype /Image" not in PDF.read_bytes()
    assert "Beforetraining" in text("Build it in")  # the title of a panel


def test_every_link_leads_into_the_pdf_or_to_the_web():
    links = [one.get_object() for page in book().pages for one in page.get("/Annots", [])]
    inner = {link["/Dest"] for link in links if "/Dest" in link}
    assert len(inner) > 300
    assert inner <= set(book().named_destinations)
    assert all(link["/A"]["/URI"].startswith("http") for link in links if "/A" in link)
    html = paper.gather(ROOT).html
    assert re.findall(r'<details class="sd-(?![^>]* open)', html) == []  # an aside is printed whole
    assert set(re.findall(r'<a [^>]*href="#(.*?)"', html)) <= set(re.findall(r' id="(.*?)"', html))


def test_the_site_links_it_and_the_decks(visit, folder):
    page = visit(folder, "chapters/teaching.html")
    expect(page.locator("a[href='../book.pdf']:visible")).to_have_count(2)
    assert page.locator("article a[href^='../slides/']").count() == 6
