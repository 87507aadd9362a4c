"""Put a run's results into the table, each in its student's row, and write their pages."""

import functools
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from classroom.grades import feedback, marks
from classroom.grades.table import Table, row_key
from classroom.handout.sources import Assignment
from classroom.intake import names
from classroom.running.scoring import Result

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


def record(
    entries: list[Entry],
    assignments: Sequence[Assignment],
    out: Path,
    *,
    pages: Path,
    cache: Path,
    keep_lateness: bool,
    report: Report,
) -> list[marks.Row]:
    """Write the table and the pages, and return the rows of these entries.

    The other rows of `assignments` are added up again too, from their entries in the cache.
    `keep_lateness` is for a run with no deadline to compare nbgrader's timestamps with.
    """
    table, known = Table(out), {each.name: each for each in assignments}  # marks may be new
    placed = dict(zip(_keys(entries, table), entries, strict=True))
    shuffled, twins = marks.sorted_alone(table.rows), _twins(placed, table)
    updated = {}

    @functools.cache  # a row's earlier result is mostly its present one too
    def result_of(stored: str) -> Result:
        return (Result.read(cache / stored) if stored else None) or Result()

    for key in table.rows | placed:
        old, new = table.rows.get(key, {}), placed.get(key)
        earlier = _recall(cache / f"row-{key}.json", old, result_of)
        if new and _is_superseded(new, earlier, old):
            report(f"Kept the row of {new.name}, {new.assignment}, whose file is not here.")
            new = None
        if new and earlier and keep_lateness and not new.lms_id and new.version == earlier.version:
            new.remarks = new.remarks or earlier.remarks
        entry = new or earlier
        if entry is None or entry.assignment not in known:
            if entry is None and marks.is_edited(old):
                who = f"{old['student']}, {old['assignment']}"
                report(f"Not added up, since neither its file nor its cache is here: {who}")
            continue
        result = result_of(entry.stored)
        path = pages / entry.label / f"{entry.assignment}.html"
        facts = {
            "student": entry.name,
            "status": entry.status,
            "notes": "; ".join(entry.notes + twins.get(key, [])),
            "feedback": path.relative_to(out.parent).as_posix(),
        } | ({"lms_id": entry.lms_id} if entry.lms_id else {})
        table.rows[key] = marks.update(
            old,
            known[entry.assignment],
            facts,
            result.scores,
            entry.version,
            remarks=entry.remarks,
            events=[shuffled[key]] if key in shuffled else [],
        )
        updated[key] = entry, result, path
    for line in table.sheet.warnings(out):
        report(line)
    if copy := table.save():
        report(f"The table as it was: {copy}")
    for key, (entry, result, path) in updated.items():
        kept = cache / f"row-{row_key(entry.name, entry.lms_id, entry.assignment)}.json"
        kept.write_text(json.dumps(asdict(entry)), encoding="utf-8")
        # The row's other notes are for the instructor, and may name a classmate.
        row = table.rows[key] | {"notes": "; ".join(entry.notes + entry.remarks)}
        text = feedback.page(known[entry.assignment], entry.name, row, result.messages, result.html)
        feedback.write(path, text)
    return [table.rows[key] for key in placed]


def _recall(path: Path, row: marks.Row, result_of: Callable[[str], Result]) -> Entry | None:
    """Return the entry from which a row was last written, if the cache has it and its result."""
    try:
        entry = Entry(**json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return None
    whole = (entry.status == "graded") == bool(result_of(entry.stored).scores)
    return entry if whole and entry.version == marks.record(row).get("file") else None


def _is_superseded(new: Entry, earlier: Entry | None, old: marks.Row) -> bool:
    """Return whether a row is of a file that this run lacks, as after a second, late download."""
    if new.status == "missing":
        return bool(marks.record(old).get("file")) and bool(new.lms_id or not new.notes)
    return earlier is not None and 0 < new.upload < earlier.upload


def _keys(entries: list[Entry], table: Table) -> list[str]:
    """Return each entry's key in the table.

    A row that no entry claims goes to the one that it names: version 1 called a Moodle student by
    their folder, and an instructor may have renamed a student in both places.
    """
    keys = [row_key(entry.name, entry.lms_id, entry.assignment) for entry in entries]
    spare = {
        (row["student"].strip(), row["assignment"]): key
        for key, row in table.rows.items()
        if key not in keys and ".lms" not in marks.record(row)
    }
    for index, entry in enumerate(entries):
        for folder in entry.folders:
            if keys[index] not in table.rows:
                keys[index] = spare.pop((folder, entry.assignment), keys[index])
    return keys


def _twins(placed: dict[str, Entry], table: Table) -> dict[str, list[str]]:
    """Return a note for each row whose student may have another row, under another spelling."""
    people = {
        key: (row["student"], marks.record(row).get(".lms", ""), row["assignment"])
        for key, row in table.rows.items()
    } | {key: (e.name, e.lms_id, e.assignment) for key, e in placed.items()}
    alike: dict[tuple[str, str], set[str]] = {}
    for key, (name, _, assignment) in people.items():
        for form in names.spellings(name):
            alike.setdefault((form, assignment), set()).add(key)
    notes = {}
    for key, (name, lms_id, assignment) in people.items():
        keys = {other for form in names.spellings(name) for other in alike[form, assignment]} - {
            key
        }
        if others := sorted(people[k][0] for k in keys if not (lms_id and people[k][1])):
            notes[key] = [f"may be the same student as {', '.join(others)}"]
    return notes
