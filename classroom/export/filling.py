"""Fill the table's finished totals into a course's gradebook, and say what was left out."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

from classroom.export import moodle
from classroom.export.gradebook import LOGINS, NAMES, Gradebook
from classroom.grades import csv_file, missorts
from classroom.grades.csv_file import number
from classroom.grades.merging import STALE_TOTAL
from classroom.grades.rows import TOTAL, Row, valid
from classroom.grades.table import Table
from classroom.handout import sources
from classroom.intake.submissions import printable
from icl_support import _files

Total = tuple[Row, float | str]  # a row, and what `final` says of it


def export(
    grades: Path,
    into: Path,
    out: Path,
    *,
    only: Sequence[str] = (),
    column: str | None = None,
    scale: bool = False,
    report: Callable[[str], None] = print,
) -> None:
    """Write `out`: the gradebook `into`, with the finished totals of the table `grades`.

    Args:
        grades: The table.
        into: The gradebook. It is only read.
        out: The file to upload.
        only: The assignments, by name or number; by default, all in the table.
        column: The gradebook's heading for the one assignment.
        scale: Convert totals to the gradebook's maximum, if that differs.
        report: Takes each line that the instructor should read.
    """
    for path in (grades, into):
        if not path.is_file():
            raise ValueError(f"there is no file {path}")
        if out.exists() and out.samefile(path):
            raise ValueError(f"out must be a new file, and not {path}")
    table, book = Table(grades), _read(into, column)
    shuffled, said = missorts.suspects(table.rows), table.file.warnings(grades)
    said += book.file.warnings(into)
    chosen = _choose(table, book, only)
    only_one = len({row.assignment for row in table.rows.values()}) == 1
    places = [book.column(name, column, only_one=only_one) for name in chosen]
    if len(set(places)) < len(places):
        raise ValueError(f"{', '.join(chosen)} would share a column; choose one with --assignment")
    for name, place in zip(chosen, places, strict=True):
        rows = {key: row for key, row in table.rows.items() if row.assignment == name}
        totals = [(row, shuffled.get(key) or final(row)) for key, row in rows.items()]
        said += _fill(book, place, totals, _factor(book, place, list(rows.values()), scale))
    _files.replace(out, book.file.encode(), mode=table.mode)
    for line in [*said, *book.unchecked(), f"Wrote {out}."]:
        report(printable(line))


def _read(path: Path, column: str | None) -> Gradebook:
    file = csv_file.read(path, [*LOGINS, *NAMES, "identifier", "grade"])
    return (
        moodle.Worksheet(path, file, column) if moodle.is_worksheet(file) else Gradebook(path, file)
    )


def final(row: Row) -> float | str:
    """Return a row's total from the marks that it holds now, or else why it is unfinished."""
    questions, maxima = row.record.questions, row.record.maxima
    marks = {column: valid(row.cells[column], maxima.get(column, math.inf)) for column in questions}
    waiting = [column for column, mark in marks.items() if mark is None]
    if row.under_review:
        return "it waits for a review"
    if row.reminders:
        return f"needs_human says {' '.join(row.reminders)}"
    if not maxima and set(row.needs_human) & set(questions):
        return "it waits for a mark, or for `grade` to check one"
    if wrong := [column for column in waiting if row.cells[column].strip()]:
        return f"{wrong[0]} is no valid mark"
    if row.is_typed(TOTAL):
        return _typed_total(row)
    if waiting and row.status == "graded":
        return f"it has no mark for {', '.join(waiting)}"
    return "it has no marks" if waiting or not marks else sum(filter(None, marks.values()))


def _typed_total(row: Row) -> float | str:
    if (total := valid(row.cells[TOTAL])) is None:
        return "total is no valid mark"
    if total != row.record.last.get(TOTAL) and total > (row.maximum or math.inf):
        return "total is above the maximum; run `grade`, and review it"
    return STALE_TOTAL if row.total_is_stale else total


def _choose(table: Table, book: Gradebook, only: Sequence[str]) -> list[str]:
    chosen = sources.select(sorted({row.assignment for row in table.rows.values()}), only)
    matched = {row.assignment for row in table.rows.values() if book.match(row).lines}
    if not matched & set(chosen):
        raise ValueError(
            f"no student of {table.path} has an id in {book.path}. For Moodle, export the grading "
            "worksheet of this very assignment. For plain folders, type ids in a column lms_id"
        )
    if isinstance(book, moodle.Worksheet) and not only:  # it has just one assignment's participants
        return [name for name in chosen if name in matched]
    return chosen


def _factor(book: Gradebook, place: int, rows: list[Row], scale: bool) -> float:
    ours = next(filter(None, (row.maximum for row in rows)), None)
    theirs = book.maximum(place)
    if not ours or not theirs or ours == theirs:
        return 1
    if not scale:
        raise ValueError(
            f"{rows[0].assignment} is out of {ours:g}, but {book.file.headings[place]!r} in "
            f"{book.path} is out of {theirs:g}. Change it in the course, or pass --scale"
        )
    return theirs / ours


def _fill(book: Gradebook, place: int, totals: list[Total], factor: float) -> list[str]:
    """Fill in one column, and return what there is to say of it."""
    sign = book.file.decimal_sign([cell for cells in book.file.rows for cell in cells])
    claims, said = _claims(book, totals)
    filled = 0
    for line, found in claims.items():
        cells, who = book.students[line], _who(book.name(line), book.ids[line])
        held = cells[place].strip()
        total = _sole_total(who, found, held)
        if isinstance(total, str):
            said.append(f"{total}; it keeps the gradebook's {held}" if held else total)
            continue
        total = round(total * factor, 5)
        cells[place] = f"{total:.10g}".replace(".", sign)
        filled += 1
        if held and number(held) != total:
            said.append(f"Check: {who}: {cells[place]} replaces the gradebook's {held}")
        said += [f"Check: {who}: {doubt}" for doubt in book.doubts(line, found[0][0], total)]
    assignment, heading = totals[0][0].assignment, book.file.headings[place]
    return [*said, f"{assignment}: filled {filled} of {len(claims)} rows of {heading!r}."]


def _claims(book: Gradebook, totals: list[Total]) -> tuple[dict[int, list[Total]], list[str]]:
    """Return the totals that fit each line of the gradebook, and a word on each that fits none."""
    claims: dict[int, list[Total]] = {line: [] for line in book.students}
    said = []
    for row, total in totals:
        match = book.match(row)
        if not match.lines:
            said.append(f"Not matched: {_who(row.student, row.lms_id)}: {match.cause}")
        for line in match.lines:
            claims[line].append((row, total))
    return claims, said


def _sole_total(who: str, found: list[Total], held: str) -> float | str:
    """Return the total for a line whose cell is `held`, or else why it gets none."""
    if len(found) != 1:
        return f"Not matched: {who}: has {'several rows' if found else 'no row'} in the table"
    total = "the student is excused" if held.upper() == "EX" else found[0][1]
    return f"Not filled: {who}: {total}" if isinstance(total, str) else total


def _who(name: str, lms_id: str) -> str:
    return f"{name} ({lms_id})".strip() if lms_id else name
