"""What a chapter defines for itself, for the tests that check it against plain versions."""

from functools import cache
from pathlib import Path
from types import ModuleType

import jupytext

CHAPTERS = Path(__file__).parents[2] / "chapters"


@cache
def definitions(page):
    """Run a chapter's first cell and those tagged `definitions`, and return them as a module."""
    cells = jupytext.read(CHAPTERS / f"{page}.md", fmt="md:myst").cells
    first, *others = (cell for cell in cells if cell.cell_type == "code")
    module = ModuleType(page)
    for cell in [first, *(c for c in others if "definitions" in c.metadata.get("tags", []))]:
        exec(compile(cell.source, page, "exec"), vars(module))
    return module
