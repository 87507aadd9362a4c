"""The table of grades: a CSV file that both the grader and the instructor write to.

Rows and columns stay where the instructor left them, since formulas name cells by their place.
"""

import os
import re
import stat
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import NoReturn

from classroom.grades import marks, sheets
from classroom.grades.marks import REVIEW, Row, key, update
from icl_support import _files

__all__ = ["COLUMNS", "REVIEW", "Row", "Table", "key", "read", "row_key", "update", "write"]

_FIRST = [
    "student",
    "lms_id",
    "assignment",
    "status",
    "needs_human",
    "total",
    "out_of",
    "automatic",
]
_LAST = ["comment", "notes", "feedback", "record"]
COLUMNS = _FIRST + _LAST  # and one for each question, between the two
_TEXT = ["student", "lms_id", "assignment", "notes", "feedback"]  # what a student's names can reach
_RECORD = re.compile(r"id:[0-9a-f]{12} file:\w*( [\w.-]+:\S*)*")


def row_key(student: str, lms_id: str, assignment: str) -> str:
    """Return a row's key. A course's id outlasts a change of name, and tells namesakes apart."""
    return key(f"/{lms_id}" if lms_id else student, assignment)


class Table:
    """The table at `path`, or an empty one. Whatever could lose or move a mark is a ValueError.

    Attributes:
        rows: The students' rows by `row_key`. Change or add some, and then `save`.
    """

    def __init__(self, path: Path) -> None:
        if path.is_dir():
            raise ValueError(f"out must be a CSV file, but {path} is a folder")
        self.path = path
        self.sheet = sheets.read(path, COLUMNS) if path.exists() else sheets.Sheet()
        self.rows: dict[str, Row] = {}
        self._places: dict[str, int] = {}
        self._columns = self._name_columns() if self.sheet.headings else []
        for place, cells in enumerate(self.sheet.rows):
            if cells:
                self._take(place, dict(zip(self._columns, map(sheets.unguard, cells), strict=True)))
        self._check_owners()

    def save(self) -> Path | None:
        """Write the table, with new rows at its end. Return the copy of the old one, if any."""
        sheet, rows = self.sheet, self.rows.values()
        sign = sheet.decimal_sign(self._marks_as_read())
        used = dict.fromkeys(column for row in rows for column in row)
        order = [*_FIRST, *(column for column in used if column not in COLUMNS), *_LAST]
        added = [column for column in order if column in used and column not in self._columns]
        sheet.headings += added
        self._columns += added
        sheet.rows = [cells and cells + [""] * len(added) for cells in sheet.rows]
        for name, row in self.rows.items():
            if name not in self._places:
                self._places[name] = len(sheet.rows)
                sheet.rows.append([""] * len(self._columns))
            cells, entries = sheet.rows[self._places[name]], marks.record(row)
            computed = {"out_of", "automatic", *filter(entries.get, marks.columns(row))}
            for index, column in enumerate(self._columns):
                text = row.get(column, "")
                if column in computed:
                    cells[index] = text.replace(".", sign)
                elif column in _TEXT or text != sheets.unguard(cells[index]):
                    cells[index] = sheets.guard(text)
        return _rewrite(self.path, sheet.encode())

    def _marks_as_read(self) -> list[str]:
        names = {column for row in self.rows.values() for column in marks.columns(row)}
        indices = [index for index, column in enumerate(self._columns) if column in names]
        return [cells[index] for cells in self.sheet.rows if cells for index in indices]

    def _refuse(self, place: int | None, cause: str) -> NoReturn:
        line = len(self.sheet.above.splitlines()) + 1 if place is None else self.sheet.lines[place]
        raise ValueError(f"line {line} of {self.path} {cause}")

    def _name_columns(self) -> list[str]:
        """Return each column's name: ours if its heading is one of ours, in any letter case."""
        headings = self.sheet.headings
        records = [cell for cells in self.sheet.rows for cell in cells if _is_record(cell)]
        graded = dict.fromkeys(name for text in records for name in marks.columns({"record": text}))
        names = [f"{h} #{n}" if h in headings[:n] else h for n, h in enumerate(headings)]
        for name in dict.fromkeys([*COLUMNS, *graded]):
            alike = [n for n, h in enumerate(headings) if sheets.fold(h) == sheets.fold(name)]
            if name in COLUMNS:  # so the instructor may have "Notes" beside our "notes"
                alike = [n for n in alike if headings[n] == name] or alike
            if len(alike) > 1:
                self._refuse(None, f"has two columns called {name}; rename or delete one")
            for n in alike:
                names[n] = name
        if lacking := {"student", "assignment", "record"} - set(names):
            raise ValueError(
                f"out must be a new file or a table that this command wrote; {self.path} lacks the "
                f"columns {', '.join(sorted(lacking))}"
            )
        others = [name for name in names if name.strip() and name not in [*COLUMNS, *graded]]
        # Without the comments' heading, one of the instructor's own could be it, retitled.
        for name in [*graded, "needs_human", *["comment"] * bool(others)] if records else []:
            if name not in names:
                self._refuse(None, f"has no column {name}; put that heading, or that column, back")
        return names

    def _take(self, place: int, row: Row) -> None:
        for column, text in row.items():
            swallowed = len(text.splitlines()) > 1 and _RECORD.search(text)
            if column != "record" and (swallowed or _is_record(text)):
                cause = "an unclosed quote" if swallowed else "a cell too few or many"
                self._refuse(place, f"has a record in the column {column}: look for {cause}")
        if row["record"].strip() and not _is_record(row["record"]):
            self._refuse(place, "has a damaged record: look for a cell too few or many")
        entries, student = marks.record(row), row["student"].strip()
        assignment = row["assignment"] = row["assignment"].strip()
        if not entries and not (student and assignment):
            return  # an empty row, or the instructor's averages
        lms_id = entries.get(".lms", "") if entries else row.get("lms_id", "").strip()
        name = entries["id"] if entries and not lms_id else row_key(student, lms_id, assignment)
        if name in self.rows:
            first = self.sheet.lines[self._places[name]]
            self._refuse(place, f"and line {first} are two rows for {student}, {assignment}")
        self.rows[name], self._places[name] = row, place

    def _check_owners(self) -> None:
        """Refuse a table in which some columns were sorted without the others."""
        records = {name: marks.record(row) for name, row in self.rows.items()}
        ids, lms_ids = ({each.get(entry) for each in records.values()} for entry in ("id", ".lms"))
        for name, row in self.rows.items():
            entries, student, parted = records[name], row["student"], ""
            spellings = {student, *(student.strip().zfill(n) for n in range(16))}
            keys = {key(spelling, row["assignment"]) for spelling in spellings}
            page, lms_id = PurePosixPath(row.get("feedback", "")), row.get("lms_id", "").strip()
            if entries and entries["id"] not in keys and keys & ids:
                parted = "record"
            elif entries.get(".lms", lms_id) != lms_id and lms_id in lms_ids:
                parted = "lms_id"
            elif entries.get("id") == key(student, row["assignment"]) and page.suffix == ".html":
                parted = "" if page.parent.name.startswith(student) else "feedback"
            if parted:
                self._refuse(
                    self._places[name],
                    f"has the name {student}, but another row's {parted}: were only some columns "
                    f"sorted? Undo that, or go back to a copy in {_copies(self.path)}",
                )


def read(path: Path) -> dict[str, Row]:
    """Return a table's rows by key. No file is no rows."""
    return Table(path).rows


def write(path: Path, rows: Sequence[Row]) -> None:
    """Replace the table with one that holds just these rows."""
    table = Table(Path(os.devnull))
    table.path, table.rows = path, {str(place): row for place, row in enumerate(rows)}
    table.save()


def _is_record(text: str) -> bool:
    return bool(_RECORD.fullmatch(text.strip()))


def _copies(path: Path) -> Path:
    return path.with_name(f"{path.stem}-copies")


def _rewrite(path: Path, content: bytes) -> Path | None:
    """Keep a dated copy of a file, and then change its content and nothing else about it."""
    if not path.exists():
        _files.replace(path.resolve(), content)
        return None
    old, status = path.read_bytes(), path.stat()
    if old == content:
        return None
    mode = stat.S_IMODE(status.st_mode)
    copy = _copies(path) / f"{path.stem}-{datetime.now():%Y-%m-%d-%H%M%S-%f}{path.suffix}"
    _files.replace(copy, old, mode=mode)
    made = copy.stat()
    if (status.st_nlink, status.st_uid, status.st_gid) == (1, made.st_uid, made.st_gid):
        _files.replace(path.resolve(), content, mode=mode)
    else:  # a new file would lose its other names, or the group that shares it
        path.write_bytes(content)
    return copy
