"""Run a notebook so that a bad cell costs only itself.

A cell that has to be stopped is recorded as an error, and the others run again in a new kernel.
"""

from copy import deepcopy
from functools import partial
from pathlib import Path

from nbformat import NotebookNode, v4

from classroom.handout.sources import Assignment, cell_name
from classroom.intake.errors import STOPPED
from classroom.running import environment, judge
from classroom.running.kernel import Kernel, Stopped
from classroom.running.limits import Limits


def execute(
    assignment: Assignment, notebook: NotebookNode, folder: Path, limits: Limits
) -> tuple[NotebookNode, set[str]]:
    """Run a notebook in the empty `folder`. Return it with outputs, and the checks passed."""
    executed, passed, python = deepcopy(notebook), set(), environment.install(folder)
    cells = {n: cell for n, cell in enumerate(executed.cells) if cell.cell_type == "code"}
    for _ in range(limits.stops + 1):
        with Kernel(folder, python, limits) as kernel:
            try:
                for index, cell in list(cells.items()):
                    if (name := cell_name(cell) or "") not in assignment.checks:
                        cell.outputs = kernel.run(cell.source).kept
                        continue
                    outputs, right = kernel.face(partial(judge.judge, assignment, name))
                    cell.outputs = outputs.kept
                    if right:
                        passed.add(name)
                    del cells[index]  # a check defines nothing, so a new kernel can do without it
                return executed, passed
            except Stopped as stop:
                reason = str(stop)
                cells.pop(index).outputs = [v4.new_output("error", ename=STOPPED, evalue=reason)]
            except judge.FaultyCheck as fault:
                raise RuntimeError(f"the check {name} could not run: {fault}") from None
    raise RuntimeError(f"too many cells had to be stopped; the last because {reason}")
