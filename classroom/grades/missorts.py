"""Notice a table in which some columns were sorted without the others."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any

from classroom.grades.rows import Row, key


def parted(rows: Mapping[str, Row]) -> Iterator[tuple[str, str]]:
    """Yield the key of each row that holds another row's cell, and that cell's column."""
    ids = {row.record.id for row in rows.values()}
    lms_ids = {row.record.lms_id for row in rows.values()} - {""}
    for name, row in rows.items():
        record, page = row.record, PurePosixPath(row.feedback)
        spellings = {row.student, *(row.student.strip().zfill(n) for n in range(16))}
        keys = {key(spelling, row.assignment) for spelling in spellings}
        named = record.id == key(row.student, row.assignment)
        if record.id and record.id not in keys and keys & ids:
            yield name, "record"
        elif record.lms_id not in ("", row.lms_id) and row.lms_id in lms_ids:
            yield name, "lms_id"
        elif named and page.suffix == ".html" and not page.parent.name.startswith(row.student):
            yield name, "feedback"


def suspects(rows: Mapping[str, Row]) -> dict[str, str]:
    """Return a note for each changed row, if a column holds its old values in other rows."""
    moves: dict[str, dict[str, tuple[Any, Any]]] = {}
    for name, row in rows.items():
        now = row.marks
        for column, mark in row.record.last.items():
            moves.setdefault(column, {})[name] = mark, now[column]
        comments = row.record.comment or None, row.comment_digest or None
        moves.setdefault("comment", {})[name] = comments
    for column, pairs in moves.items():
        if _look_sorted(list(pairs.values()), ordered=column != "comment"):
            note = f"the values in {column} have changed places: were only some columns sorted?"
            return {n: note for each in moves.values() for n, (a, b) in each.items() if a != b}
    return {}


def _look_sorted(pairs: list[tuple[Any, Any]], *, ordered: bool) -> bool:
    """Judge a column by each row's old and new value. Digests have no order to judge by."""
    moved = [pair for pair in pairs if pair[0] != pair[1]]
    old, new = (Counter(pair[n] for pair in moved if pair[n] is not None) for n in (0, 1))
    now = [value for _, value in pairs if value is not None]
    in_order = not ordered or sorted(now) in (now, now[::-1])
    # Two or three corrections can look like an exchange, but more hardly do.
    return bool(old and old == new and in_order) or (old & new).total() >= max(old.total() - 1, 3)
