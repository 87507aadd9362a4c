"""Write the notebooks that go out, or the keys."""

from collections.abc import Sequence
from pathlib import Path

import nbformat

from classroom.handout.sources import Assignment
from icl_support._files import replace


def write(
    assignments: Sequence[Assignment], folder: Path, *, keys: bool, force: bool = False
) -> list[Path]:
    """Write each notebook whole or not at all, and return their paths.

    Keys are laid out as the source/ of an nbgrader course, and only their owner can read them.
    """
    files = {}
    for each in assignments:
        place, notebook = (folder / each.name, each.notebook) if keys else (folder, each.released)
        files[place / f"{each.name}.ipynb"] = f"{nbformat.writes(notebook)}\n".encode()
    for path, content in files.items():
        # By lines, since Windows ends them otherwise
        if not force and path.exists() and path.read_bytes().splitlines() != content.splitlines():
            raise ValueError(f"{path} exists and differs; pass --force to replace it")
    for path, content in files.items():
        replace(path, content, mode=0o600 if keys else None)
    return list(files)
