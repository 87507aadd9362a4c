"""A page shows what the student saw in JupyterLab, and nothing of theirs can act on it."""

import pytest
from bs4 import BeautifulSoup
from nbformat import v4

from classroom.grades import feedback, formulas
from classroom.handout import sources

DOT = "R0lGODlhAQABAAAAACw="


def shown(*cells):
    cells = [v4.new_markdown_cell(cell) if isinstance(cell, str) else cell for cell in cells]
    return BeautifulSoup(feedback.render_notebook(v4.new_notebook(cells=cells)), "html.parser")


def displayed(data, **metadata):
    output = v4.new_output("display_data", {"text/plain": "<object>"} | data, metadata=metadata)
    return shown(v4.new_code_cell(outputs=[output]))


def letters(page):
    """Return the letters and signs that are drawn in each formula."""
    drawn = [each.select("use[data-c]") for each in page.select(".formula")]
    assert all(page.find(id=use["xlink:href"][1:]) for uses in drawn for use in uses)
    return ["".join(chr(int(use["data-c"], 16)) for use in uses) for uses in drawn]


@pytest.mark.parametrize(
    ("text", "drawn"),
    [
        ("2. then\n$$\n1\n- 2\n+ 3\n$$\n", ["1−2+3"]),
        ("- a\n  $$1\n  * 2\n  =\n  2$$", ["1∗2=2"]),
        ("a $1\n- 2$ b", ["1−2"]),
        ("| a | b |\n|---|---|\n| $|1|$ | $2 < 3$ |", ["|1|", "2<3"]),
        ("$1*2$ and $3*4$ and $5_6$ _x_ $ 7 $", ["1∗2", "3∗4", "56", "7"]),
        ("\\begin{align*}\n1 &= 2 \\\\\n- 3 &= 4\n\\end{align*}", ["1=2−3=4"]),
        (r"$$\begin{split} 1 \substack{2\\3} \end{split} \tag{4}$$", ["123(4)"]),
        (r"\\(1\\) \\[2\\] $\text{if $3$}$ $\{4\}$", ["1", "2", "if\xa03", "{4}"]),
        (r"$\require{cancel}\newcommand{\two}{2}$ and $\two$", ["", "2"]),
        ("`$1$` and \\$2 and $3\n\nor $4\n```\n$5$\n```", []),
        ("a\n\n    $1$ in code\n\n<code>$2$</code> <i title='$3$'>b</i>", []),
    ],
)
def test_formulas_are_found_as_in_jupyterlab_and_keep_their_signs(text, drawn):
    page = shown(text)
    assert letters(page) == drawn
    assert "@@" not in str(page)
    assert len(page.select("li")) == text.startswith(("2.", "-"))


def test_a_macro_reaches_later_cells_and_no_other_student():
    assert letters(shown(r"$\def\pi{3}$", r"$\pi$")) == ["", "3"]
    assert letters(shown(r"$\pi$")) == ["𝜋"]


@pytest.mark.parametrize("tex", [r"\frac{1}{", r"\def\a{\a\a}\a", "{" * 2000 + "}" * 2000])
def test_a_formula_that_cannot_be_drawn_is_shown_as_typed(tex):
    page = shown(f"${tex}$ and $1$")
    assert tex in page.get_text()
    assert letters(page)[-1] == "1"


def test_formulas_past_the_limit_are_shown_as_typed(monkeypatch):
    monkeypatch.setattr(formulas, "_MOST", 2)
    page = shown("$1$ $2$", "$3 - 4$")
    assert (letters(page), "$3 - 4$" in page.get_text()) == (["1", "2"], True)


@pytest.mark.parametrize(
    "data",
    [
        {"text/latex": r"$\displaystyle 1 - 2$"},
        {"text/latex": "\\[1\n\n- 2\\]"},
        {"text/markdown": "**So** $1 - 2$"},
        {"text/html": "<style>td {}</style><table><tr><td>$1 - 2$</td></tr></table>"},
        {"text/html": "<script>draw()</script>", "text/latex": "$1 - 2$"},
    ],
)
def test_a_displayed_formula_is_drawn(data):
    page = displayed(data)
    assert (letters(page), "object" in page.get_text()) == (["1−2"], False)


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("![a](attachment:my%20proof.gif)", {}),
        ('<img src="attachment:my proof.gif" width="300">', {"width": "300"}),
        (
            f'<img src="data:image/gif;base64,{DOT}" style="top:0; width:50%">',
            {"style": "width:50%"},
        ),
    ],
)
def test_a_picture_keeps_its_size(text, size):
    cell = v4.new_markdown_cell(text, attachments={"my proof.gif": {"image/gif": DOT}})
    found = shown(cell).img.attrs
    assert found | {"alt": ""} == {"src": f"data:image/gif;base64,{DOT}", "alt": ""} | size


def test_a_displayed_picture_is_shown_and_a_lost_one_is_named():
    assert displayed({"image/jpeg": DOT}, **{"image/jpeg": {"width": 90}}).img["width"] == "90"
    assert displayed({"image/svg+xml": "<svg/>"}).img["src"] == "data:image/svg+xml,%3Csvg/%3E"
    page = shown("![a](attachment:gone.png) ![b](https://example.org/b.png) *c*")
    assert (page.img, page.em.text) == (None, "c")
    assert "not in the notebook: attachment:gone.png]" in page.get_text()


def test_html_lays_out_text_and_does_nothing_else():
    page = shown(
        "x<sup>2</sup><br><b onclick='a()' id='q1' style='position:fixed'>b</b> <!-- By Gauss -->",
        "<script>a('<i>')</script><iframe src=a></iframe></section><h1 class=error>c",
        "<a href='javascript:a()'>d</a> [e](https://example.org) <svg onload=a()><![if",
        "<div><![odd <b>f",
    )
    tags = {tag.name for tag in page.select("section *")}
    assert tags - {"pre"} == {"p", "sup", "br", "b", "div", "h1", "a"}
    assert [tag.attrs for tag in page.select("section *") if tag.attrs] == [
        {"href": "https://example.org"}
    ]
    assert len(page.select("section")) == 4
    assert all(text in page.get_text() for text in ("By Gauss", "<script>a('<i>')", "odd"))


@pytest.mark.slow
def test_a_solved_assignment_is_a_small_page():
    assignment = sources.load(sources.FOLDER / "4-tasks.md", seed=0)
    html = feedback.render_notebook(assignment.notebook)
    assert html.count('class="formula"') > 50
    assert ("merror" in html.partition("</style>")[2], len(html) < 500_000) == (False, True)
