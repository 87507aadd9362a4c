"""The gradebook that Canvas or Moodle exported: its students, their ids, and its columns.

The formats are those of lib/gradebook_exporter.rb and lib/gradebook_importer.rb in
instructure/canvas-lms, and of mod/assign/gradingtable.php and mod/assign/feedback/offline in
moodle/moodle.
"""

import re
from pathlib import Path

from classroom.grades import csv_file
from classroom.grades.csv_file import fold, number
from classroom.grades.rows import Row
from classroom.intake import file_names

_LOGINS = ["id", "sis_user_id", "sis_login_id", "id_number", "username", "email_address"]
_NAMES = ["student", "lastname", "firstname", "full_name", "first_name", "last_name", "surname"]
_ASSIGNMENT = re.compile(r".* \((\d+|Real)\)")  # a column of Canvas, or of Moodle's grader report
_PARTICIPANT = re.compile(r"\D+(\d+)")  # "Participant 12", in any language


class Gradebook:
    """An exported gradebook, or a Moodle assignment's grading worksheet.

    Attributes:
        students: The students' rows by line, each a list of cells that can be changed.
        ids: The id by line that the course also puts in its downloads.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.file = path, csv_file.read(path, [*_LOGINS, *_NAMES, "identifier", "grade"])
        self.headings = [fold(heading) for heading in self.file.headings]
        rows = zip(self.file.lines, self.file.rows, strict=True)
        rows_by_line = {line: cells for line, cells in rows if "".join(cells).strip()}
        first = self.headings.index("identifier") if "identifier" in self.headings else 0
        found = {line: _PARTICIPANT.fullmatch(c[first].strip()) for line, c in rows_by_line.items()}
        self.ids = {line: match[1] for line, match in found.items() if match}
        self.worksheet = 2 * len(self.ids) >= max(len(found), 1) and "id" not in self.headings[1:]
        if self.worksheet:
            self.students = {line: rows_by_line[line] for line in self.ids}
        elif set(_LOGINS) & set(self.headings):
            self.students = {
                line: cells
                for line, cells in rows_by_line.items()
                if any(self.cell(cells, heading) for heading in _LOGINS)
            }
            ids = {line: self.cell(cells, "id") for line, cells in self.students.items()}
            self.ids = {line: text.removesuffix(".0") for line, text in ids.items()}
        else:
            raise ValueError(
                f"{path} has no column of ids, so it is neither Canvas's gradebook nor a grading "
                "worksheet of Moodle's"
            )
        self._points = [c for c in rows_by_line.values() if "points_possible" in map(fold, c)]

    def cell(self, cells: list[str], heading: str) -> str:
        """Return a row's cell, or nothing if the gradebook has no such column."""
        return cells[self.headings.index(heading)].strip() if heading in self.headings else ""

    def name(self, line: int) -> str:
        """Return a student's name, if the gradebook gives it in a column that we know."""
        return " ".join(filter(None, (self.cell(self.students[line], each) for each in _NAMES)))

    def column(self, assignment: str, title: str | None, *, only_one: bool) -> int:
        """Return the place of the column called `title`, or else of the assignment's."""
        headings = {
            place: heading
            for place, heading in enumerate(self.file.headings)
            if self.headings[place] not in _LOGINS + _NAMES
        }
        offered = {n: h for n, h in headings.items() if _ASSIGNMENT.fullmatch(h.strip())}
        bare = {n: re.sub(r" \(\w+\) *$", "", heading) for n, heading in headings.items()}
        if title or self.worksheet:
            wanted = fold(title or "Grade")
            found = [n for n in headings if wanted in (fold(headings[n]), fold(bare[n]))]
        else:
            words = _words(assignment)
            # A lone column may be last week's, which a number in its title would show.
            lone = [n for n in offered if only_one and len(offered) == 1]
            numbers = {word for n in lone for word in _words(bare[n]) if word.isdigit()}
            clash = numbers and assignment[0].isdigit() and words[0] not in numbers
            found = (
                [n for n in headings if "".join(_words(bare[n])) == "".join(words)]
                or [n for n in offered if set(words) <= set(_words(bare[n]))]
                or ([] if clash else lone)
            )
        if len(found) != 1:
            raise ValueError(
                f"cannot tell which column of {self.path} is for {assignment}; give --assignment, "
                f"and as --column one of: {', '.join((offered or headings).values())}"
            )
        return found[0]

    def maximum(self, column: int) -> float | None:
        """Return the points that the course gives for a column, if it says."""
        if not self.worksheet:
            return number(self._points[0][column]) if self._points else None
        after = (
            self.headings.index("maximum_grade") if "maximum_grade" in self.headings else column + 1
        )
        if self.headings[after : after + 1] == ["scale"]:
            raise ValueError(f"{self.path} is graded on a scale; set the assignment to points")
        given = (number("".join(cells[after : after + 1])) for cells in self.students.values())
        return next(filter(None, given), None)

    def lines(self, row: Row) -> list[int]:
        """Return the lines that a row of the table could belong to."""
        student = row.student.strip()
        if self.worksheet and "group" in self.headings:  # a group's id is no participant's
            groups = {n: self.cell(cells, "group") for n, cells in self.students.items()}
            if found := [line for line, group in groups.items() if group == student]:
                return found
        given = file_names.upload(student)  # version 1 of the table holds a folder's whole name
        if lms_id := row.record.lms_id or (given and given.lms_id):
            return [line for line, each in self.ids.items() if each == lms_id]
        wanted = (row.lms_id or student).casefold()
        return [
            line
            for line, cells in self.students.items()
            if wanted in (self.ids[line], *(self.cell(cells, each).casefold() for each in _LOGINS))
        ]


def _words(title: str) -> list[str]:
    return re.findall(r"\d+|[^\W\d_]+", title.casefold())
