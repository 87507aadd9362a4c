"""Turn an assignment's Jupytext file into an nbgrader source notebook, for one seed."""

import hashlib
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent
from typing import Any

import numpy as np
import yaml
from jupytext.myst import MystMetadataParsingError, myst_to_notebook
from nbformat import NotebookNode, v4

from icl_support._set_up.cells import folded, set_up

KINDS = ("variant", "given", "answer", "test", "written")
FOLDER = Path(__file__).parents[1] / "assignments"
_RULES = Path(__file__).with_name("rules.md").read_text(encoding="utf-8").strip()
# All but the module's docstring, which speaks to a maintainer.
_CHECKS = Path(__file__).with_name("checks.py").read_text(encoding="utf-8").split("\n", 2)[2]
_HIDDEN = re.compile(r"(#+ *BEGIN HIDDEN TESTS[ #]*\n)(.*?)(#+ *END HIDDEN TESTS)", re.DOTALL)
_SEEDED = re.compile(r"^(\w+) = \.\.\.  # from the seed$", re.MULTILINE)
_KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}


@dataclass(frozen=True)
class Question:
    """A graded cell: its nbgrader id, its column in the table, and whether a person marks it."""

    id: str
    column: str
    points: float
    written: bool


@dataclass(frozen=True)
class Assignment:
    """An assignment, as an nbgrader source notebook with its solutions and hidden tests."""

    name: str
    notebook: NotebookNode
    questions: tuple[Question, ...]


def load_all(folder: Path = FOLDER, *, seed: int = 0, only: Sequence[str] = ()) -> list[Assignment]:
    """Load every source in `folder`, or those that `only` gives by name or by leading number."""
    paths = sorted(folder.glob("*.md"))
    if not paths:
        raise ValueError(f"sources must be a folder of .md assignments; {folder} holds none")
    chosen = select([path.stem for path in paths], only)
    return [load(path, seed=seed) for path in paths if path.stem in chosen]


def select(names: Sequence[str], only: Sequence[str]) -> list[str]:
    """Return the assignments that `only` gives by name or by leading number, or else all."""
    aliases = {name: {name, name.split("-")[0]} for name in names}
    for name in only:
        if not any(name in known for known in aliases.values()):
            allowed = ", ".join(names)
            raise ValueError(f"assignment must be one of {allowed}, or its number; got {name!r}")
    return [name for name in names if not only or aliases[name] & set(only)]


def load(path: Path, *, seed: int = 0) -> Assignment:
    """Load one source. README.md describes the format."""
    name = path.stem
    # Students see the first of these. To work out the others, they would need the seed.
    shown, hidden, drawn = (_derive(seed, name, use) for use in ("shown", "hidden", "drawn"))
    values: dict[str, Any] = {"SEED": shown, "rng": np.random.default_rng(drawn)}
    cells: list[NotebookNode] = []
    questions: list[Question] = []
    for line, cell in read(path):
        options, cell.metadata = cell.metadata, NotebookNode()
        if options.get("variant"):
            try:
                exec(cell.source, values)
            except Exception as error:
                raise ValueError(f"{path}, line {line}: this cell raised {error!r}") from None
            continue
        if unknown := [each for each in _SEEDED.findall(cell.source) if each not in values]:
            raise ValueError(f"{path}, line {line}: no variant cell above sets {unknown[0]}")
        cell.source = _SEEDED.sub(lambda line: f"{line[1]} = {values[line[1]]!r}", cell.source)
        if "given" in options:
            _tag(cell, options.given, locked=True)
        elif "answer" in options:
            _tag(cell, f"{options.answer}-answer", solution=True)
        elif "test" in options:
            number = 1 + sum(not question.written for question in questions)
            questions.append(Question(options.test, f"q{number}", options.points, False))
            cell.source = _enclose(cell.source, [hidden, number])
            _tag(cell, options.test, grade=True, locked=True, points=options.points)
        elif "written" in options:
            questions.append(Question(options.written, options.written, options.points, True))
            _tag(cell, options.written, grade=True, solution=True, points=options.points)
        else:
            cell.id = f"cell-{len(cells)}"
        if cell.id in ["rules", "set-up", "check-helpers", *(each.id for each in cells)]:
            raise ValueError(f"{path}, line {line}: another cell is called {cell.id}")
        cells.append(cell)
    if not cells or not cells[0].source.strip():
        raise ValueError(f"{path} must start with a title")
    helpers = folded("The checks' helpers. Run this cell.", _CHECKS.strip())
    _tag(helpers, "check-helpers", locked=True)
    cells[1:1] = [v4.new_markdown_cell(_RULES, id="rules"), set_up(), helpers]
    about = {
        "assignment": name,
        "title": cells[0].source.splitlines()[0].lstrip("# "),
        "points": sum(question.points for question in questions),
        "variant": shown,
    }
    notebook = v4.new_notebook(cells=cells, metadata={"kernelspec": _KERNEL, "classroom": about})
    return Assignment(name, notebook, tuple(sorted(questions, key=lambda each: each.written)))


def read(path: Path) -> list[tuple[int, NotebookNode]]:
    """Return a source's cells, each with the line of its first text. Their options are checked."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        notebook = myst_to_notebook(text, add_source_map=True)
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8; save it as that") from None
    except (MystMetadataParsingError, yaml.YAMLError, TypeError) as error:
        raise ValueError(f"{path}: {' '.join(str(error).split())}") from None
    lines, cells = text.split("\n"), []
    for start, cell in zip(notebook.metadata.source_map, notebook.cells, strict=True):
        if cause := _wrong_option(cell.metadata):
            raise ValueError(f"{path}, line {start}: {cause}")
        first = cell.source.partition("\n")[0].strip()
        cells.append((next(n for n in range(start, len(lines)) if first in lines[n]) + 1, cell))
    return cells


def _wrong_option(options: NotebookNode) -> str | None:
    kinds = [kind for kind in KINDS[1:] if kind in options]
    if options and not kinds and not options.get("variant"):
        return f"this cell has the unknown options {sorted(options)}; use one of {', '.join(KINDS)}"
    for kind in kinds:
        if not isinstance(options[kind], str) or not re.fullmatch(r"[\w-]+", options[kind], re.A):
            return f"{kind} needs a name of letters, digits and hyphens; got {options[kind]!r}"
        points: Any = options.get("points")
        if kind in ("test", "written") and not (
            type(points) in (int, float) and 0 <= points < math.inf
        ):
            return f"{options[kind]} needs its points, a number such as 3; got {points!r}"
    return None


def cell_name(cell: NotebookNode) -> str | None:
    """Return a cell's nbgrader id, if it has one."""
    return cell.metadata.get("nbgrader", {}).get("grade_id")


def _derive(seed: int, name: str, use: str) -> int:
    return int.from_bytes(hashlib.sha256(f"{seed} {name} {use}".encode()).digest()[:4])


def _tag(cell: NotebookNode, name: str, **kind: Any) -> None:
    plain = {"grade": False, "locked": False, "solution": False, "task": False}
    cell.id = name
    cell.metadata.nbgrader = plain | kind | {"grade_id": name, "schema_version": 3}


def _enclose(source: str, seed: list[int]) -> str:
    """Give the hidden tests a scope and helpers of their own, which no student's name can hide."""

    def replace(region: re.Match[str]) -> str:
        test = f"@run_check\ndef _():\n    rng = np.random.default_rng({seed})\n"
        body = indent(_CHECKS + test + indent(region[2], "    "), "    ")
        return f"{region[1]}def _hidden():\n{body}_hidden()\n{region[3]}"

    return _HIDDEN.sub(replace, source)
