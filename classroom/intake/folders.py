"""Find out which file of a student's folder answers which assignment. Only reads."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from classroom.handout.sources import Assignment
from classroom.intake import attempts, file_names, submissions
from classroom.intake.file_names import Upload
from classroom.intake.submissions import Submission

# What nbgrader and Windows put beside a student's files
_CLUTTER = ("timestamp.txt", "submission_secret.txt", "Thumbs.db", "desktop.ini")


def listing(folder: Path) -> list[Path]:
    """List a folder, without what editors and archivers leave behind."""
    return sorted(path for path in folder.iterdir() if not _is_clutter(path.name))


def _is_clutter(name: str) -> bool:
    if name in _CLUTTER or name.startswith("._"):
        return True
    return name.startswith((".", "__")) and not file_names.upload(name)  # a group may be ".NET"


def match(
    paths: Sequence[Path], assignments: Sequence[Assignment], uploads: Mapping[str, Upload]
) -> tuple[dict[str, list[Submission]], list[Path]]:
    """Return each assignment's files among and below `paths`, latest first, and the unmatched ones.

    A notebook is known by its cells, whatever it is called. A broken one is known by its name.
    `uploads` is what `file_names.read_all` made of the download.
    """
    found: dict[str, list[Submission]] = {}
    unmatched = []
    for path in _files(paths):
        submission = submissions.read(path)
        submission.upload = uploads.get(path.name) or file_names.upload(path.name)
        names = {cell.name for cell in submission.cells}
        best = max(assignments, key=lambda assignment: len(names & _own_cells(assignment)))
        called = [a for a in assignments if a.name in path.name and ".ipynb" in path.name.lower()]
        if names & _own_cells(best):
            found.setdefault(best.name, []).append(submission)
        elif called:
            submission.problem = submission.problem or "it holds none of the assignment's cells"
            found.setdefault(called[0].name, []).append(submission)
        else:
            unmatched.append(path)
    for name, files in found.items():
        files.insert(0, files.pop(files.index(attempts.latest(files, name))))
    return found, unmatched


def _own_cells(assignment: Assignment) -> set[str]:
    """Return the names of the cells that only this assignment has."""
    coded = [question.id for question in assignment.questions if not question.written]
    return {*coded, *(f"{name}-answer" for name in coded)}


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if os.path.isdir(path) and not path.is_symlink():  # Path.is_dir may raise
            try:
                yield from _files(listing(path))
            except OSError:
                yield path
        else:
            yield path
