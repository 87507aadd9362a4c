"""Which of a student's files for one assignment is the latest."""

import os
import re
from collections.abc import Callable, Sequence
from typing import Any

from classroom.intake.submissions import Submission

_DATE = re.compile(r"(?<!\d)20\d\d[-_.]?[01]\d[-_.]?[0-3]\d(?:(?:[-_T ]| at )?\d\d[-_.:\d]*)?")
_ATTEMPT = re.compile(r"(?<![a-z])(?:attempt|try|version|v|submission)[-_ ]?(\d+)", re.IGNORECASE)
_COPY = re.compile(r"(?:\((\d+)\)|-(\d+))\.ipynb$")  # as a browser or Canvas numbers a second file
_AT_ONCE = 2  # seconds: files saved so close together were copied, not worked on


def latest(files: Sequence[Submission], assignment: str) -> Submission:
    """Return the file to grade. Each clue in turn narrows the choice, if every file gives it."""
    shared = os.path.commonpath([file.path.parent for file in files])

    def called(file: Submission) -> str:
        given = file.upload
        path = file.path.with_name(given.file) if given and given.file else file.path
        return str(path.relative_to(shared)).replace(assignment, "")

    def date(file: Submission) -> str | None:
        found = _DATE.search(called(file))
        return re.sub(r"\D", "", found[0]) if found else None

    def attempt(file: Submission) -> int | None:
        return max(map(int, _ATTEMPT.findall(called(file))), default=None)

    def worked_on(file: Submission) -> bool:
        answers = [cell.source for cell in file.cells if cell.name.endswith("-answer")]
        return not answers or any("raise NotImplementedError" not in text for text in answers)

    def uploaded(file: Submission) -> int | None:
        return file.upload.number if file.upload else None

    def saved_last(file: Submission) -> bool:
        return file.saved >= max(each.saved for each in files) - _AT_ONCE

    def copy(file: Submission) -> int:
        found = _COPY.search(called(file))
        return int(found[1] or found[2]) if found else 0

    clues: list[Callable[[Submission], Any]] = [
        lambda file: file.problem is None,
        *(date, attempt, worked_on, uploaded, saved_last, copy),
        lambda file: file.path.stem == assignment,
    ]
    for clue in clues:
        values = [clue(file) for file in files]
        if None not in values:
            files = [
                file for file, value in zip(files, values, strict=True) if value == max(values)
            ]
    return files[0]


def is_label(folder: str) -> bool:
    """Return whether a folder is called as an attempt would be, and not as a student."""
    if folder.lower() in ("old", "new", "final", "draft", "backup"):
        return True
    return not folder.isdigit() and bool(_DATE.fullmatch(folder) or _ATTEMPT.fullmatch(folder))
