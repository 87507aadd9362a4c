import json
from copy import deepcopy
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest

from benchmarks import grading as made_up
from classroom.handout import course, sources


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The tiny assignment. `blank()` is as it is handed out, and `good()` has every answer."""
    folder = Path(__file__).parent / "tiny"
    (assignment,) = sources.load_all(folder)
    released = course.generate(tmp_path_factory.mktemp("tiny"), [assignment], gradebook=False)[
        "tiny"
    ]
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
