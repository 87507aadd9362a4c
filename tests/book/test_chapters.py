"""The rules of docs/writing.md that can be read off a chapter's source."""

import ast
import re
import symtable
from pathlib import Path

import jupytext
import pytest
import yaml

ROOT = Path(__file__).parents[2]
TOC = yaml.safe_load((ROOT / "_toc.yml").read_text(encoding="utf-8"))
PAGES = {entry["file"]: part["caption"] for part in TOC["parts"] for entry in part["chapters"]}
CHAPTERS = [page for page in PAGES if "{code-cell}" in (ROOT / f"{page}.md").read_text("utf-8")]
FOLDS = {"hide-input", "hide-cell", "remove-cell", "remove-input"}
COLUMNS, LINES = 76, 18


def cells(page, less=None):
    """Return each code cell's source, and whether a reader sees it, but for those with one tag."""
    notebook = jupytext.read(ROOT / f"{page}.md", fmt="md:myst")
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    tagged = [(cell.source, set(cell.metadata.get("tags", []))) for cell in code]
    return [(source, not FOLDS & tags) for source, tags in tagged if less not in tags]


def names(source):
    """Return the global names that some code binds, and those that it takes from before."""
    top = symtable.symtable(source, "cell", "exec")
    bound = {s.get_name() for s in top.get_symbols() if s.is_assigned() or s.is_imported()}
    read, scopes = set(), [top]
    for scope in scopes:
        scopes += scope.get_children()
        read |= {s.get_name() for s in scope.get_symbols() if s.is_global() and s.is_referenced()}
    block = isinstance(ast.parse(source).body[0], ast.For | ast.With)  # it binds, and then reads
    return bound, read - bound if block else read


def hidden_names(code):
    """Return the names that a visible cell takes from a folded one, imports and SEED aside."""
    folded, found = set(), set()
    for source, visible in code:
        for statement in ast.parse(source).body:
            bound, read = names(ast.unparse(statement))
            if visible:
                found |= read & folded
                folded -= bound
            elif "book.setup()" not in source or not isinstance(
                statement, ast.Import | ast.ImportFrom
            ):
                folded |= bound - {"SEED"}
    return found


def test_a_name_from_a_folded_cell_is_seen():
    start = ("import numpy as np\nSEED = book.setup()\nA = 1", False)
    assert hidden_names([start, ("b = np.ones(SEED)", True)]) == set()
    assert hidden_names([start, ("def f():\n    return [A for _ in 'ab']", True)]) == {"A"}
    assert hidden_names([start, ("A = 2\nprint(A)", True)]) == set()
    assert hidden_names([("b = 1", True), ("b = 2", False), ("b = b + 1", True)]) == {"b"}


@pytest.mark.slow
@pytest.mark.parametrize("page", CHAPTERS)
def test_visible_code_is_for_reading(page):
    shown = [source for source, visible in cells(page) if visible]
    lines = [line for source in shown for line in source.split("\n")]
    assert len(shown) >= 2, "the experiment's central code stays visible"
    assert [line for line in lines if len(line) > COLUMNS] == []
    assert [source[:60] for source in shown if source.count("\n") >= LINES] == []
    assert [line for line in lines if re.search(r"claims\.check|bootstrap|book\.glue", line)] == []
    assert hidden_names(cells(page, less="definitions")) == set()


@pytest.mark.parametrize("page", CHAPTERS)
def test_no_comment_trails_a_lone_bracket(page):
    code = "\n".join(source for source, _ in cells(page))
    assert re.findall(r"^ *[)\]}]+[,:]? +#.*", code, re.M) == []


@pytest.mark.parametrize("page", CHAPTERS)
def test_a_chapter_ends_on_what_to_remember_and_a_core_one_asks_questions(page):
    text = (ROOT / f"{page}.md").read_text(encoding="utf-8")
    assert "\n## What to remember\n" in text
    assert "# Change this" in text
    if re.match(r"Part I+:|Start", PAGES[page]):
        assert text.count("{dropdown} Answer") in (2, 3)
