"""Score one submission, in a process of its own."""

import json
import multiprocessing
import os
import tempfile
import time
from collections.abc import Generator, Sequence
from dataclasses import asdict, dataclass, field
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

from jupyter_client.provisioning import KernelProvisionerFactory
from nbformat import NotebookNode

from classroom.grades import feedback
from classroom.handout import course
from classroom.handout.sources import Assignment, cell_name
from classroom.intake import accidents
from classroom.intake.repair import describe
from classroom.intake.submissions import Cell
from classroom.running import kernels
from classroom.running.execution import CUT, STOPPED
from classroom.running.limits import Limits, kill_tree


@dataclass
class Result:
    """What became of a submission.

    Attributes:
        scores: Points by column, None where a person must mark. Empty if it was not scored.
        notes: What the instructor should know.
        messages: Why each failed check failed, by column.
        html: The executed notebook, without its hidden tests.
    """

    scores: dict[str, float | None] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    messages: dict[str, str] = field(default_factory=dict)
    html: str = ""

    @classmethod
    def read(cls, path: Path) -> "Result | None":
        """Return the result stored at `path`, if there is a whole one."""
        try:
            return cls(**json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError):
            return None


@dataclass(frozen=True)
class Job:
    """A repaired notebook, and the file that is to hold its result.

    Attributes:
        released: The notebook as it was handed out.
        cells: Its cells as they were handed in.
    """

    assignment: Assignment
    notebook: NotebookNode
    target: Path
    released: NotebookNode | None = None
    cells: Sequence[Cell] = ()


def score_all(
    jobs: Sequence[Job], root: Path, limits: Limits, workers: int
) -> Generator[tuple[Job, Result], None, None]:
    """Yield results as they come. `root` is a course that `course.generate` has set up."""
    context = multiprocessing.get_context("fork")  # nbgrader is then imported only once
    KernelProvisionerFactory.instance()  # and this slow search of the packages runs only once
    patience = max(3600, 120 * limits.seconds)  # a last resort: the watchdog should act first
    waiting, running = list(jobs), dict[int, tuple[Any, Job, float]]()
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                job = waiting.pop(0)
                job.target.unlink(missing_ok=True)
                process = context.Process(target=_work, args=(job, root, limits, os.getpid()))
                process.start()
                running[process.sentinel] = process, job, time.monotonic()
            wait(list(running), timeout=1)
            for sentinel, (process, job, start) in list(running.items()):
                if process.is_alive():
                    if time.monotonic() - start < patience:
                        continue
                    kill_tree(process.pid)
                process.join()
                kernels.kill_all(process.pid, root)
                del running[sentinel]
                yield job, Result.read(job.target) or Result(notes=["its grading process died"])
    finally:
        for process, _, _ in running.values():
            kill_tree(process.pid)
            kernels.kill_all(process.pid, root)


def _work(job: Job, root: Path, limits: Limits, grader: int) -> None:
    kernels.adopt(grader, root)
    silence = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):  # the kernel inherits these, and could flood the terminal
        os.dup2(silence, stream)
    with tempfile.TemporaryDirectory(dir=root, ignore_cleanup_errors=True) as folder:
        try:
            kernels.confine(Path(folder))
            graded = course.autograde(root, Path(folder), job.assignment, job.notebook, limits)
            result = _summarise(job, *graded)
        except Exception as error:  # whatever it was, it must cost only this submission
            result = Result(notes=[f"{error}"[:300] or type(error).__name__])
    job.target.write_text(json.dumps(asdict(result)), encoding="utf-8")


def _summarise(job: Job, executed: NotebookNode, scores: dict[str, float | None]) -> Result:
    result = Result(scores)
    columns = {question.id: question.column for question in job.assignment.questions}
    for cell, handed_in in zip(executed.cells, job.notebook.cells, strict=True):
        cell.source = handed_in.source  # without the hidden tests, which nbgrader has put back
        name, what = cell_name(cell), describe(job.assignment, cell)
        for output in cell.get("outputs", []):
            if output.get("text", "").endswith(CUT):
                result.notes.append(f"the output of {what} was cut")
            if output.output_type != "error":
                continue
            message = feedback.explain(output)
            if name in columns:
                result.messages[columns[name]] = message
            elif name and cell.metadata.nbgrader.locked:  # every check would fail with it
                return Result(notes=[f"{what} failed: {message}"])
            if output.ename == STOPPED:
                result.notes.append(f"{what} was stopped: {output.evalue}")
            elif output.ename == "MemoryError":
                result.notes.append(f"{what} ran out of memory")
    if job.released:
        result.notes += accidents.doubts(job.assignment, job.released, job.cells, executed, scores)
    result.html = feedback.render_notebook(executed)
    return result
