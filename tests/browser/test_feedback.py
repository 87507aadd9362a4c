"""A page that is handed back alone draws its formulas, which can make no link and no style."""

from pathlib import Path

import pytest
from nbformat import v4

from classroom.grades import feedback
from classroom.grades.rows import Row
from classroom.handout import sources
from tests.classroom.lines import graded

pytestmark = pytest.mark.site
TRICKS = [
    r"\href{https://example.org}{a}",
    r"\style{position:fixed}{a} \class{planted}{b} \cssId{planted}{c}",
    r"\require{html}\href{https://example.org}{a}",
    r"\mmlToken{mi}[href='https://example.org',style='position:fixed',class='planted']{a}",
    r"\mmlToken{mtext}[fontfamily='x;position:fixed',id='planted']{a}",
    r"\unicode[x;position:fixed]{x41}",
    r"\bbox[position:fixed]{a} \fcolorbox{red;position:fixed}{red}{a}",
    r"\smash{\raise{3000px}{\rule{3000px}{3000px}}} \smash{\rule{3000px}{3000px}}",
]
HONEST = r"$\frac{a}{b} \bmod \boldsymbol{x}$ $$\begin{aligned} x &= \cancel{1} \end{aligned}$$"


def test_formulas_are_drawn_and_stay_formulas(visit, tmp_path):
    (tiny,) = sources.load_all(Path(__file__).parents[1] / "classroom/tiny")
    cells = [v4.new_markdown_cell(text) for text in [HONEST, *(f"${tex}$" for tex in TRICKS)]]
    row = graded({}, tiny, "a", {})
    row |= {"notes": f"${TRICKS[-1]}$", "comment": "$x^2$\nand a second line"}
    html = feedback.render_notebook(v4.new_notebook(cells=cells))
    text = feedback.page(tiny, Row.parse(row), {"q1": "x" * 80}, html)
    (tmp_path / "a.html").write_text(text, encoding="utf-8")
    page = visit(tmp_path.as_uri(), "a.html")
    assert page.locator("mjx-container").count() == len(TRICKS) + 3
    assert page.locator("section use").first.bounding_box()["width"] > 3
    assert page.locator("header p").last.inner_text().endswith("\nand a second line")
    assert page.locator("section").first.locator("svg [data-mml-node=mfrac]").count() == 1
    assert page.locator("section").first.locator("[data-mjx-error], [fill=red]").count() == 0
    assert page.locator("header mjx-container").count() == 1  # the instructor's
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    planted = "a, [href]:not(use), .planted, #planted, [style*=fixed]"
    assert page.locator("section").locator(planted).count() == 0
    box = page.locator("th").first.bounding_box()
    assert page.evaluate("b => document.elementFromPoint(b.x + 20, b.y + 9).tagName", box) == "TH"
