"""Find the slips in an instructor's source that would hand out an answer, or lose a question."""

import ast
import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path

from IPython.core.inputtransformer2 import TransformerManager
from nbformat import NotebookNode

from classroom.grades import rows
from classroom.handout import sources

# nbgrader takes out what lies between the markers of a region, in the kinds of cell that have one.
_REGIONS = {"SOLUTION": ("answer", "written"), "HIDDEN TESTS": ("test",)}
_MARKER = re.compile(r"(BEGIN|END) (SOLUTION|HIDDEN TESTS)")
_OPTION = re.compile(r"^\s*:(given|answer|test|points|variant):|^\W*\{\W*written\b", re.MULTILINE)
_COLUMNS = re.compile("|".join([r"q\d+", *rows.COLUMNS, *rows.RESERVED]), re.IGNORECASE)


def check(paths: Sequence[Path]) -> list[str]:
    """Raise a ValueError with the line and the cause of each slip. Return what only may be one."""
    problems, warnings, owners = [], [], dict[str, Path]()
    for path in paths:
        cells = sources.read(path)
        found = [each for line, cell in cells for each in _in_cell(line, cell)]
        found += _among(cells)
        for line, cell in cells:
            if (name := cell.metadata.get("test")) and owners.setdefault(name, path) != path:
                found.append((line, f"{owners[name].name} also has a check called {name}"))
        problems += [f"{path}, line {line}: {cause}" for line, cause in sorted(found)]
        warnings += [f"{path}, line {line}: {cause}" for line, cause in _odd(cells)]
    if problems:
        raise ValueError("\n".join(problems))
    return warnings


def _odd(cells: list[tuple[int, NotebookNode]]) -> Iterator[tuple[int, str]]:
    tests = {cell.metadata.get("test") for _, cell in cells}
    for line, cell in cells:
        answer = cell.metadata.get("answer")
        if answer and answer not in tests:
            yield line, f"the answer {answer} has no check, and so no points"
        if answer and "BEGIN SOLUTION" not in cell.source:
            yield line, f"the answer {answer} has no BEGIN SOLUTION, so all of it is taken out"
        if "written" in cell.metadata and (heading := re.search(r"(?m)^##? .*", cell.source)):
            yield line, f"{heading[0]!r} is taken out with this model answer; put +++ above it"
        if seeded := re.search(r"(?m)^\w+ *= *\.\.\.(?!  # from the seed$).*seed.*", cell.source):
            yield line, f"{seeded[0]!r} goes out as it is; write X = ...  # from the seed"


def _in_cell(start: int, cell: NotebookNode) -> Iterator[tuple[int, str]]:
    """Yield the slips of a cell whose text starts on the line `start`."""
    inside, regions, misspelt = "", 0, False
    for line, text in enumerate(cell.source.splitlines(), start):
        if marker := _MARKER.search(text):
            side, region = marker.groups()
            if not any(kind in cell.metadata for kind in _REGIONS[region]):
                yield line, f"{marker[0]} belongs in a cell marked :{_REGIONS[region][0]}:"
                return
            if inside != ("" if side == "BEGIN" else region) and not misspelt:
                yield line, f"{marker[0]} is out of turn: each BEGIN needs one END after it"
                return
            inside, regions = (
                region * (side == "BEGIN"),
                regions + (marker[0] == "END HIDDEN TESTS"),
            )
            if regions > 1:
                yield line, "a check can have only one region of hidden tests"
                return
        elif meant := _meant(text, cell):
            misspelt = True
            yield line, f"{text.strip()!r} is no marker; write ### {meant}"
        elif _OPTION.match(text):
            yield (
                line,
                f"{text.strip()!r} would be handed out as text; check the line that opens its cell",
            )
    if inside and not misspelt:
        yield start, f"BEGIN {inside} has no END in its cell"
    if {"given", "answer", "test"} & set(cell.metadata):
        try:
            ast.parse(TransformerManager().transform_cell(cell.source))
        except SyntaxError as error:
            yield start + (error.lineno or 1) - 1, f"this is not Python: {error.msg}"


def _meant(text: str, cell: NotebookNode) -> str | None:
    """Return the marker that a comment was probably meant to be."""
    comment = re.match(r"\s*(#*)\s*([A-Za-z][A-Za-z\s_-]*)(.?)", text)
    if not comment:
        return None
    hashes, said, more = comment.groups()
    if not (hashes and cell.cell_type == "code") and (more or not said.isupper()):
        return None
    first, *rest = words = re.findall("[A-Z]+", said.upper())
    shouted = cell.cell_type == "code" and said.isupper() and len(hashes) > 1
    side = get_close_matches(first, ["BEGIN", "END", "START", "STOP"], cutoff=0.65)
    region = get_close_matches(" ".join(rest), [*_REGIONS, "HIDDEN", "TESTS"], cutoff=0.75)
    cutoff = 0 if (side and region) or (shouted and "HIDDEN" in words) else 0.65 if shouted else 0.9
    markers = [f"{side} {region}" for side in ("BEGIN", "END") for region in _REGIONS]
    return next(iter(get_close_matches(" ".join(words), markers, cutoff=cutoff)), None)


def _among(cells: list[tuple[int, NotebookNode]]) -> Iterator[tuple[int, str]]:
    """Yield the slips in how the cells' names fit together."""
    answers, tests = (
        {c.metadata.get(kind) for _, c in cells} - {None} for kind in ("answer", "test")
    )
    for line, cell in cells:
        options = cell.metadata
        if len(kinds := set(sources.KINDS) & set(options)) > 1:
            yield line, f"a cell can be only one of {', '.join(sorted(kinds))}"
        if options.get("answer") in answers - tests and tests - answers:
            yield line, f"the answer {options.answer} has no check; is it {min(tests - answers)}?"
        if _COLUMNS.fullmatch(options.get("written", "")):
            yield line, f"the table has its own {options.written}; call this answer something else"
