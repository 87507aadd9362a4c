"""Grade a course's submissions into a table and feedback pages."""

import hashlib
import json
import tempfile
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import astuple
from datetime import datetime
from itertools import product
from pathlib import Path

import icl_support
from classroom.grades import feedback
from classroom.grades.entries import Entry, Report, enter
from classroom.grades.table import Table
from classroom.handout.sources import Assignment
from classroom.intake import archives, roster
from classroom.intake.repair import repair
from classroom.intake.roster import Student
from classroom.intake.submissions import printable
from classroom.running.limits import Limits
from classroom.running.scoring import KEY_FAILS, Job, Result, score_all


def grade(
    folder: Path,
    out: Path,
    assignments: Sequence[Assignment],
    *,
    only: Sequence[str] = (),
    limits: Limits = Limits(),  # noqa: B008 (frozen)
    workers: int = 1,
    report: Report = print,
    due: datetime | None = None,
) -> None:
    """Grade the submissions in `folder`, and update the table `out`.

    Args:
        folder: A folder or a ZIP, laid out as `roster.find` takes it. Nothing in it is changed.
        out: The CSV file. Feedback pages, copies and stored results go in folders beside it.
        assignments: All that a file could answer.
        only: The names of those to grade; by default, all that anyone has handed in.
        limits: What a submission may use.
        workers: Submissions to run at a time.
        report: Takes each line of progress.
        due: The deadline, to compare with nbgrader's timestamps.
    """
    _check_arguments(folder, out, workers)
    table = Table(out)  # refuse a damaged table before the work, not after
    with tempfile.TemporaryDirectory(prefix="classroom", ignore_cleanup_errors=True) as name:
        scratch = Path(name)
        students, chosen, unmatched = _take_in(folder, scratch, assignments, only, report)
        cache = table.private_folder("cache").absolute()
        entries, jobs = [], {}
        for assignment, student in product(chosen, students):
            entry = Entry(
                student.name, student.lms_id, assignment.name, student.label, student.folders
            )
            if files := student.files.get(assignment.name):
                entry.remarks = roster.lateness(files[0].path, due)
                if job := _prepare(entry, student, assignment, limits, cache):
                    jobs[entry.stored] = job
            if student.strays:
                listed = [*map(student.shown, student.strays[:5]), "…"][: len(student.strays)]
                entry.notes.append(f"unmatched: {', '.join(listed)}")
            entries.append(entry)
        _run(entries, jobs, scratch, limits, workers, report)

    table = Table(out)  # again, since marks may have been typed meanwhile
    again = chosen if only else assignments
    rows = enter(entries, again, table, keep_lateness=not due, report=report)
    statuses = Counter(row.status for row in rows)
    counts = ", ".join(f"{statuses[each]} {each}" for each in ("graded", "not scored", "missing"))
    report(f"Wrote {out} and {table.folder('feedback')}: {counts}. Unmatched files: {unmatched}.")
    report(f"Rows that need a human: {sum(bool(row.needs_human) for row in rows)}.")
    if lost := [
        f"{e.assignment}: {n}" for e in entries for n in e.notes if n.startswith(KEY_FAILS)
    ]:
        raise ValueError("\n".join(lost))


def _check_arguments(folder: Path, out: Path, workers: int) -> None:
    if not folder.exists():
        raise ValueError(f"submissions must be a folder or a ZIP archive, got {folder}")
    if workers < 1:
        raise ValueError(f"jobs must be at least 1, got {workers}")
    if out.resolve().is_relative_to(folder.resolve()):
        raise ValueError(f"out must lie outside the submissions' folder, got {out}")


def _take_in(
    folder: Path,
    scratch: Path,
    assignments: Sequence[Assignment],
    only: Sequence[str],
    report: Report,
) -> tuple[list[Student], list[Assignment], int]:
    """Return the students, the assignments to grade, and the number of unmatched files."""
    inside = folder
    if not folder.is_dir():
        (inside := scratch / "unpacked").mkdir()
        archives.unpack(folder, inside)
    students, unmatched = roster.find(inside, assignments)
    if not students:
        raise ValueError(
            "submissions must be a download from Canvas or Moodle, or hold one sub-folder per "
            f"student; {folder} has none"
        )
    chosen = _choose(students, assignments, only)
    unmatched += [path for student in students for path in student.strays]
    for path in unmatched:
        report(f"Unmatched file: {printable(folder / path.relative_to(inside))}")
    if not chosen:
        raise ValueError(f"no notebook in {folder} answers an assignment")
    return students, chosen, len(unmatched)


def _choose(
    students: list[Student], assignments: Sequence[Assignment], only: Sequence[str]
) -> list[Assignment]:
    """Return the assignments to grade.

    A course's download is of one assignment, so a rare other notebook in it is a wrong upload.
    It becomes a stray, and cannot replace the marks of an earlier week.
    """
    counts = Counter(name for student in students for name in student.files)
    wanted = set(only) or set(counts)
    if all(student.from_course for student in students):
        wanted = set(only) or _usual(students, counts)
        for student in students:
            if wanted - set(student.files):
                for name in set(student.files) - wanted:
                    student.strays += [file.path for file in student.files.pop(name)]
    return [assignment for assignment in assignments if assignment.name in wanted]


def _usual(students: list[Student], counts: Counter[str]) -> set[str]:
    """Return the assignments that a course's download is of."""
    usual = {name for name in counts if 2 * counts[name] > max(counts.values())}
    if not any(usual <= set(student.files) for student in students):
        raise ValueError(
            f"this download holds {' and '.join(sorted(usual))}, from different students; "
            "say which to grade with --assignment"
        )
    return usual


def _prepare(
    entry: Entry, student: Student, assignment: Assignment, limits: Limits, cache: Path
) -> Job | None:
    """Repair the student's file, and return a job if it can be run."""
    files = student.files[assignment.name]
    file, (name, *others) = files[0], (student.shown(each.path) for each in files)
    entry.status = "not scored"
    entry.version = _digest([(cell.kind, cell.source, cell.attachments) for cell in file.cells])[:8]
    entry.upload = (file.upload.number or 0) if file.upload and student.lms_id else 0
    if file.problem:
        entry.notes.append(f"{name} was not run: {file.problem}")
        return None
    if others:
        entry.notes.append(f"graded {name}, and not {', '.join(others)}")
    elif file.path.name != f"{assignment.name}.ipynb" and not student.from_course:
        entry.notes.append(f"handed in as {name}")
    assignment = assignment.as_handed_out(file.variant, [cell.source for cell in file.cells])
    if file.variant not in (None, assignment.released.metadata.classroom.variant):
        entry.notes.append("it was released with another seed")
    notebook, repairs = repair(assignment, assignment.released, file.cells)
    entry.notes += repairs
    cells = [astuple(cell) for cell in file.cells]
    inputs = [student.label, cells, assignment.notebook, repr(limits), icl_support.__version__]
    entry.stored = f"{_digest(inputs)}.json"
    return Job(assignment, notebook, cache / entry.stored, file.cells)


def _run(
    entries: list[Entry],
    jobs: dict[str, Job],
    root: Path,
    limits: Limits,
    workers: int,
    report: Report,
) -> None:
    """Give each entry its status and notes, from an earlier run if that scored the same file."""
    waiting, done = {}, 0

    def finish(entry: Entry, result: Result, remark: str = "") -> None:
        nonlocal done
        done += 1
        entry.notes += result.notes
        if result.scores:
            entry.status = "graded"
        line = f"[{done}/{len(entries)}] {entry.name}, {entry.assignment}: {entry.status}{remark}"
        if notes := entry.notes + entry.remarks:
            line += f" ({'; '.join(notes)})"
        report(line.encode(errors="replace").decode().replace("\x1b", ""))

    for entry in entries:
        if not entry.stored:
            finish(entry, Result())
        elif (stored := Result.read(jobs[entry.stored].target)) and stored.scores:
            finish(entry, stored, " before")
        else:
            waiting[entry.stored] = entry
    if waiting:
        notebooks = "notebooks" if len(waiting) > 1 else "notebook"
        report(f"Running {len(waiting)} {notebooks}, {workers} at a time.")
    todo = [jobs[name] for name in waiting]
    with closing(score_all(todo, root, limits, workers, feedback.render_notebook)) as results:
        for job, result in results:
            finish(waiting[job.target.name], result)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]
