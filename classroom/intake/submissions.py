"""A file that was handed in, and the little that is taken from it. Only reads."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from classroom.intake.file_names import Upload

LARGEST = 200e6  # bytes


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
    """A file that was handed in.

    Attributes:
        problem: Why it is no readable notebook, if it is not.
        upload: What its name says, if a course gave it one.
    """

    path: Path
    cells: list[Cell] = field(default_factory=list)
    variant: int | None = None
    problem: str | None = None
    saved: float = 0
    upload: Upload | None = None


def printable(path: Path | str) -> str:
    """Return a file name as text, even if it is not valid UTF-8."""
    text = os.fsencode(path).decode("utf-8", "backslashreplace")
    return "".join(c if c >= " " and c != "\x7f" else repr(c)[1:-1] for c in text)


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
