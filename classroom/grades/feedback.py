"""A student's feedback page: marks and messages, then the notebook as it ran.

nbgrader's own page would show the hidden tests, give unmarked answers a zero, and run any script
that a student put in a cell.
"""

from collections.abc import Mapping
from html import escape
from itertools import groupby

from nbformat import NotebookNode
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from classroom.grades import markup
from classroom.grades.formulas import Formulas
from classroom.grades.rows import TOTAL, Row, spell, valid
from classroom.handout.sources import Assignment, cell_name
from classroom.intake.errors import COLOURS, explain

_PAGE = """\
<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; \
style-src 'unsafe-inline'">
<title>{title}</title>
<style>
body {{ max-width: 54rem; margin: 2rem auto; padding: 0 1rem; font: 16px/1.5 sans-serif; }}
pre {{ overflow-x: auto; margin: 0; padding: .5rem; font-size: 13px; }}
img {{ max-width: 100%; object-fit: contain; object-position: left top; }}
img[width] {{ height: auto; }}
table {{ border-collapse: collapse; }}
th, td {{ border-bottom: 1px solid #ccc; padding: .3rem .4rem; text-align: left; }}
header td:last-child, p, h1 {{ overflow-wrap: anywhere; }}
header p {{ white-space: pre-wrap; overflow-x: auto; }}
td.points {{ white-space: nowrap; }}
section {{ margin: .8rem 0; contain: paint; overflow-x: auto; }}
.formula [display] {{ overflow: auto hidden; padding: 2px 0; }}
.answer {{ border-left: 4px solid #0072b2; padding-left: .8rem; }}
.error {{ background: #fdeeea; white-space: pre-wrap; }}
{code}
</style>
<header>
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
    """Return the cells as HTML that needs no other file, and in which nothing can act."""
    sections, formulas = [], Formulas()
    for cell in notebook.cells:
        if (name := cell_name(cell)) == "check-helpers":
            continue
        attributes = f' id="{name}"' if name else ""
        if cell.metadata.get("nbgrader", {}).get("solution"):
            attributes += ' class="answer"'
        sections.append(f"<section{attributes}>{_cell(cell, formulas)}</section>")
    return formulas.draw("\n".join(sections))


def page(assignment: Assignment, row: Row, messages: Mapping[str, str], notebook: str) -> str:
    """Return the page for a row of the table, with the instructor's marks and comment."""
    lines = [_marks(assignment, row, messages, "not marked yet" if notebook else "–")]
    formulas = Formulas()  # for the comment alone: the notes quote the student
    for label, html in [
        ("Status", escape(row.status) if row.status != "graded" else ""),
        ("Notes", escape(row.notes)),
        ("Your instructor's comment", formulas.draw(escape(formulas.hide(row.comment)))),
    ]:
        if html:
            lines.append(f"<p><b>{label}:</b> {html}</p>")
    return _PAGE.format(
        title=escape(f"{row.student}: feedback on {assignment.name}"),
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


def _cell(cell: NotebookNode, formulas: Formulas) -> str:
    if cell.cell_type == "markdown":
        return markup.markdown(cell.source, cell.get("attachments", {}), formulas)
    if cell.cell_type == "raw":
        return _pre(cell.source)
    parts = [highlight(cell.source, PythonLexer(), HtmlFormatter())]
    for printed, group in groupby(cell.outputs, lambda output: output.output_type == "stream"):
        if printed:  # the kernel cuts printed text by the clock, even in mid-line
            parts.append(_pre("".join(output.text for output in group)))
        else:
            parts += (_output(output, formulas) for output in group)
    return "".join(parts)


def _output(output: NotebookNode, formulas: Formulas) -> str:
    """Return the form of an output that JupyterLab prefers, unless that needs a script."""
    if output.output_type == "error":
        return f'<pre class="error">{escape(explain(output))}</pre>'
    data = {kind: text for kind, text in output.get("data", {}).items() if isinstance(text, str)}
    if "text/html" in data and "<script" not in data["text/html"]:
        return markup.clean(formulas.hide(data["text/html"]), {}, formulas)
    if "text/markdown" in data:
        return markup.markdown(data["text/markdown"], {}, formulas)
    if "text/latex" in data:
        return f"<p>{escape(formulas.hide_tex(data['text/latex']))}</p>"
    if address := markup.picture(data):
        return f'<img alt="A figure" src="{escape(address)}"{_size(output)}>'
    return _pre(data.get("text/plain", ""))


def _size(output: NotebookNode) -> str:
    """Return the attributes for a picture that was displayed with a width or a height."""
    about = output.get("metadata", {})
    found = [about[kind] for kind in markup.PICTURES if isinstance(about.get(kind), dict)]
    sizes = found[0] if found else about
    return "".join(f' {n}="{escape(str(sizes[n]))}"' for n in ("width", "height") if n in sizes)


def _pre(text: str) -> str:
    return f"<pre>{escape(COLOURS.sub('', text))}</pre>"
