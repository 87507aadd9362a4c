"""The table of grades: a CSV file that both the grader and the instructor write to.

Rows and columns stay where the instructor left them, since formulas name cells by their place.
"""

import os
import re
import stat
from datetime import datetime
from pathlib import Path
from typing import NoReturn

from classroom.grades import csv_file, missorts
from classroom.grades.csv_file import CsvFile, fold, guard, unguard
from classroom.grades.rows import COLUMNS, FIRST, LAST, Record, Row, key
from icl_support import _files

_TEXT = ["student", "lms_id", "assignment", "notes", "feedback"]  # what a student's names can reach
_RECORD = re.compile(r"id:[0-9a-f]{12} file:\w*( [\w.-]+:\S*)*")


class Table:
    """The table at `path`, or an empty one. Whatever could lose or move a mark is a ValueError.

    Attributes:
        rows: The students' rows by `rows.key`. Replace or add some, and then `save`.
    """

    def __init__(self, path: Path) -> None:
        if path.is_dir():
            raise ValueError(f"out must be a CSV file, but {path} is a folder")
        self.path = path
        self.file = csv_file.read(path, COLUMNS) if path.exists() else CsvFile()
        self.rows: dict[str, Row] = {}
        self._places: dict[str, int] = {}
        self._columns = self._name_columns() if self.file.headings else []
        for place, cells in enumerate(self.file.rows):
            if cells:
                self._take(place)
        for name, column in missorts.parted(self.rows):
            self._refuse(
                self._places[name],
                f"has the name {self.rows[name].student}, but another row's {column}: were only "
                f"some columns sorted? Undo that, or go back to a copy in {self.folder('copies')}",
            )

    def folder(self, name: str) -> Path:
        """Return the folder beside the table for its feedback, its cache or its copies."""
        return self.path.with_name(f"{self.path.stem}-{name}")

    def private_folder(self, name: str) -> Path:
        """Make that folder, and close it to all who cannot read the table."""
        folder = self.folder(name)
        folder.mkdir(parents=True, exist_ok=True)
        if self.path.exists():  # a new table and a new folder follow the same umask
            table, made = self.path.stat(), folder.stat()
            closed = 0 if table.st_mode & stat.S_IROTH else stat.S_IRWXO
            if not table.st_mode & stat.S_IRGRP or (closed and table.st_gid != made.st_gid):
                closed |= stat.S_IRWXG
            if made.st_mode & closed:
                folder.chmod(stat.S_IMODE(made.st_mode) & ~closed)
        return folder

    @property
    def mode(self) -> int:
        """The permissions for a file that holds what the table does."""
        return stat.S_IMODE(self.path.stat().st_mode) | stat.S_IRUSR | stat.S_IWUSR

    def save(self) -> Path | None:
        """Write the table, with new rows at its end. Return the copy of the old one, if any."""
        sign = self.file.decimal_sign(self._marks_as_read())
        self._add_columns()
        for name, row in self.rows.items():
            if name not in self._places:
                self._places[name] = len(self.file.rows)
                self.file.rows.append([""] * len(self._columns))
            self._put(self._places[name], row, sign)
        if self.folder("copies").exists():  # the table may have been closed since the last copy
            self.private_folder("copies")
        return self._rewrite(self.file.encode())

    def _marks_as_read(self) -> list[str]:
        names = {column for row in self.rows.values() for column in row.record.computed}
        indices = [index for index, column in enumerate(self._columns) if column in names]
        return [cells[index] for cells in self.file.rows if cells for index in indices]

    def _add_columns(self) -> None:
        rows = self.rows.values()
        wanted = dict.fromkeys([*FIRST, *(column for row in rows for column in row.cells), *LAST])
        if not any(row.lms_id for row in rows):
            del wanted["lms_id"]
        added = [column for column in wanted if column not in self._columns]
        self.file.headings += added
        self._columns += added
        self.file.rows = [cells and cells + [""] * len(added) for cells in self.file.rows]

    def _line(self, place: int) -> dict[str, str]:
        return dict(zip(self._columns, map(unguard, self.file.rows[place]), strict=True))

    def _put(self, place: int, row: Row, sign: str) -> None:
        """Write a row's cells. One that still says the same stays as the instructor spelt it."""
        cells, old, new = self.file.rows[place], Row.parse(self._line(place)).line(), row.line()
        computed = [column for column, mark in row.record.computed.items() if mark is not None]
        for index, column in enumerate(self._columns):
            text = new.get(column, "")
            if text and column in ("out_of", "automatic", *computed):
                cells[index] = text.replace(".", sign)
            elif column in _TEXT or text != old[column]:
                cells[index] = guard(text)

    def _rewrite(self, content: bytes) -> Path | None:
        """Keep a dated copy of the file, and then change its content and nothing else about it."""
        path = self.path
        if not path.exists():
            _files.replace(path.resolve(), content)
            return None
        old, status = path.read_bytes(), path.stat()
        if old == content:
            return None
        mode, now = stat.S_IMODE(status.st_mode), f"{datetime.now():%Y-%m-%d-%H%M%S-%f}"
        copy = self.private_folder("copies") / f"{path.stem}-{now}{path.suffix}"
        _files.replace(copy, old, mode=mode)
        made = copy.stat()
        if (status.st_nlink, status.st_uid, status.st_gid) == (1, made.st_uid, made.st_gid):
            _files.replace(path.resolve(), content, mode=mode)
        else:  # a new file would lose its other names, or the group that shares it
            _overwrite(path, content)
        return copy

    def _refuse(self, place: int | None, cause: str) -> NoReturn:
        line = len(self.file.above.splitlines()) + 1 if place is None else self.file.lines[place]
        raise ValueError(f"line {line} of {self.path} {cause}")

    def _name_columns(self) -> list[str]:
        """Return each column's name: ours if its heading is one of ours, in any letter case."""
        headings = self.file.headings
        records = [Record.parse(c) for cells in self.file.rows for c in cells if _is_record(c)]
        graded = list(dict.fromkeys(name for record in records for name in record.computed))
        names = [f"{h} #{n}" if h in headings[:n] else h for n, h in enumerate(headings)]
        for name in dict.fromkeys([*COLUMNS, *graded]):
            alike = [n for n, h in enumerate(headings) if fold(h) == fold(name)]
            if name in COLUMNS:  # so the instructor may have "Notes" beside our "notes"
                alike = [n for n in alike if headings[n] == name] or alike
            if len(alike) > 1:
                self._refuse(None, f"has two columns called {name}; rename or delete one")
            for n in alike:
                names[n] = name
        self._require_columns(names, graded)
        return names

    def _require_columns(self, names: list[str], graded: list[str]) -> None:
        if lacking := {"student", "assignment", "record"} - set(names):
            raise ValueError(
                f"out must be a new file or a table that this command wrote; {self.path} lacks the "
                f"columns {', '.join(sorted(lacking))}"
            )
        needed = [*graded, "needs_human"]
        if any(name.strip() and name not in [*COLUMNS, *graded] for name in names):
            needed.append("comment")  # or else one of the instructor's own could be it, retitled
        for name in needed if graded else []:
            if name not in names:
                self._refuse(None, f"has no column {name}; put that heading, or that column, back")

    def _take(self, place: int) -> None:
        line = self._line(place)
        for column, text in line.items():
            swallowed = len(text.splitlines()) > 1 and _RECORD.search(text)
            if column != "record" and (swallowed or _is_record(text)):
                cause = "an unclosed quote" if swallowed else "a cell too few or many"
                self._refuse(place, f"has a record in the column {column}: look for {cause}")
        if line["record"].strip() and not _is_record(line["record"]):
            self._refuse(place, "has a damaged record: look for a cell too few or many")
        row = Row.parse(line)
        record, student = row.record, row.student.strip()
        if record.id:
            name = key(student, row.assignment, record.lms_id) if record.lms_id else record.id
        elif student and row.assignment:
            name = key(student, row.assignment, row.lms_id)
        else:
            return  # an empty row, or the instructor's averages
        if name in self.rows:
            first = self.file.lines[self._places[name]]
            self._refuse(place, f"and line {first} are two rows for {student}, {row.assignment}")
        self.rows[name], self._places[name] = row, place


def _overwrite(path: Path, content: bytes) -> None:
    """Write a file in place. It grows first, so that a full disk leaves the old content whole."""
    with path.open("r+b") as file:
        size = file.seek(0, os.SEEK_END)
        try:
            with path.open("ab") as end:
                end.write(content[size:])
        except OSError as error:
            file.truncate(size)
            raise OSError(error.errno, error.strerror, str(path)) from error
        file.seek(0)
        file.write(content)
        file.truncate()


def _is_record(text: str) -> bool:
    return bool(_RECORD.fullmatch(text.strip()))
