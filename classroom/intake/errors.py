"""The words for an error that ended a cell, in a note and on a page."""

import re

from nbformat import NotebookNode

STOPPED = "CellStopped"  # the name of the error of a cell that passed a limit
COLOURS = re.compile(r"\x1b\[[0-9;?]*[@-~]")  # a terminal's codes


def explain(error: NotebookNode) -> str:
    """Return an error output as one message."""
    text = COLOURS.sub("", error.evalue).strip()[:600]
    known = {
        "AssertionError": text or "An assertion failed.",
        "NotImplementedError": "Not answered.",
        STOPPED: f"The cell was stopped: {text}.",
    }
    return known.get(error.ename, f"{error.ename}: {text}")
