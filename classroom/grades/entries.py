"""Enter a run's results in the table, each in its student's row, and write their pages."""

import functools
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from classroom.grades import feedback, missorts, rows
from classroom.grades.merging import Outcome, merge
from classroom.grades.rows import Row
from classroom.grades.table import Table
from classroom.handout.sources import Assignment
from classroom.intake import file_names
from classroom.running.scoring import Result
from icl_support import _files

Report = Callable[[str], None]


@dataclass
class Entry:
    """What a run found of one student's assignment. The cache keeps it for runs without their file.

    Attributes:
        label: The name of their folder of pages.
        folders: The names of the folders that they handed in.
        notes: What asks for a review.
        remarks: What does not.
        version: A digest of the submission.
        upload: Its number in Canvas.
        stored: The name of its result in the cache.
    """

    name: str
    lms_id: str
    assignment: str
    label: str
    folders: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    status: str = "missing"
    version: str = ""
    upload: int = 0
    stored: str = ""

    @property
    def key(self) -> str:
        """The key of its row."""
        return rows.key(self.name, self.assignment, self.lms_id)

    @property
    def page(self) -> Path:
        """Its page, within the folder of feedback."""
        return Path(self.label, f"{self.assignment}.html")


class _Cache:
    """The results of earlier runs, and the entry from which each row was last written."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.result = functools.cache(self._result)  # a row's earlier one is mostly its present one

    def _result(self, stored: str) -> Result:
        return (Result.read(self.folder / stored) if stored else None) or Result()

    def recall(self, key: str, row: Row) -> Entry | None:
        """Return a row's entry, if both it and its result are here."""
        try:
            entry = Entry(**json.loads((self.folder / f"row-{key}.json").read_bytes()))
        except (OSError, ValueError, TypeError):
            return None
        whole = (entry.status == "graded") == bool(self.result(entry.stored).scores)
        return entry if whole and row.record.id and entry.version == row.record.file else None

    def keep(self, entry: Entry, mode: int) -> None:
        """Store an entry for `recall`."""
        _write(self.folder / f"row-{entry.key}.json", json.dumps(asdict(entry)), mode)


def enter(
    entries: list[Entry],
    assignments: Sequence[Assignment],
    table: Table,
    *,
    keep_lateness: bool,
    report: Report,
) -> list[Row]:
    """Write the table and the pages, and return the rows of these entries.

    The other rows of `assignments` are added up again too, from their entries in the cache.
    `keep_lateness` is for a run with no deadline to compare nbgrader's timestamps with.
    """
    known, cache = {each.name: each for each in assignments}, _Cache(table.folder("cache"))
    placed = dict(zip(_keys(entries, table), entries, strict=True))
    moved, twins = missorts.suspects(table.rows), _twins(placed, table)
    pages, updated = table.private_folder("feedback"), {}
    for key in table.rows | placed:
        old = table.rows.get(key, Row())
        entry = _choose(placed.get(key), cache.recall(key, old), old, keep_lateness, report)
        if entry is None or entry.assignment not in known:
            continue
        outcome = Outcome(
            student=entry.name,
            scores=cache.result(entry.stored).scores,
            version=entry.version,
            status=entry.status,
            lms_id=entry.lms_id,
            feedback=(pages.name / entry.page).as_posix(),
            notes=entry.notes + twins.get(key, []),
            remarks=entry.remarks,
            events=[moved[key]] if key in moved else [],
        )
        table.rows[key], updated[key] = merge(old, known[entry.assignment], outcome), entry
    for line in table.file.warnings(table.path):
        report(line)
    if copy := table.save():
        report(f"The table as it was: {copy}")
    for key, entry in updated.items():
        cache.keep(entry, table.mode)
        # The row's other notes are for the instructor, and may name a classmate.
        row = replace(table.rows[key], notes="; ".join(entry.notes + entry.remarks))
        result = cache.result(entry.stored)
        text = feedback.page(known[entry.assignment], row, result.messages, result.html)
        _write(pages / entry.page, text, table.mode)
    return [table.rows[key] for key in placed]


def _write(path: Path, text: str, mode: int) -> None:
    """Write a file whole or not at all. Most stay the same from run to run, and need no room."""
    content = text.encode(errors="replace")
    if not path.exists() or path.read_bytes() != content:
        _files.replace(path, content, mode=mode)


def _choose(
    new: Entry | None, earlier: Entry | None, old: Row, keep_lateness: bool, report: Report
) -> Entry | None:
    """Return the entry to write a row from: this run's, or the one in the cache."""
    if new and _is_superseded(new, earlier, old):
        report(f"Kept the row of {new.name}, {new.assignment}, whose file is not here.")
        new = None
    if new and earlier and keep_lateness and not new.lms_id and new.version == earlier.version:
        new.remarks = new.remarks or earlier.remarks
    if not new and not earlier and old.is_edited:
        who = f"{old.student}, {old.assignment}"
        report(f"Not added up, since neither its file nor its cache is here: {who}")
    return new or earlier


def _is_superseded(new: Entry, earlier: Entry | None, old: Row) -> bool:
    """Return whether a row is of a file that this run lacks, as after a second, late download."""
    if new.status == "missing":
        return bool(old.record.file) and bool(new.lms_id or not new.notes)
    return earlier is not None and 0 < new.upload < earlier.upload


def _keys(entries: list[Entry], table: Table) -> list[str]:
    """Return each entry's key in the table.

    A row that no entry claims goes to the one that it names: version 1 called a Moodle student by
    their folder, and an instructor may have renamed a student in both places.
    """
    keys = [entry.key for entry in entries]
    spare = {
        (row.student.strip(), row.assignment): key
        for key, row in table.rows.items()
        if key not in keys and not row.record.lms_id
    }
    for index, entry in enumerate(entries):
        for folder in entry.folders:
            if keys[index] not in table.rows:
                keys[index] = spare.pop((folder, entry.assignment), keys[index])
    return keys


def _twins(placed: dict[str, Entry], table: Table) -> dict[str, list[str]]:
    """Return a note for each row whose student may have another row, under another spelling."""
    people = {
        key: (row.student, row.record.lms_id, row.assignment) for key, row in table.rows.items()
    } | {key: (e.name, e.lms_id, e.assignment) for key, e in placed.items()}
    alike: dict[tuple[str, str], set[str]] = {}
    for key, (name, _, assignment) in people.items():
        for form in file_names.spellings(name):
            alike.setdefault((form, assignment), set()).add(key)
    notes = {}
    for key, (name, lms_id, assignment) in people.items():
        keys = {other for form in file_names.spellings(name) for other in alike[form, assignment]}
        if others := sorted(people[k][0] for k in keys - {key} if not (lms_id and people[k][1])):
            notes[key] = [f"may be the same student as {', '.join(others)}"]
    return notes
