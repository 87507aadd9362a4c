"""A Moodle assignment's grading worksheet, in any language.

Its headings are translated, but mod/assign/gradingtable.php in moodle/moodle fixes their order:
the participant, their name unless marking is blind, logins, the status, any group and marker, the
grade, and its maximum or its scale.
"""

import re
from pathlib import Path

from classroom.export.gradebook import Gradebook, Match, identity
from classroom.grades.csv_file import CsvFile, fold, number
from classroom.grades.rows import Row
from classroom.intake.file_names import as_moodle_keeps

_PARTICIPANT = re.compile(r"\D+(\d+)")  # "Participant 12", in any language


def is_worksheet(file: CsvFile) -> bool:
    """Return whether most of a file's rows are participants."""
    rows = sum(bool("".join(cells).strip()) for cells in file.rows)
    return 2 * len(_participants(file)) >= max(rows, 1) and "id" not in map(fold, file.headings[1:])


def _first(file: CsvFile) -> int:
    """Return the place of the participants' column."""
    return next((n for n, each in enumerate(file.headings) if fold(each) == "identifier"), 0)


def _participants(file: CsvFile) -> dict[int, str]:
    first, rows = _first(file), zip(file.lines, file.rows, strict=True)
    found = {line: _PARTICIPANT.fullmatch(cells[first].strip()) for line, cells in rows if cells}
    return {line: match[1] for line, match in found.items() if match}


class Worksheet(Gradebook):
    """A worksheet whose grades go under the heading `title`, or else under "Grade"."""

    def __init__(self, path: Path, file: CsvFile, title: str | None) -> None:
        super().__init__(path, file)
        self._grade = super().column("the grade", title or "Grade", only_one=True)
        self._english = "identifier" in self.headings and self.headings[self._grade] == "grade"
        self._groups, self._maximum = self._read_groups(), self._read_maximum()

    def _read_ids(self) -> dict[int, str]:
        return _participants(self.file)

    def _read_groups(self) -> dict[str, dict[str, list[int]]]:
        """Return each group's lines, by its name in a download and then by its name here.

        In another language any column after the name may be the group's, or else a login's.
        """
        named = [n for n, heading in enumerate(self.headings) if heading == "group"]
        groups: dict[str, dict[str, list[int]]] = {}
        for line, cells in self.students.items():
            places = named if self._english else range(2, self._grade)
            for text in {cells[place].strip() for place in places} - {""}:
                groups.setdefault(as_moodle_keeps(text), {}).setdefault(text, []).append(line)
        return groups

    def name(self, line: int) -> str:
        """Return a student's name. In another language and under blind marking, it is a status."""
        if self._english or self._grade < 2:
            return super().name(line)
        return self.students[line][1].strip()

    def column(self, assignment: str, title: str | None, *, only_one: bool) -> int:
        """Return the place of the grades."""
        return self._grade

    def maximum(self, column: int) -> float | None:
        """Return the points that the assignment is worth, if the worksheet says."""
        return self._maximum

    def _read_maximum(self) -> float | None:
        named = "maximum_grade" in self.headings
        after = self.headings.index("maximum_grade") if named else self._grade + 1
        cells = ["".join(cells[after : after + 1]).strip() for cells in self.students.values()]
        # A scale's cell holds its steps, each on a line.
        if self.headings[after : after + 1] == ["scale"] or any("\n" in text for text in cells):
            raise ValueError(f"{self.path} is graded on a scale; set the assignment to points")
        return next(filter(None, map(number, cells)), None)

    def match(self, row: Row) -> Match:
        """Return the line of a row's student, or those of all the members of its group.

        A download's number is a participant's or a group's, and it does not say which. So a number
        counts only if the name fits too.
        """
        student, lms_id = identity(row)
        if row.lms_id and not lms_id:  # the instructor typed it
            return super().match(row)
        own = [line for line, each in self.ids.items() if each == lms_id]
        named = [line for line in own if self._is_called(line, student)]
        groups = self._groups.get(as_moodle_keeps(student), {})
        if len(groups) > 1:
            return Match(cause=f"a download calls the groups {' and '.join(groups)} the same")
        members = [line for lines in groups.values() for line in lines]
        if members and (not named or named[0] in members):
            return Match(members)
        if own and not named:
            return Match(
                cause=f"neither a group nor the name on line {own[0]}, which has this number; is "
                "the worksheet of another assignment, or was there a change of name?"
            )
        return Match.only(named) if lms_id else super().match(row)

    def _is_called(self, line: int, student: str) -> bool:
        """Return whether a download's name fits a line. Older Moodles put the group's first."""
        wanted, name = as_moodle_keeps(student), as_moodle_keeps(self.name(line))
        blind = as_moodle_keeps(self.students[line][_first(self.file)]).rstrip("0123456789")
        if not name and self._grade < 2:  # it was cut down to the columns that an import needs
            return True
        return any(f"-{wanted}".endswith(f"-{each}") for each in (name, blind) if each)

    def doubts(self, line: int, row: Row, total: float) -> list[str]:
        """Return what the instructor should know of a total that was filled in."""
        doubts, status = [], self.cell(line, "status")
        if re.search(r"\blate\b|^Draft", status):
            doubts.append(f'Moodle says "{status}"')
        if total > (self._maximum or total):
            doubts.append("Moodle will skip a total above its maximum")
        if self.cell(line, "grade_can_be_changed") == "No":
            doubts.append("Moodle has locked this grade")
        return doubts

    def unchecked(self) -> list[str]:
        """Return a line on what `doubts` and `maximum` cannot see in this file."""
        lines = []
        if not self._english:
            lines.append(
                f"Not checked: who is late, who has only a draft, and whose grade is locked, since "
                f"{self.path} is not in English. Read those columns yourself."
            )
        if self._maximum is None:
            lines.append(f"Not checked: the maximum, since {self.path} does not give one.")
        return lines
