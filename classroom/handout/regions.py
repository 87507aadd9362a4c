"""The parts of a cell that lie between markers, and what goes out in their place.

The markers and the stubs are nbgrader's, and a test holds the result to what nbgrader makes.
"""

import re
from copy import deepcopy
from textwrap import dedent, indent

from nbformat import NotebookNode

_STUBS = {"code": "# YOUR CODE HERE\nraise NotImplementedError()", "markdown": "YOUR ANSWER HERE"}


def split(source: str, region: str, stub: str = "") -> tuple[str, str]:
    """Return a cell's text with `stub` for each such region, and the text of those regions."""
    outside, inside, within = [], [], False
    for line in source.split("\n"):
        if f"BEGIN {region}" in line:
            within = True
            outside += indent(stub, re.split(r"\S", line)[0]).splitlines()
        elif f"END {region}" in line:
            within = False
        elif within:
            inside.append(line)
        else:
            outside.append(line)
    if within:
        raise ValueError(f"BEGIN {region} has no END in its cell")
    return "\n".join(outside), dedent("\n".join(inside))


def for_students(cell: NotebookNode) -> NotebookNode:
    """Return a cell of the key without its secrets, and locked if it is not theirs to change."""
    cell, tag = deepcopy(cell), cell.metadata.get("nbgrader", {})
    if tag:
        cell.metadata.deletable = False
    if tag.get("locked"):
        cell.metadata.editable = False
    if tag.get("solution"):
        stub, marked = _STUBS[cell.cell_type], "BEGIN SOLUTION" in cell.source
        cell.source = split(cell.source, "SOLUTION", stub)[0] if marked else stub
    for region in ("HIDDEN TESTS", "MARK SCHEME"):
        cell.source = split(cell.source, region)[0]
    return cell
