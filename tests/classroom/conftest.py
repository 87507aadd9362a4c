import json
import threading
from copy import deepcopy
from multiprocessing import Pipe
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest

from benchmarks import grading as made_up
from classroom.handout import sources
from classroom.running import judge, shell, wire


@pytest.fixture(scope="session")
def tiny():
    """The tiny assignment. `blank()` is as it is handed out, and `good()` has every answer."""
    folder = Path(__file__).parent / "tiny"
    (assignment,) = sources.load_all(folder)
    released = assignment.released
    blank, source = (json.loads(nbformat.writes(each)) for each in (released, assignment.notebook))
    for cell in blank["cells"]:
        cell["source"] = "".join(cell["source"])
    return SimpleNamespace(
        assignment=assignment,
        released=released,
        options=["--sources", str(folder)],
        blank=lambda: deepcopy(blank),
        good=lambda: made_up.worked(blank, source),
    )


@pytest.fixture(scope="session")
def verdict():
    """Have the judge check the functions in `names`, with a thread in place of a kernel."""

    def run(assignment, question, names):
        (calls, theirs), (verdicts, heard) = Pipe(), Pipe()
        student = threading.Thread(target=shell.Answers(theirs, names).listen, daemon=True)
        student.start()
        for _ in range(2):  # the judge waits for a nod after each part
            wire.send(heard)
        judge.judge(assignment, question, calls, verdicts)
        student.join()
        parts = 0
        while (message := wire.receive(heard)) == ["passed"]:
            parts += 1
        return SimpleNamespace(passed=message == ["done"], parts=parts, said=": ".join(message))

    return run
