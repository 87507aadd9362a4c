"""Rebuild a submission as a notebook that nbgrader accepts: each of its cells exactly once."""

from collections.abc import Sequence
from copy import deepcopy

from nbformat import NotebookNode, v4
from nbgrader.utils import is_locked, is_solution

from classroom.handout.sources import Assignment, cell_name
from classroom.intake import accidents
from classroom.intake.submissions import Cell
from icl_support._set_up.cells import without_set_up


def describe(assignment: Assignment, cell: NotebookNode) -> str:
    """Name a cell for the instructor."""
    name = cell_name(cell)
    for question in assignment.questions:
        if name == question.id:
            return f"the {question.column}" if question.written else f"{question.column}'s check"
        if name == f"{question.id}-answer":
            return f"{question.column}'s answer"
    if name:
        return f"the given cell {name}"
    return f'the ungraded cell "{cell.source.strip().partition(chr(10))[0][:30]}"'


def repair(
    assignment: Assignment, released: NotebookNode, cells: Sequence[Cell]
) -> tuple[NotebookNode, list[str]]:
    """Return the repaired notebook, and a note on each repair. The student's order is kept."""
    known = {cell_name(cell) for cell in released.cells}
    handed_in = cells
    cells = [cell for cell in cells if cell.source.strip() or cell.name in known]
    result = [_plain(cell) for cell in cells]
    origins = [cell.name for cell in cells]
    order = [cell_name(cell) or cell.id for cell in released.cells]
    notes = []
    # Backwards, so that a restored cell can go in just before the next one that we know.
    for position, original in reversed(list(enumerate(released.cells))):
        if not (name := cell_name(original)):
            continue
        what, restored = describe(assignment, original), deepcopy(original)
        copies = [index for index, origin in enumerate(origins) if origin == name]
        if not copies:
            notes.append(f"{what} was deleted")
            if is_solution(original):  # a stub could override an answer in a cell of their own
                restored.source = "# Deleted." if original.cell_type == "code" else "*Deleted.*"
            later = [i for i, origin in enumerate(origins) if origin in order[position + 1 :]]
            first = original.id == "check-helpers"
            index = 0 if first else min(later, default=len(result))
            result.insert(index, restored)
            origins.insert(index, name)
            continue
        if len(copies) > 1:
            notes.append(f"{what} was duplicated")
        intact = [index for index in copies if result[index].source == original.source]
        if is_locked(original):
            kept = (intact or copies)[-1]
            earlier = accidents.is_earlier(result[kept].source)
            if "BEGIN HIDDEN TESTS" in result[kept].source:
                notes.append("it holds hidden tests, so it was made from the solutions")
            elif not (intact or earlier) or result[kept].cell_type != original.cell_type:
                notes.append(f"{what} was edited")
        else:
            kept = ([index for index in copies if index not in intact] or copies)[-1]
            # Students often write below the stub, and nbgrader would score that as no answer.
            added = kept + 1 < len(result) and origins[kept + 1] not in order
            if original.cell_type == "markdown" and kept in intact and added:
                result[kept].source = "*See the next cell.*"
            restored.source = result[kept].source
            if original.cell_type == "markdown" and "attachments" in result[kept]:
                restored.attachments = result[kept].attachments
        for index in intact:
            result[index].source = ""
        result[kept] = restored
    notebook = deepcopy(released)
    notebook.cells = [cell for cell in result if cell.source or cell_name(cell)]
    notes = list(dict.fromkeys(reversed(notes)))
    return notebook, notes + _wait_for_stray_text(assignment, released, handed_in, notebook)


def _wait_for_stray_text(
    assignment: Assignment, released: NotebookNode, cells: Sequence[Cell], notebook: NotebookNode
) -> list[str]:
    """Keep nbgrader from giving a zero to a blank answer whose text may be in another cell."""
    stubs, notes = {cell_name(cell): cell.source for cell in released.cells}, []
    for cell in notebook.cells:
        name = cell_name(cell) or ""
        written = any(name == question.id for question in assignment.questions if question.written)
        blank = written and cell.source.strip() in (stubs[name], "", "*Deleted.*")
        if blank and (where := accidents.stray_text(released, cells, name)):
            cell.source = "*Nothing was written here. See the notes at the top.*"
            notes.append(f"{describe(assignment, cell)} is blank, but may be in {where}")
    return notes


def _plain(cell: Cell) -> NotebookNode:
    if cell.kind == "code":
        return v4.new_code_cell(without_set_up(cell.source))
    plain = v4.new_markdown_cell(cell.source)
    if isinstance(cell.attachments, dict):  # a photograph of a derivation, say
        plain.attachments = {
            name: {kind: data[kind] for kind in data if isinstance(data[kind], str)}
            for name, data in cell.attachments.items()
            if isinstance(data, dict)
        }
    return plain
