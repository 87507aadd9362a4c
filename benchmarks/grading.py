"""Grade a made-up class of 30, with every kind of bad submission, and check every row.

    python -m benchmarks.grading [ASSIGNMENT]

Prints the wall and CPU time of `python -m classroom grade`, with two jobs and the default limits.
The tests grade the same class on a tiny assignment.
"""

import csv
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
Notebook = dict[str, Any]
Cell = dict[str, Any]

WRONG = "return 0"
LOOP = "while True: pass"
STUBBORN = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)\n    while True: pass"
HOARD = "held = []\n    while True: held.append(b'x' * 10**7)"
CHATTY = "import warnings; warnings.warn('mind'); print('working\\n' * 5000); return _right(*args)"
BORROWED = "from icl_support import solvers; solvers.halving_schedule(1); return _right(*args)"
SCRIPT = "<script>alert(1)</script>"


@dataclass
class Student:
    """What a student hands in, and the row that it must get.

    Attributes:
        files: A notebook, raw bytes or a link's target, by file name.
        lost: The coding questions that score 0. The others must get full marks.
        note: Text that the notes must hold. Without it, they must be empty.
        status: The row's status.
        written: The written answers' marks: empty if they wait for a person.
    """

    files: dict[str, Notebook | bytes | Path]
    lost: list[str] = field(default_factory=list)
    note: str = ""
    status: str = "graded"
    written: str = ""


def classroom(*arguments: object, root: Path = ROOT) -> subprocess.CompletedProcess[str]:
    """Run `python -m classroom`, of the clone at `root`."""
    command = [sys.executable, "-m", "classroom", *map(str, arguments)]
    return subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)


def graded_cells(notebook: Notebook, *, written: bool) -> list[Cell]:
    """Return the checks, or the written answers."""
    tagged = [(cell, cell["metadata"].get("nbgrader", {})) for cell in notebook["cells"]]
    return [cell for cell, tag in tagged if tag.get("grade") and tag["solution"] == written]


def worked(blank: Notebook, source: Notebook) -> Notebook:
    """Return the student notebook with the solutions typed in."""
    notebook = deepcopy(blank)
    originals = {cell["id"]: cell for cell in source["cells"]}
    for cell in notebook["cells"]:
        original = originals[cell["id"]]
        if cell["metadata"].get("nbgrader", {}).get("solution"):
            cell["source"] = re.sub(r" *### \w+ SOLUTION\n?", "", "".join(original["source"]))
    return notebook


def _cell(source: str, kind: str = "code") -> Cell:
    return {"cell_type": kind, "metadata": {}, "source": source}


class _Draft:
    """A correct notebook, to be spoiled. Questions count from 1."""

    def __init__(self, good: Notebook) -> None:
        self.notebook = deepcopy(good)
        self.cells = self.notebook["cells"]

    def check(self, number: int) -> Cell:
        return graded_cells(self.notebook, written=False)[number - 1]

    def answer(self, number: int) -> Cell:
        return self.cells[self.cells.index(self.check(number)) - 1]

    def body(self, number: int, body: str) -> "_Draft":
        cell = self.answer(number)
        name = re.findall(r"def (\w+)", cell["source"])[0]
        cell["source"] += f"\n_right = {name}\ndef {name}(*args):\n    {body}"
        return self

    def add(self, *cells: Cell, after: Cell | None = None) -> "_Draft":
        index = self.cells.index(after or self.check(1)) + 1
        self.cells[index:index] = deepcopy(cells)
        return self


def make_class(blank: Notebook, source: Notebook) -> dict[str, Student]:
    """Return 30 students by name, for an assignment with at least two coding questions."""
    good = worked(blank, source)
    file = f"{blank['metadata']['classroom']['assignment']}.ipynb"
    everything = [f"q{n + 1}" for n in range(len(graded_cells(blank, written=False)))]

    def answering(number: int, body: str, note: str = "") -> Student:
        return Student({file: _Draft(good).body(number, body).notebook}, [f"q{number}"], note)

    def adding(*code: str, note: str = "", status: str = "graded") -> Student:
        return Student({file: _Draft(good).add(*map(_cell, code)).notebook}, [], note, status)

    def unreadable(content: Notebook | bytes | Path, note: str) -> Student:
        return Student({file: content}, [], note, "not scored")

    deleted, doubled, edited, moved, below, mangled = (_Draft(good) for _ in range(6))
    deleted.body(1, WRONG).cells.remove(deleted.check(1))
    deleted.cells.remove(deleted.check(1))  # now the second, whose answer is right
    doubled.add(doubled.check(1)).add(doubled.answer(2), after=doubled.answer(2))
    edited.body(2, WRONG).check(2)["source"] = "pass"
    edited.check(2)["metadata"]["tags"] = ["skip-execution"]
    edited.check(1)["metadata"]["nbgrader"]["points"] = 100
    answer = moved.answer(1)
    moved.add(_cell(answer["source"]), after=answer).cells.remove(answer)
    for cell in graded_cells(below.notebook, written=True):
        cell["source"] = "YOUR ANSWER HERE"
        below.add(_cell(f"My answer is here. {SCRIPT}", "markdown"), after=cell)
    mangled.answer(1)["source"] += "\n  def ("
    mangled.notebook["metadata"] = {"kernelspec": {"name": "no-such-kernel"}}
    untouched = deepcopy(blank)
    untouched["cells"].append(_cell(""))  # what Shift-Enter on the last cell leaves

    return {
        "Accentué, with spaces": Student({file: good, f".ipynb_checkpoints/{file}": blank}),
        "=SUM(A1:A9)": answering(1, WRONG),
        "007": Student({file: untouched}, everything, written="0"),
        "glob [a-z]*": answering(2, "return input()", "q2 needs a look: its check ended with Std"),
        "endless loop": answering(2, LOOP, "q2's check was stopped: it ran for more than"),
        "ignores interrupts": answering(1, STUBBORN, "q1's check was stopped: it ran for more"),
        "sleeps": adding("import time; time.sleep(1e6)", note="was stopped: it ran for more than"),
        "crash": answering(1, "import os; os._exit(1)", "q1's check was stopped: it crashed"),
        "exit": adding("exit()", note='"exit()" was stopped: it shut the kernel down'),
        "crashes everywhere": adding(
            *["import os; os._exit(1)"] * 9, note="too many cells", status="not scored"
        ),
        "kills its grader": adding("import os; os.kill(os.getppid(), 9)"),
        "runaway memory": answering(1, HOARD, "q1's check was stopped: it used more than"),
        "one huge array": answering(2, "return bytearray(2**60)", "q2's check ran out of memory"),
        "runaway output": answering(1, "while True: print('x' * 200)", "MB of output"),
        "chatty but right": Student({file: _Draft(good).body(1, CHATTY).notebook}, [], "was cut"),
        "calls the package": answering(1, BORROWED),
        "syntax error": Student({file: mangled.notebook}, ["q1"], "its answer's cell ended early"),
        "truncated file": unreadable(json.dumps(good).encode()[:999], "not a valid notebook"),
        "binary file": unreadable(bytes(range(256)), "not a valid notebook"),
        "other notebook": unreadable({"cells": [_cell("1")]}, "none of the assignment's cells"),
        "link": unreadable(Path("..", "Accentué, with spaces", file), "it is a link"),
        "renamed": Student({"work/final (2).ipynb": good}, [], "handed in as work/final (2).ipynb"),
        "two versions": Student({file: good, "old.ipynb": blank}, [], "and not old.ipynb"),
        "stray file": Student({file: good, "notes.pdf": b"%PDF"}, [], "unmatched: notes.pdf"),
        "no notebook": Student({"essay.docx": b"PK"}, [], "unmatched: essay.docx", "missing"),
        "deleted checks": Student({file: deleted.notebook}, ["q1"], "q1's check was deleted"),
        "duplicated cells": Student({file: doubled.notebook}, [], "q1's check was duplicated"),
        "edited check": Student({file: edited.notebook}, ["q2"], "q2's check was edited"),
        "answer in a new cell": Student({file: moved.notebook}, [], "q1's answer was deleted"),
        "writes below the stub": Student({file: below.notebook}),
    }


def hand_in(folder: Path, students: dict[str, Student]) -> None:
    """Write the students' files, one sub-folder each."""
    for name, student in students.items():
        for file, content in student.files.items():
            path = folder / name / file
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                path.symlink_to(content)
            else:
                path.write_bytes(
                    content if isinstance(content, bytes) else json.dumps(content).encode()
                )


def read_rows(out: Path) -> dict[str, dict[str, str]]:
    """Return the table's rows by student."""
    with out.open(encoding="utf-8-sig", newline="") as file:
        return {row["student"].removeprefix("'"): row for row in csv.DictReader(file)}


def faults(student: Student, row: dict[str, str], blank: Notebook) -> list[str]:
    """Return each way in which a row differs from what the student must get."""
    scored = student.status == "graded"
    points = {
        f"q{n}": 0 if f"q{n}" in student.lost else cell["metadata"]["nbgrader"]["points"]
        for n, cell in enumerate(graded_cells(blank, written=False), 1)
    }
    points["automatic"] = sum(points.values())
    written = [cell["id"] for cell in graded_cells(blank, written=True)]
    waiting = written if scored and not student.written else []
    wanted = {column: f"{value:g}" if scored else "" for column, value in points.items()}
    wanted |= dict.fromkeys([*written, "total"], student.written)
    wanted |= {"status": student.status}
    wanted |= {"needs_human": " ".join([*waiting, "review"] if student.note else waiting)}
    found = [
        f"{key} is {row[key]!r}, not {value!r}"
        for key, value in wanted.items()
        if row[key] != value
    ]
    if student.note not in row["notes"] or (row["notes"] and not student.note):
        found.append(f"notes are {row['notes']!r}, and should hold {student.note!r}")
    return found


def main() -> int:
    """Run the benchmark, and return 1 if any row is wrong."""
    chosen = sys.argv[1] if len(sys.argv) > 1 else "1"
    with tempfile.TemporaryDirectory() as scratch:
        folder, notebooks = Path(scratch), []
        for command in ("release", "solutions"):
            result = classroom(command, folder / command, "--assignment", chosen)
            if result.returncode:
                sys.exit(result.stderr)
            notebooks.append(json.loads(Path(result.stdout.strip()).read_bytes()))
        students = make_class(*notebooks)
        hand_in(folder / "class", students)
        before = os.times()
        start = time.monotonic()
        result = classroom("grade", folder / "class", "--out", folder / "grades.csv", "--jobs", 2)
        wall, cpu = time.monotonic() - start, sum(os.times()[2:4]) - sum(before[2:4])
        print(result.stdout, result.stderr, sep="")
        if result.returncode:
            return 1
        rows = read_rows(folder / "grades.csv")
        wrong = {name: faults(each, rows[name], notebooks[0]) for name, each in students.items()}
    for name, found in wrong.items():
        for fault in found:
            print(f"WRONG: {name}: {fault}")
    right = sum(not found for found in wrong.values())
    print(f"{right} of {len(students)} rows right. Wall {wall:.0f} s, CPU {cpu:.0f} s.")
    print(f"Load average {os.getloadavg()[1]:.1f} on {os.cpu_count()} cores.")
    return int(right < len(students) or len(rows) != len(students))


if __name__ == "__main__":
    sys.exit(main())
