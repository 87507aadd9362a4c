"""Find out which file of a student's folder answers which assignment. Only reads."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from classroom.handout.sources import Assignment
from classroom.intake import attempts

LARGEST = 200e6  # bytes
# What nbgrader and Windows put beside a student's files
_CLUTTER = ("timestamp.txt", "submission_secret.txt", "Thumbs.db", "desktop.ini")


@dataclass(frozen=True)
class Cell:
    """All that is taken from a submitted cell. `name` is its nbgrader id, or else its cell id.

    `passed` is whether its saved output is that of a check that passed.
    """

    name: str
    kind: str
    source: str
    attachments: Any = None
    passed: bool = False


@dataclass
class Submission:
    """A file that was handed in. `problem` says why, if it is no readable notebook."""

    path: Path
    cells: list[Cell] = field(default_factory=list)
    variant: int | None = None
    problem: str | None = None
    saved: float = 0


def entries(folder: Path) -> list[Path]:
    """List a folder, without what editors and archivers leave behind."""
    paths = (path for path in folder.iterdir() if path.name not in _CLUTTER)
    return sorted(path for path in paths if not path.name.startswith((".", "__")))


def printable(path: Path | str) -> str:
    """Return a file name as text, even if it is not valid UTF-8."""
    text = os.fsencode(path).decode("utf-8", "backslashreplace")
    return "".join(c if c >= " " and c != "\x7f" else repr(c)[1:-1] for c in text)


def match(
    folder: Path | Sequence[Path], assignments: Sequence[Assignment]
) -> tuple[dict[str, list[Submission]], list[Path]]:
    """Return each assignment's files in a student's folder, latest first, and the unmatched files.

    `folder` may also be a list of their files and folders.
    A notebook is known by its cells, whatever it is called. A broken one is known by its name.
    """
    found: dict[str, list[Submission]] = {}
    unmatched = []
    for path in _files(folder) if isinstance(folder, Path) else _expand(folder):
        submission = read(path)
        names = {cell.name for cell in submission.cells}
        best = max(assignments, key=lambda assignment: len(names & _marks(assignment)))
        called = [a for a in assignments if a.name in path.name and ".ipynb" in path.name.lower()]
        if names & _marks(best):
            found.setdefault(best.name, []).append(submission)
        elif called:
            submission.problem = submission.problem or "it holds none of the assignment's cells"
            found.setdefault(called[0].name, []).append(submission)
        else:
            unmatched.append(path)
    for name, files in found.items():
        files.insert(0, files.pop(files.index(attempts.latest(files, name))))
    return found, unmatched


def read(path: Path) -> Submission:
    """Read a notebook leniently: outputs and metadata that break the schema do no harm."""
    try:
        if path.is_symlink() or not path.is_file():
            return Submission(path, problem="it is a link, or not a plain file")
        if (status := path.stat()).st_size > LARGEST:
            return Submission(path, problem=f"it is larger than {LARGEST / 1e6:.0f} MB")
        notebook = json.loads(path.read_bytes())
        cells = [_cell(cell) for cell in notebook["cells"]]
        variant = _inside(notebook, "metadata", "classroom", "variant")
        return Submission(path, cells, variant, saved=status.st_mtime)
    except OSError as error:
        return Submission(path, problem=f"it cannot be opened ({error.strerror})")
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return Submission(path, problem="it is not a valid notebook")


def _cell(cell: dict[str, Any]) -> Cell:
    name = _inside(cell, "metadata", "nbgrader", "grade_id") or cell.get("id", "")
    source = "".join(cell["source"]).encode(errors="replace").decode()
    passed = "Passed.\\n" in json.dumps(cell.get("outputs"))
    return Cell(str(name), str(cell["cell_type"]), source, cell.get("attachments"), passed)


def _inside(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _marks(assignment: Assignment) -> set[str]:
    """Return the names of the cells that only this assignment has."""
    coded = [question.id for question in assignment.questions if not question.written]
    return {*coded, *(f"{name}-answer" for name in coded)}


def _files(folder: Path) -> Iterator[Path]:
    try:
        yield from _expand(entries(folder))
    except OSError:
        yield folder


def _expand(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if os.path.isdir(path) and not path.is_symlink():  # Path.is_dir may raise
            yield from _files(path)
        else:
            yield path
