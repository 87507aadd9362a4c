"""A row of the table, and the record by which the grader tells its marks from the instructor's.

A mark that differs from its record was typed by the instructor. docs/formats.md has the format.
"""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from classroom.grades.csv_file import number

REVIEW, TOTAL = "review", "total"
FIRST = ["student", "lms_id", "assignment", "status", "needs_human", TOTAL, "out_of", "automatic"]
LAST = ["comment", "notes", "feedback", "record"]
COLUMNS = FIRST + LAST  # and one for each question, between the two
RESERVED = ("id", "file", "notes")  # the entries of a record that have no dot, and are no marks

Marks = Mapping[str, float | None]


def key(student: str, assignment: str, lms_id: str = "") -> str:
    """Return a row's id, which survives a spreadsheet that turns the name 007 into 7.

    A course's id outlasts a change of name, and tells namesakes apart.
    """
    who = f"/{lms_id}" if lms_id else student
    return hashlib.sha256(f"{who}/{assignment}".encode()).hexdigest()[:12]


def digest(text: str) -> str:
    """Return enough of a text's hash to tell later whether it has changed."""
    return key(text, "")[:6]


def valid(text: str, most: float = math.inf) -> float | None:
    """Return the mark in a cell, if it is a possible one."""
    mark = number(text)
    return mark if mark is not None and 0 <= mark <= most else None


def spell(mark: float | None, digits: int = 6) -> str:
    """Return a mark as a cell's text."""
    return "" if mark is None else f"{mark:.{digits}g}"


@dataclass(frozen=True)
class Record:
    """What the grader knew when it last wrote a row. A row that it never wrote has an empty one.

    Attributes:
        id: The `key` of the student's name and the assignment.
        file: A digest of the submission.
        computed: The grader's mark for each question and the total; None if it is the instructor's.
        notes: A `digest` of the notes for which a review was asked.
        held: The marks that the row then held. The first release did not keep them.
        maxima: Each question's points. Nor did it keep these.
        comment: The row's `comment_digest`.
        lms_id: The id from Canvas or Moodle.
    """

    id: str = ""
    file: str = ""
    computed: Marks = field(default_factory=dict)
    notes: str = ""
    held: Marks = field(default_factory=dict)
    maxima: Mapping[str, float] = field(default_factory=dict)
    comment: str = ""
    lms_id: str = ""

    @classmethod
    def parse(cls, text: str) -> "Record":
        """Read the cell `record`."""
        entries = dict(entry.partition(":")[::2] for entry in text.split())
        columns = [name for name in entries if name not in RESERVED and name[0] != "."]

        def listed(name: str) -> Marks:
            values = entries[name].split("/") if name in entries else []
            return dict(zip(columns, map(number, values), strict=False))

        return cls(
            id=entries.get("id", ""),
            file=entries.get("file", ""),
            computed={column: number(entries[column]) for column in columns},
            notes=entries.get("notes", ""),
            held=listed(".last"),
            maxima={column: most or 0 for column, most in listed(".max").items()},
            comment=entries.get(".comment", ""),
            lms_id=entries.get(".lms", ""),
        )

    def __str__(self) -> str:
        marks = {column: spell(mark) for column, mark in self.computed.items()}
        optional = {
            ".last": "/".join(spell(mark, 15) for mark in self.held.values()),
            ".max": "/".join(map(spell, self.maxima.values())),
            ".comment": self.comment,
            ".lms": self.lms_id,
        }
        entries = {"id": self.id, "file": self.file, **marks, "notes": self.notes}
        entries |= {name: value for name, value in optional.items() if value}
        return " ".join(f"{name}:{value}" for name, value in entries.items()) if self.id else ""

    @property
    def questions(self) -> list[str]:
        """The columns of the row's questions."""
        return [column for column in self.computed if column != TOTAL]

    @property
    def last(self) -> Marks:
        """The marks that the row held when it was written, as far as the record tells."""
        return self.held or self.computed


@dataclass(frozen=True)
class Row:
    """One student's assignment. README.md says what each column holds.

    Attributes:
        cells: The total, the questions and the instructor's own columns. They stay text, because
            whatever was typed is kept, even if it is no mark.
    """

    student: str = ""
    assignment: str = ""
    lms_id: str = ""
    status: str = ""
    needs_human: tuple[str, ...] = ()
    out_of: float | None = None
    automatic: float | None = None
    cells: Mapping[str, str] = field(default_factory=dict)
    comment: str = ""
    notes: str = ""
    feedback: str = ""
    record: Record = field(default_factory=Record)

    @classmethod
    def parse(cls, line: Mapping[str, str]) -> "Row":
        """Read a line of the table, given by column."""
        text = dict.fromkeys(COLUMNS, "") | dict(line)
        return cls(
            student=text["student"],
            assignment=text["assignment"].strip(),
            lms_id=text["lms_id"].strip(),
            status=text["status"],
            needs_human=tuple(text["needs_human"].split()),
            out_of=number(text["out_of"]),
            automatic=number(text["automatic"]),
            cells={name: text[name] for name in text if name == TOTAL or name not in COLUMNS},
            comment=text["comment"],
            notes=text["notes"],
            feedback=text["feedback"],
            record=Record.parse(text["record"]),
        )

    def line(self) -> dict[str, str]:
        """Return the row's text by column."""
        return {
            "student": self.student,
            "lms_id": self.lms_id,
            "assignment": self.assignment,
            "status": self.status,
            "needs_human": " ".join(self.needs_human),
            "out_of": spell(self.out_of),
            "automatic": spell(self.automatic),
            **self.cells,
            "comment": self.comment,
            "notes": self.notes,
            "feedback": self.feedback,
            "record": str(self.record),
        }

    @property
    def marks(self) -> Marks:
        """The numbers that its questions and its total hold now."""
        return {column: number(self.cells[column]) for column in self.record.computed}

    @property
    def maximum(self) -> float | None:
        """The points that its assignment is worth."""
        return round(sum(self.record.maxima.values()), 9) or self.out_of

    @property
    def under_review(self) -> bool:
        """Whether it has a note that the instructor has not yet answered."""
        return any(REVIEW in word.casefold() for word in self.needs_human)

    @property
    def reminders(self) -> list[str]:
        """The words that the instructor has put into `needs_human`."""
        ours = {REVIEW, *map(str.casefold, self.record.computed)}
        words = self.needs_human if self.record.computed else ()
        return [word for word in words if word.casefold() not in ours]

    @property
    def comment_digest(self) -> str:
        """A `digest` of the comment that its spacing does not change, or nothing for no comment."""
        text = "".join(self.comment.split())
        return text and digest(text)

    @property
    def is_edited(self) -> bool:
        """Whether a mark has been entered or changed since the grader wrote it."""
        return bool(self.record.held) and self.marks != self.record.held

    @property
    def total_is_stale(self) -> bool:
        """Whether marks have changed under a typed total, which is not their sum."""
        was, now = dict(self.record.last), dict(self.marks)
        total = now.pop(TOTAL, None)
        if total is None or total != was.pop(TOTAL, None):
            return False
        return was != now and not math.isclose(total, sum(filter(None, now.values())))

    def is_typed(self, column: str) -> bool:
        """Return whether a column holds the instructor's mark, and not the grader's."""
        text, computed = self.cells.get(column, "").strip(), self.record.computed.get(column)
        return bool(text) and (computed is None or number(text) != computed)
