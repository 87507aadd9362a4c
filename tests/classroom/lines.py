"""A row as the instructor has it in a spreadsheet: its text by column."""

import csv

from classroom.grades.merging import Outcome, merge
from classroom.grades.rows import Row


def graded(line, assignment, student, scores, version="a", **more):
    """Return the line after a run."""
    return merge(Row.parse(line), assignment, Outcome(student, scores, version, **more)).line()


def save(path, lines):
    """Write a table of just these lines."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list({column: 0 for line in lines for column in line}))
        writer.writeheader()
        writer.writerows(lines)
