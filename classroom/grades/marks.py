"""A row of the table: which marks are the grader's, which the instructor's, and which are final.

Each row's `record` holds the values that the grader last computed. A mark that differs from its
record was entered by the instructor, and is kept. docs/formats.md lists the record's entries.
"""

import hashlib
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from classroom.grades.sheets import number
from classroom.handout.sources import Assignment

Row = dict[str, str]
REVIEW = "review"
RESERVED = ("id", "file", "notes")  # the entries of a record that have no dot, and are no marks
_CHANGED = "the submission has changed since marks were entered"
_LEFT_BEHIND = "a mark has changed, and the total that you typed has not"
# What happened between two runs. Such a note stays until its review is deleted.
_EVENT = re.compile(rf"{_CHANGED}|since the last run, .*")


def key(student: str, assignment: str) -> str:
    """Return a row's id, which survives a spreadsheet that turns the name 007 into 7."""
    return hashlib.sha256(f"{student}/{assignment}".encode()).hexdigest()[:12]


def record(row: Row) -> dict[str, str]:
    """Return the entries of a row's record."""
    return dict(entry.partition(":")[::2] for entry in row.get("record", "").split())


def columns(row: Row) -> list[str]:
    """Return the columns that hold a row's marks: its questions, and then the total."""
    return [name for name in record(row) if name not in RESERVED and name[0] != "."]


def last(row: Row) -> dict[str, float | None]:
    """Return the marks that a row held when the grader wrote it, as far as its record tells."""
    entries, names = record(row), columns(row)
    values = entries[".last"].split("/") if ".last" in entries else map(entries.__getitem__, names)
    return dict(zip(names, map(number, values), strict=False))


def valid(text: str, most: float = math.inf) -> float | None:
    """Return the mark in a cell, if it is a possible one."""
    mark = number(text)
    return mark if mark is not None and 0 <= mark <= most else None


def out_of(row: Row) -> float | None:
    """Return the points that a row's assignment is worth."""
    return round(sum(_maxima(row)), 9) or number(row.get("out_of", ""))


def is_edited(row: Row) -> bool:
    """Return whether a mark has been entered or changed since the grader wrote the row."""
    return ".last" in record(row) and _now(row) != last(row)


def under_review(row: Mapping[str, str]) -> bool:
    """Return whether a row has a note that the instructor has not yet answered."""
    return REVIEW in row.get("needs_human", "").casefold()


def update(
    old: Row,
    assignment: Assignment,
    facts: Row,
    scores: Mapping[str, float | None],
    version: str,
    *,
    remarks: Sequence[str] = (),
    events: Sequence[str] = (),
) -> Row:
    """Return a row for a new result, with everything that the instructor put in the `old` one.

    Args:
        old: The row so far, or an empty one.
        assignment: The row's assignment.
        facts: Its `student`, `status`, `notes` and `feedback`, and any `lms_id`.
        scores: The automatic points by column; empty if there are none.
        version: A digest of the submission.
        remarks: Notes that ask for no review.
        events: What has happened to the row since the last run.
    """
    before, was, pending = record(old), last(old), under_review(old)
    entries = {"id": key(facts["student"], assignment.name), "file": version}
    row = {question.column: "" for question in assignment.questions}
    row = row | {"comment": ""} | old | facts | {"assignment": assignment.name}
    changed, most = before.get("file") != version, sum(q.points for q in assignment.questions)
    notes, events, entered, todo = [facts["notes"], *remarks], list(events), [], []

    def settle(column: str, computed: float | None) -> None:
        if _typed(old, column):
            entered.append(column)
            entries[column] = ""  # so that it stays the instructor's if the two come to agree
        else:
            row[column] = entries[column] = "" if computed is None else f"{computed:g}"

    marks = []
    for question in assignment.questions:
        column = question.column
        settle(column, scores.get(column))
        mark = valid(row[column], question.points)
        if (
            not changed
            and column not in entered
            and before.get(column, "") not in ("", row[column])
        ):
            events.append(f"the automatic {column} has changed from {before[column]}")
        if mark is not None:
            marks.append(mark)
            continue
        if row[column]:
            notes.append(f"{column} must be a number from 0 to {question.points:g}")
        if scores or row[column]:
            todo.append(column)
    settle("total", sum(marks) if len(marks) == len(assignment.questions) else None)

    total, bonus = valid(row["total"]), False
    if "total" in entered:
        if total is None:
            notes.append("total must be a number, 0 or more")
            todo.append("total")
        elif total > most:
            notes.append(f"total is above {most:g}, which is right only for a bonus")
            bonus = pending or total != was.get("total")
        if _left_behind(row):
            events.append(_LEFT_BEHIND)

    # A note asks for a review once. The instructor answers by deleting the word.
    events = [f"since the last run, {event}" for event in events]
    events += [_CHANGED] * bool(entered and changed)
    events += filter(_EVENT.fullmatch, old.get("notes", "").split("; ") if pending else [])
    entries["notes"] = key(facts["notes"], "")[:6]
    fresh = changed or before.get("notes") != entries["notes"]
    if events or bonus or (facts["notes"] and (fresh or pending)):
        todo.append(REVIEW)
    todo += [word for word in _reminders(old) if word not in todo]

    held = (number(row[column]) for column in [*(q.column for q in assignment.questions), "total"])
    entries[".last"] = "/".join("" if mark is None else f"{mark:.15g}" for mark in held)
    entries[".max"] = "/".join(f"{question.points:g}" for question in assignment.questions)
    if row["comment"].strip():
        entries[".comment"] = _comment(row)
    if "lms_id" in facts:
        entries[".lms"] = facts["lms_id"]
    automatic = sum(scores[q.column] or 0 for q in assignment.questions if scores and not q.written)
    return row | {
        "needs_human": " ".join(todo),
        "out_of": f"{most:g}",
        "automatic": f"{automatic:g}" if scores else "",
        "notes": "; ".join(filter(None, dict.fromkeys(notes + events))),
        "record": " ".join(f"{name}:{value}" for name, value in entries.items()),
    }


def final(row: Row) -> float | str:
    """Return a row's total from the marks that it holds now, or else why it is unfinished."""
    entries, was = record(row), last(row)
    questions = [column for column in columns(row) if column != "total"]
    most = dict(zip(questions, _maxima(row), strict=False))
    marks = {column: valid(row[column], most.get(column, math.inf)) for column in questions}
    if under_review(row):
        return "it waits for a review"
    if own := _reminders(row):
        return f"needs_human says {' '.join(own)}"
    if ".max" not in entries and set(row.get("needs_human", "").split()) & set(questions):
        return "it waits for a mark, or for `grade` to check one"
    if wrong := [column for column, mark in marks.items() if mark is None and row[column].strip()]:
        return f"{wrong[0]} is no valid mark"
    if _typed(row, "total"):
        if (total := valid(row["total"])) is None:
            return "total is no valid mark"
        if total != was.get("total") and total > (out_of(row) or math.inf):
            return "total is above the maximum; run `grade`, and review it"
        return _LEFT_BEHIND if _left_behind(row) else total
    waiting = [column for column, mark in marks.items() if mark is None]
    if waiting or not marks:
        graded = marks and row.get("status") == "graded"
        return f"it has no mark for {', '.join(waiting)}" if graded else "it has no marks"
    return sum(filter(None, marks.values()))


def sorted_alone(rows: Mapping[str, Row]) -> dict[str, str]:
    """Return a note for each changed row, if a column holds its old values in other rows."""
    moves: dict[str, dict[str, tuple[Any, Any]]] = {}
    for name, row in rows.items():
        for column, mark in last(row).items():
            moves.setdefault(column, {})[name] = mark, number(row[column])
        moves.setdefault("comment", {})[name] = record(row).get(".comment"), _comment(row) or None
    for column, pairs in moves.items():
        moved = [pair for pair in pairs.values() if pair[0] != pair[1]]
        old, new = (Counter(pair[n] for pair in moved if pair[n] is not None) for n in (0, 1))
        now = [value for _, value in pairs.values() if value is not None]
        # Two or three corrections can look like an exchange, but more hardly do.
        in_order = column == "comment" or sorted(now) in (now, now[::-1])
        if (old and old == new and in_order) or (old & new).total() >= max(old.total() - 1, 3):
            note = f"the values in {column} have changed places: were only some columns sorted?"
            return {n: note for each in moves.values() for n, (a, b) in each.items() if a != b}
    return {}


def _now(row: Row) -> dict[str, float | None]:
    return {column: number(row[column]) for column in columns(row)}


def _comment(row: Row) -> str:
    text = "".join(row.get("comment", "").split())
    return text and key(text, "")[:6]


def _maxima(row: Row) -> list[float]:
    return [float(text) for text in re.findall(r"[\d.]+", record(row).get(".max", ""))]


def _reminders(row: Row) -> list[str]:
    """Return the words that the instructor has put into `needs_human`."""
    ours = {REVIEW, *map(str.casefold, columns(row))}
    words = row.get("needs_human", "").split() if columns(row) else []
    return [word for word in words if word.casefold() not in ours]


def _left_behind(row: Row) -> bool:
    """Return whether marks have changed under a typed total, which is not their sum."""
    was, now = last(row), _now(row)
    total = now.pop("total", None)
    if total is None or total != was.pop("total", None):
        return False
    return was != now and not math.isclose(total, sum(filter(None, now.values())))


def _typed(row: Row, column: str) -> bool:
    text, computed = row.get(column, "").strip(), number(record(row).get(column, ""))
    return bool(text) and (computed is None or number(text) != computed)
