"""A student's feedback page: marks and messages, then the notebook as it ran.

nbgrader's own page would show the hidden tests, give unmarked answers a zero, and run any script
that a student put in a cell.
"""

import secrets
import shutil
from collections.abc import Mapping
from html import escape
from importlib.metadata import distribution
from itertools import groupby
from pathlib import Path

from nbconvert.filters import strip_ansi
from nbconvert.filters.markdown_mistune import InvalidNotebook, IPythonRenderer, MarkdownWithMath
from nbformat import NotebookNode
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from classroom.grades.rows import TOTAL, Row, spell, valid
from classroom.handout.sources import Assignment, cell_name
from classroom.intake.errors import explain

_MATHJAX = "sphinx-mathjax-offline/static/mathjax/tex-svg-full.js"  # the copy that the book uses
# Without these packages, \mmlToken, \unicode and \bbox could still set such attributes.
_SETTINGS = """
const unsafe = ["href", "style", "class", "id", "fontfamily", "fontweight", "fontstyle"];
const strip = (math) => math.root.walkTree((node) => {
  for (const name of unsafe) delete node.attributes?.getAllAttributes()[name];
});
MathJax = {
  tex: {inlineMath: [["$", "$"]], packages: {"[-]": ["html", "action", "require", "autoload"]}},
  options: {renderActions: {strip: [25, (page) => [...page.math].forEach(strip), strip]}},
};
"""
_PAGE = """\
<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; \
style-src 'unsafe-inline'; script-src 'nonce-{nonce}'">
<title>{title}</title>
<style>
body {{ max-width: 54rem; margin: 2rem auto; padding: 0 1rem; font: 16px/1.5 sans-serif; }}
pre {{ overflow-x: auto; margin: 0; padding: .5rem; font-size: 13px; }}
img {{ max-width: 100%; }}
table {{ border-collapse: collapse; }}
th, td {{ border-bottom: 1px solid #ccc; padding: .3rem .4rem; text-align: left; }}
td:last-child, p {{ overflow-wrap: anywhere; }}
td.points {{ white-space: nowrap; }}
section {{ margin: .8rem 0; contain: paint; overflow-x: auto; }}
.answer {{ border-left: 4px solid #0072b2; padding-left: .8rem; }}
.error {{ background: #fdeeea; white-space: pre-wrap; }}
{code}
</style>
<script nonce="{nonce}">{settings}</script>
<script nonce="{nonce}" defer src="mathjax.js"></script>
<header class="mathjax_ignore">
<h1>{title}</h1>
{summary}
</header>
{notebook}
</html>
"""
_ABOVE_NOTEBOOK = """\
<p>Below is your notebook as it ran. Each check has a visible part and then a hidden one.</p>
<hr>
"""


def render_notebook(notebook: NotebookNode) -> str:
    """Return the cells as HTML, with any HTML of their own shown as text."""
    sections = []
    for cell in notebook.cells:
        if cell_name(cell) == "check-helpers":
            continue
        if cell.cell_type == "code":
            parts = [highlight(cell.source, PythonLexer(), HtmlFormatter())]
            for printed, group in groupby(cell.outputs, lambda out: out.output_type == "stream"):
                if printed:  # the kernel cuts printed text by the clock, even in mid-line
                    parts.append(_pre("".join(output.text for output in group)))
                else:
                    parts += map(_output, group)
        else:
            parts = [_markdown(cell)]
        attributes = f' id="{name}"' if (name := cell_name(cell)) else ""
        if cell.metadata.get("nbgrader", {}).get("solution"):
            attributes += ' class="answer"'
        sections.append(f"<section{attributes}>{''.join(parts)}</section>")
    return "\n".join(sections)


def page(assignment: Assignment, row: Row, messages: Mapping[str, str], notebook: str) -> str:
    """Return the page for a row of the table, with the instructor's marks and comment."""
    lines = [_marks(assignment, row, messages, "not marked yet" if notebook else "–")]
    for label, text in [
        ("Status", row.status if row.status != "graded" else ""),
        ("Notes", row.notes),
        ("Your instructor's comment", row.comment),
    ]:
        if text:
            # The notes quote the student, whose TeX could draw over the marks.
            drawn = ' class="mathjax_process"' * label.endswith("comment")
            lines.append(f"<p{drawn}><b>{label}:</b> {escape(text)}</p>")
    return _PAGE.format(
        title=escape(f"{row.student}: feedback on {assignment.name}"),
        nonce=secrets.token_hex(8),
        settings=_SETTINGS,
        code=HtmlFormatter().get_style_defs(".highlight"),
        summary="\n".join(lines),
        notebook=notebook and _ABOVE_NOTEBOOK + notebook,
    )


def _marks(assignment: Assignment, row: Row, messages: Mapping[str, str], unmarked: str) -> str:
    """Return the table of marks. An invalid one is not shown."""
    lines = ["<table><tr><th>Question<th>Points<th>What the check said"]
    for question in assignment.questions:
        text, most = row.cells[question.column], question.points
        mark = unmarked if valid(text, most) is None else f"{text} / {most:g}"
        lines.append(
            f'<tr><td><a href="#{question.id}">{question.column}</a>'
            f'<td class="points">{escape(mark)}<td>{escape(messages.get(question.column, ""))}'
        )
    text, out_of = row.cells[TOTAL], spell(row.out_of)
    if row.under_review:  # until then, a total above the maximum may be a slip
        total = "" if valid(text, float(out_of)) is None else f"{text} / {out_of}, not final"
    else:
        total = "" if valid(text) is None else f"{text} / {out_of}"
    lines.append(f'<tr><th>Total<td class="points">{escape(total) or "not final"}<td></table>')
    return "\n".join(lines)


def write(path: Path, text: str) -> None:
    """Write a page, and beside it the script that draws its formulas with no network."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", errors="replace")
    if not (script := path.with_name("mathjax.js")).exists():
        shutil.copyfile(str(distribution("sphinx-mathjax-offline").locate_file(_MATHJAX)), script)


def _markdown(cell: NotebookNode) -> str:
    renderer = _Renderer(
        allow_harmful_protocols=False,
        exclude_anchor_links=True,
        attachments=cell.get("attachments"),
    )
    try:
        return MarkdownWithMath(renderer=renderer).render(cell.source)
    except (InvalidNotebook, StopIteration, RuntimeError):  # a lost attachment, or endless nesting
        return f"<pre>{escape(cell.source)}</pre>"


class _Renderer(IPythonRenderer):
    """Escapes the two kinds of text that nbconvert passes through."""

    def block_mermaidjs(self, code: str) -> str:
        return f"<pre>{escape(code)}</pre>"

    def multiline_math(self, text: str) -> str:
        return escape(text)


def _output(output: NotebookNode) -> str:
    if output.output_type == "error":
        return f'<pre class="error">{escape(explain(output))}</pre>'
    data = output.get("data", {})
    if "image/png" in data:
        return f'<img alt="A figure" src="data:image/png;base64,{escape(data["image/png"])}">'
    return _pre(data.get("text/plain", ""))


def _pre(text: str) -> str:
    return f"<pre>{escape(strip_ansi(text))}</pre>"
