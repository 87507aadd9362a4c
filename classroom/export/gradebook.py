"""A course's gradebook, with a column for each assignment: its students, their ids, its columns.

The format is that of lib/gradebook_exporter.rb and lib/gradebook_importer.rb in
instructure/canvas-lms. Moodle's grader report is read too, by its logins.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path

from classroom.grades.csv_file import CsvFile, fold, number
from classroom.grades.rows import Row
from classroom.intake import file_names

LOGINS = ["id", "sis_user_id", "sis_login_id", "id_number", "username", "email_address"]
NAMES = ["student", "lastname", "firstname", "full_name", "first_name", "last_name", "surname"]
_ASSIGNMENT = re.compile(r".* \((\d+|Real)\)")  # a column of Canvas, or of Moodle's grader report


@dataclass(frozen=True)
class Match:
    """The lines that get a row's total, or else why none does."""

    lines: list[int] = field(default_factory=list)
    cause: str = "not in the gradebook"

    @classmethod
    def only(cls, lines: list[int]) -> "Match":
        """Return the match for a student, who can have only one line."""
        return cls(lines) if len(lines) < 2 else cls(cause=f"lines {str(lines)[1:-1]} all fit")


class Gradebook:
    """An exported gradebook.

    Attributes:
        students: The students' rows by line, each a list of cells that can be changed.
        ids: The id by line that the course also puts in its downloads.
    """

    def __init__(self, path: Path, file: CsvFile) -> None:
        self.path, self.file = path, file
        self.headings = [fold(heading) for heading in file.headings]
        self.students = dict(zip(file.lines, file.rows, strict=True))
        self.ids = self._read_ids()
        self.students = {line: self.students[line] for line in self.ids}

    def _read_ids(self) -> dict[int, str]:
        if not set(LOGINS) & set(self.headings):
            raise ValueError(
                f"{self.path} has no column of ids, so it is neither Canvas's gradebook nor a "
                "grading worksheet of Moodle's"
            )
        lines = [n for n, cells in self.students.items() if cells and any(self.logins(n))]
        return {line: self.cell(line, "id").removesuffix(".0") for line in lines}

    def cell(self, line: int, heading: str) -> str:
        """Return a student's cell, or nothing if the gradebook has no such column."""
        found = heading in self.headings
        return self.students[line][self.headings.index(heading)].strip() if found else ""

    def logins(self, line: int) -> list[str]:
        """Return what a student's own folder may be called."""
        return [self.cell(line, heading).casefold() for heading in LOGINS]

    def name(self, line: int) -> str:
        """Return a student's name, if the gradebook gives it."""
        return " ".join(filter(None, (self.cell(line, heading) for heading in NAMES)))

    def column(self, assignment: str, title: str | None, *, only_one: bool) -> int:
        """Return the place of the column called `title`, or else of the assignment's."""
        headings = {
            place: heading
            for place, heading in enumerate(self.file.headings)
            if self.headings[place] not in LOGINS + NAMES
        }
        offered = {n: h for n, h in headings.items() if _ASSIGNMENT.fullmatch(h.strip())}
        bare = {n: re.sub(r" \(\w+\) *$", "", heading) for n, heading in headings.items()}
        if title:
            found = [n for n in headings if fold(title) in (fold(headings[n]), fold(bare[n]))]
        else:
            found = _named_after(assignment, bare, list(offered), only_one=only_one)
        if len(found) != 1:
            raise ValueError(
                f"cannot tell which column of {self.path} is for {assignment}; give --assignment, "
                f"and as --column one of: {', '.join((offered or headings).values())}"
            )
        return found[0]

    def maximum(self, column: int) -> float | None:
        """Return the points that the course gives for a column, if it says."""
        points = (cells for cells in self.file.rows if "points_possible" in map(fold, cells))
        return next((number(cells[column]) for cells in points), None)

    def match(self, row: Row) -> Match:
        """Return the line of a row's student. Canvas names a group's files after one member."""
        student, lms_id = identity(row)
        if not lms_id:
            wanted = (row.lms_id or student).casefold()
            return Match.only([n for n in self.ids if wanted in (self.ids[n], *self.logins(n))])
        # A quiz's download runs the name into the id, so the digits that end a name join the id.
        alike = [line for line, each in self.ids.items() if each and lms_id.endswith(each)]
        joined = file_names.as_quiz_keeps(student, lms_id)
        named = [n for n in alike if file_names.as_quiz_keeps(self.name(n), self.ids[n]) == joined]
        return Match.only(named or [line for line in alike if self.ids[line] == lms_id])

    def doubts(self, line: int, row: Row, total: float) -> list[str]:
        """Return what the instructor should know of a total that was filled in."""
        name = self.name(line)
        if not name or not row.record.lms_id:
            return []
        quiz = file_names.as_quiz_keeps(row.student, row.record.lms_id)
        alike = file_names.spellings(name) & file_names.spellings(row.student)
        if alike or quiz == file_names.as_quiz_keeps(name, self.ids[line]):
            return []
        return [
            f"the id fits, but the table calls them {row.student}. If that is their group, Canvas "
            "gives this mark to all its members"
        ]

    def unchecked(self) -> list[str]:
        """Return a line on what `doubts` and `maximum` cannot see in this file."""
        return []


def identity(row: Row) -> tuple[str, str]:
    """Return a row's name, and the id from its download if it came from a course."""
    student = row.student.strip()
    given = file_names.upload(student)  # version 1 of the table holds a folder's whole name
    if given and not row.record.lms_id:
        return given.student, given.lms_id
    return student, row.record.lms_id


def _named_after(
    assignment: str, titles: dict[int, str], offered: list[int], *, only_one: bool
) -> list[int]:
    """Return the columns whose titles fit an assignment best."""
    words = _words(assignment)
    if same := [n for n in titles if "".join(_words(titles[n])) == "".join(words)]:
        return same
    if wider := [n for n in offered if set(words) <= set(_words(titles[n]))]:
        return wider
    if not only_one or len(offered) != 1:
        return []
    # A lone column may be last week's, which a number in its title would show.
    numbers = {word for word in _words(titles[offered[0]]) if word.isdigit()}
    return [] if numbers and assignment[0].isdigit() and words[0] not in numbers else offered


def _words(title: str) -> list[str]:
    return re.findall(r"\d+|[^\W\d_]+", title.casefold())
