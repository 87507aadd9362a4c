"""Notes for a zero that may be an accident: work that was not scored where it stood."""

import ast
import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from IPython.core.inputtransformer2 import TransformerManager
from nbformat import NotebookNode

from classroom.handout.sources import Assignment, Question, cell_name
from classroom.intake.errors import STOPPED, explain
from classroom.intake.submissions import Cell
from icl_support._set_up.cells import without_set_up

_EARLIER = set(re.findall(r"(?m)^\w+", Path(__file__).with_name("earlier.txt").read_text("utf-8")))
# Errors that come from the machine or from the order of the cells, and not from the method
_CIRCUMSTANCES = re.compile(
    r"(NameError|ImportError|ModuleNotFoundError|StdinNotImplementedError|EOFError|BdbQuit|URLError"
    r"|FileNotFoundError|PermissionError|OSError|SystemExit):|AttributeError: (module|`np\.)"
)
_SIGNATURE = re.compile(r"\W*(name|student|(student )?id|e-?mail|date)\W*:.{0,60}$", re.IGNORECASE)
_SHOWS_TEXT = re.compile(r"^%%(markdown|latex|html)|\b(Markdown|Latex|Math|Image|HTML)\(")


def digest(source: str) -> str:
    """Return a digest of a cell's text that an editor's spacing does not change."""
    return hashlib.sha256(" ".join(source.split()).encode()).hexdigest()[:16]


def is_earlier(source: str) -> bool:
    """Return whether an earlier release handed out a cell with this text."""
    return digest(source) in _EARLIER


def stray_text(released: NotebookNode, cells: Sequence[Cell], written: str) -> str:
    """Say which cells may hold the written answer `written`, if any do."""
    theirs = _theirs(released, cells)
    added = _added(released, cells, theirs)
    beside, found = _beside(cells, added, written), []
    for index in theirs:
        cell, new = cells[index], "\n".join(_new_lines(released, cells[index]))
        if cell.name == written or all(map(_SIGNATURE.match, new.splitlines() or [""])):
            continue
        comments = re.findall(r"(?m)(?:^ *#.*\n?)+|^[\"']{3}[^\0]*", new * (cell.kind == "code"))
        wordy = written.casefold() in new.casefold() or any(len(c.split()) > 12 for c in comments)
        if wordy or (index in added and (index in beside or _is_text(cell))):
            found.append(index)
    return _where(released, cells, found)


def doubts(
    assignment: Assignment,
    released: NotebookNode,
    cells: Sequence[Cell],
    executed: NotebookNode,
    scores: Mapping[str, float | None],
) -> list[str]:
    """Return a note for each coding question whose zero a person should look at."""
    failed = [q for q in assignment.questions if not q.written and not scores[q.column]]
    causes = {q.column: next(_causes(q, released, cells, executed), None) for q in failed}
    return [f"{column} needs a look: {cause}" for column, cause in causes.items() if cause]


def _causes(
    question: Question, released: NotebookNode, cells: Sequence[Cell], executed: NotebookNode
) -> Iterator[str]:
    """Yield what, other than a wrong answer, could have failed a check. The likeliest is first."""
    name, theirs = f"{question.id}-answer", _theirs(released, cells)
    ran = {cell_name(cell): cell for cell in executed.cells}
    check, failure = ran[question.id], _error(ran[question.id])
    if failure and failure.ename in (STOPPED, "MemoryError"):
        return  # it has its note
    attempted = any(cells[index].name == name for index in theirs)
    if attempted and (error := _error(ran.get(name))):
        yield f"its answer's cell ended early, with {_brief(error)}"

    stub = "\n".join(cell.source for cell in released.cells if cell_name(cell) == name)
    asked = "|".join(re.findall(r"(?m)^(?:def|class) (\w+)", stub)) or "(?!)"
    defines = re.compile(rf"\b(def|class) +({asked})\b|^({asked}) *=", re.MULTILINE)
    others = [n for n in theirs if cells[n].name != name and defines.search(cells[n].source)]
    if not attempted and not others:
        others = _beside(cells, _added(released, cells, theirs), name)
    if others:
        yield f"an answer may be in {_where(released, cells, others)}"

    if failure and _CIRCUMSTANCES.match(said := _brief(failure)):
        yield f"its check ended with {said}"
    if attempted and failure and failure.ename == "NotImplementedError":
        yield "its answer was edited, but still raises NotImplementedError"
    own = {cells[index].source for index in theirs}
    for cell in executed.cells[: executed.cells.index(check)] if attempted else []:
        error = _error(cell) if cell.source in own and not cell_name(cell) else None
        if error and error.ename not in ("AssertionError", "NotImplementedError"):
            yield f'the cell "{_short(cell.source, 30)}" ended early, with {_brief(error)}'
    printed = "".join(output.get("text", "") for output in check.outputs)
    if "Passed." not in printed and any(cell.name == question.id and cell.passed for cell in cells):
        yield "its visible check passed in the student's saved run, and not here"


def _theirs(released: NotebookNode, cells: Sequence[Cell]) -> list[int]:
    """Return the places of the cells that the student wrote or changed. Colab drops their ids."""
    given = {digest(""), *(digest(without_set_up(cell.source)) for cell in released.cells)}
    texts = [digest(without_set_up(cell.source)) for cell in cells]
    return [index for index, text in enumerate(texts) if text not in given and text not in _EARLIER]


def _added(released: NotebookNode, cells: Sequence[Cell], theirs: list[int]) -> list[int]:
    """Return the places of those of their cells that nbgrader does not look at."""
    named = {cell_name(cell) for cell in released.cells}
    return [index for index in theirs if cells[index].name not in named]


def _beside(cells: Sequence[Cell], added: list[int], name: str) -> list[int]:
    """Return the places of the added cells that adjoin a named one, or adjoin those."""
    found = []
    for start in (index for index, cell in enumerate(cells) if cell.name == name):
        for places in (range(start - 1, -1, -1), range(start + 1, len(cells))):
            for index in (index for index in places if cells[index].source.strip()):
                if index not in added:
                    break
                found.append(index)
    return sorted(found)


def _is_text(cell: Cell) -> bool:
    """Return whether a cell holds words. People type them in a new cell of code too."""
    if cell.kind != "code" or _SHOWS_TEXT.search(cell.source):
        return True
    try:
        body = ast.parse(TransformerManager().transform_cell(cell.source)).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return True
    values = [getattr(statement, "value", None) for statement in body]
    return all(isinstance(value, ast.Constant) and isinstance(value.value, str) for value in values)


def _where(released: NotebookNode, cells: Sequence[Cell], places: Sequence[int]) -> str:
    """Name cells by their number in the student's file, and by the first line that is theirs."""
    named = []
    for index in places[:3]:
        first = [*_new_lines(released, cells[index]), cells[index].source][0]
        named.append(f'cell {index + 1} ("{_short(first, 30)}")')
    return ", ".join(named) + ", …" * (len(places) > 3)


def _new_lines(released: NotebookNode, cell: Cell) -> list[str]:
    given = {"", *(line.strip() for each in released.cells for line in each.source.splitlines())}
    return [line for line in without_set_up(cell.source).splitlines() if line.strip() not in given]


def _error(cell: NotebookNode | None) -> NotebookNode | None:
    outputs = cell.get("outputs", []) if cell else []
    return next((output for output in outputs if output.output_type == "error"), None)


def _brief(error: NotebookNode) -> str:
    plain = error.ename in ("AssertionError", "NotImplementedError", STOPPED)
    return _short(error.ename if plain else explain(error), 100)


def _short(text: str, length: int) -> str:
    """Return the start of a student's text, with nothing that would end a note or a cell."""
    return " ".join(text.replace(";", ",").split())[:length]
