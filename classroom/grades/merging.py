"""Merge a new result into a row, keeping whatever the instructor typed, and say what it needs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from classroom.grades import rows
from classroom.grades.csv_file import number
from classroom.grades.rows import REVIEW, TOTAL, Marks, Record, Row, spell, valid
from classroom.handout.sources import Assignment

STALE_TOTAL = "a mark has changed, and the total that you typed has not"
_CHANGED = "the submission has changed since marks were entered"
# What happened between two runs. Such a note stays until its review is deleted.
_EVENT = re.compile(rf"{_CHANGED}|since the last run, .*")


@dataclass(frozen=True)
class Outcome:
    """What a run has to say of a row.

    Attributes:
        scores: The automatic points by column; empty if there are none.
        version: A digest of the submission.
        notes: What asks for a review.
        remarks: What does not.
        events: What has happened to the row since the last run.
    """

    student: str
    scores: Marks
    version: str
    status: str = "graded"
    lms_id: str = ""
    feedback: str = ""
    notes: Sequence[str] = ()
    remarks: Sequence[str] = ()
    events: Sequence[str] = ()


def merge(old: Row, assignment: Assignment, new: Outcome) -> Row:
    """Return the row for an outcome. `old` is the row so far, or an empty one."""
    maxima = {question.column: question.points for question in assignment.questions}
    cells, computed = _settle(old, maxima, new.scores)
    checked = [question.column for question in assignment.questions if not question.written]
    row = replace(
        old,
        student=new.student,
        assignment=assignment.name,
        lms_id=new.lms_id or old.lms_id,
        status=new.status,
        out_of=sum(maxima.values()),
        automatic=sum(new.scores[column] or 0 for column in checked) if new.scores else None,
        cells={**old.cells, **cells},
        feedback=new.feedback,
    )
    record = Record(
        id=rows.key(new.student, assignment.name),
        file=new.version,
        computed=computed,
        notes=rows.digest("; ".join(new.notes)),
        held={column: number(text) for column, text in cells.items()},
        maxima=maxima,
        comment=row.comment_digest,
        lms_id=new.lms_id,
    )
    todo, complaints = _check(row, maxima, scored=bool(new.scores))
    events = _events(old, row, new, list(maxima))

    # A note asks for a review once. The instructor answers by deleting the word.
    seen = (old.record.file, old.record.notes) == (record.file, record.notes)
    if events or (new.notes and (old.under_review or not seen)) or _is_new_bonus(old, row):
        todo.append(REVIEW)
    notes = ["; ".join(new.notes), *new.remarks, *complaints, *events]
    return replace(
        row,
        needs_human=tuple(dict.fromkeys(todo + old.reminders)),
        notes="; ".join(filter(None, dict.fromkeys(notes))),
        record=record,
    )


def _settle(old: Row, maxima: dict[str, float], scores: Marks) -> tuple[dict[str, str], Marks]:
    """Return the text of each mark, and the grader's value where the mark is the grader's.

    A typed mark has no such value, so that it stays the instructor's if the two come to agree.
    """

    def text(column: str, computed: float | None) -> str:
        return old.cells[column] if old.is_typed(column) else spell(computed)

    cells = {column: text(column, scores.get(column)) for column in maxima}
    marks = [valid(cells[column], most) for column, most in maxima.items()]
    cells[TOTAL] = text(TOTAL, None if None in marks else sum(filter(None, marks)))
    return cells, {name: None if old.is_typed(name) else number(cells[name]) for name in cells}


def _check(row: Row, maxima: dict[str, float], *, scored: bool) -> tuple[list[str], list[str]]:
    """Return the columns whose marks are lacking or invalid, and a note on each odd mark."""
    todo, notes = [], []
    for column, most in maxima.items():
        text = row.cells[column]
        if valid(text, most) is None and (scored or text):
            todo.append(column)
            if text:
                notes.append(f"{column} must be a number from 0 to {most:g}")
    if row.cells[TOTAL] and valid(row.cells[TOTAL]) is None:
        todo.append(TOTAL)
        notes.append("total must be a number, 0 or more")
    elif _bonus(row):
        notes.append(f"total is above {row.out_of:g}, which is right only for a bonus")
    return todo, notes


def _bonus(row: Row) -> float | None:
    """Return the total if it is above the maximum, as that is spelt in the table."""
    total = valid(row.cells[TOTAL])
    return total if total and total > float(spell(row.out_of)) else None


def _is_new_bonus(old: Row, row: Row) -> bool:
    total = _bonus(row)
    return total is not None and (old.under_review or total != old.record.last.get(TOTAL))


def _events(old: Row, row: Row, new: Outcome, questions: list[str]) -> list[str]:
    """Return a note on each thing that has happened between two runs, and is not yet reviewed."""
    same_file, since = old.record.file == new.version, list(new.events)
    for column in questions if same_file else []:
        before = spell(old.record.computed.get(column))
        if not old.is_typed(column) and before not in ("", row.cells[column]):
            since.append(f"the automatic {column} has changed from {before}")
    if old.is_typed(TOTAL) and row.total_is_stale:  # the row still has its old record
        since.append(STALE_TOTAL)
    events = [f"since the last run, {event}" for event in since]
    if not same_file and any(map(old.is_typed, [*questions, TOTAL])):
        events.append(_CHANGED)
    if old.under_review:
        events += filter(_EVENT.fullmatch, old.notes.split("; "))
    return events
