"""The calls to nbgrader, which strips and grades the notebooks in a scratch course."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode
from nbgrader.api import Base, Gradebook
from nbgrader.converters import Autograde, GenerateAssignment, NbGraderException
from nbgrader.coursedir import CourseDirectory
from nbgrader.preprocessors import SaveAutoGrades, SaveCells
from sqlalchemy import create_engine
from traitlets.config import Config

from classroom.handout.sources import Assignment
from classroom.running.execution import GuardedExecute
from classroom.running.limits import Limits

_STUDENT = "student"  # nbgrader puts ids into globs, so it never sees a real name


def generate(
    root: Path, assignments: Sequence[Assignment], *, gradebook: bool = True
) -> dict[str, NotebookNode]:
    """Set up a course in the empty folder `root`, and return its student notebooks by name.

    Only grading needs the gradebook, which is slow to fill.
    """
    config = Config()
    if not gradebook:
        steps = GenerateAssignment.preprocessors.default()
        config.GenerateAssignment.preprocessors = [step for step in steps if step is not SaveCells]
        config.GenerateAssignment.no_database = True
    # On an empty database nbgrader would run `alembic`, which needs an activated environment.
    engine = create_engine(CourseDirectory(root=str(root)).db_url)
    Base.metadata.create_all(engine)
    engine.dispose()
    released = {}
    for assignment in assignments:
        name = assignment.name
        write(assignment.notebook, root / "source" / name / f"{name}.ipynb")
        _convert(GenerateAssignment, CourseDirectory(root=str(root), assignment_id=name), config)
        released[name] = nbformat.read(root / "release" / name / f"{name}.ipynb", as_version=4)
    return released


def autograde(
    course: Path, root: Path, assignment: Assignment, notebook: NotebookNode, limits: Limits
) -> tuple[NotebookNode, dict[str, float | None]]:
    """Grade a notebook in the empty folder `root`, against a course that `generate` has set up.

    Returns:
        The executed notebook, and the points by column: None for an answer that a person must mark.
    """
    name = assignment.name
    shutil.copy(course / "gradebook.db", root)
    write(notebook, root / "submitted" / _STUDENT / name / f"{name}.ipynb")
    folders = CourseDirectory(root=str(root), assignment_id=name, student_id=_STUDENT)
    config = Config()
    config.Autograde.autograde_preprocessors = [GuardedExecute, SaveAutoGrades]
    config.GuardedExecute.limits = asdict(limits)
    # Sockets in a private folder, so that parallel kernels cannot race for a port.
    config.KernelManager.transport = "ipc"
    config.KernelManager.ip = str(root / "kernel")
    _convert(Autograde, folders, config)
    with Gradebook(folders.db_url) as book:
        scores = {
            question.column: book.find_grade(question.id, name, name, _STUDENT).auto_score
            for question in assignment.questions
        }
    executed = root / "autograded" / _STUDENT / name / f"{name}.ipynb"
    return nbformat.read(executed, as_version=4), scores


def write(notebook: NotebookNode, path: Path) -> None:
    """Write a notebook, and make its folder if need be."""
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, path)


def _convert(converter: Any, folders: CourseDirectory, config: Config) -> None:
    """Run a converter. nbgrader only logs what went wrong, so raise that."""
    errors: list[str] = []

    class Keep(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            errors.append(record.getMessage().strip())

    log = logging.Logger("nbgrader", logging.ERROR)
    log.addHandler(Keep())
    try:
        converter(coursedir=folders, config=config, log=log).start()
    except NbGraderException as error:
        causes = [text.splitlines()[-1] for text in errors if text.startswith("Traceback")]
        cause = causes[0] if causes else error
        raise ValueError(f"nbgrader failed on {folders.assignment_id}: {cause}") from None
