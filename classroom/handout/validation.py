"""Find the slips in an instructor's source that would hand out an answer, or lose a question."""

import ast
import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path

from IPython.core.inputtransformer2 import TransformerManager
from nbformat import NotebookNode

from classroom.handout import sources

Slips = Iterator[tuple[int, str]]  # each with its line

# The kinds of cell that may have each region
_REGIONS = {"SOLUTION": ("answer", "written"), "HIDDEN TESTS": ("test",)}
_MARKER = re.compile(r"(BEGIN|END) (SOLUTION|HIDDEN TESTS)")
_OPTION = re.compile(r"^\s*:(given|answer|test|points|variant):|^\W*\{\W*written\b", re.MULTILINE)


def check(paths: Sequence[Path], columns: Sequence[str] = ()) -> list[str]:
    """Raise a ValueError with the line and the cause of each slip. Return what only may be one.

    `columns` are the table's own, after which no written answer may be called.
    """
    problems, warnings, owners = [], [], dict[str, Path]()
    for path in paths:
        cells = sources.read(path)
        found = list(_in_names(cells, columns))
        for line, cell in cells:
            misspelt = list(_in_spelling(line, cell))
            found += misspelt or _in_markers(line, cell)  # a misspelt marker upsets their turns
            found += _in_code(line, cell)
            if (name := cell.metadata.get("test")) and owners.setdefault(name, path) != path:
                found.append((line, f"{owners[name].name} also has a check called {name}"))
        problems += [f"{path}, line {line}: {cause}" for line, cause in sorted(found)]
        warnings += [f"{path}, line {line}: {cause}" for line, cause in _odd(cells)]
    if problems:
        raise ValueError("\n".join(problems))
    return warnings


def _odd(cells: list[tuple[int, NotebookNode]]) -> Slips:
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


def _in_spelling(start: int, cell: NotebookNode) -> Slips:
    """Yield the lines that only look like a marker or an option, counting from `start`."""
    for line, text in enumerate(cell.source.splitlines(), start):
        if _OPTION.match(text):
            advice = "check the line that opens its cell"
            yield line, f"{text.strip()!r} would be handed out as text; {advice}"
        elif not _MARKER.search(text) and (meant := _meant(text, cell.cell_type == "code")):
            yield line, f"{text.strip()!r} is no marker; write ### {meant}"


def _in_markers(start: int, cell: NotebookNode) -> Slips:
    """Yield the first marker that is in the wrong cell or out of turn."""
    inside, seen = "", []
    for line, text in enumerate(cell.source.splitlines(), start):
        if not (marker := _MARKER.search(text)):
            continue
        side, region = marker.groups()
        seen.append(marker[0])
        if not any(kind in cell.metadata for kind in _REGIONS[region]):
            yield line, f"{marker[0]} belongs in a cell marked :{_REGIONS[region][0]}:"
        elif inside != ("" if side == "BEGIN" else region):
            yield line, f"{marker[0]} is out of turn: each BEGIN needs one END after it"
        elif seen.count("END HIDDEN TESTS") > 1:
            yield line, "a check can have only one region of hidden tests"
        else:
            inside = region if side == "BEGIN" else ""
            continue
        return
    if inside:
        yield start, f"BEGIN {inside} has no END in its cell"


def _in_code(start: int, cell: NotebookNode) -> Slips:
    """Yield where a cell does not parse. The judge runs a check without IPython's magics."""
    try:
        if "test" in cell.metadata:
            ast.parse(cell.source)
        elif {"given", "answer"} & set(cell.metadata):
            ast.parse(TransformerManager().transform_cell(cell.source))
    except SyntaxError as error:
        yield start + (error.lineno or 1) - 1, f"this is not Python: {error.msg}"


def _meant(text: str, in_code: bool) -> str | None:
    """Return the marker that a comment, or a line of capitals, was probably meant to be."""
    comment = re.match(r"\s*(#*)\s*([A-Za-z][A-Za-z\s_-]*)(.?)", text)
    if not comment:
        return None
    hashes, said, more = comment.groups()
    if not (hashes and in_code) and (more or not said.isupper()):
        return None
    words = re.findall("[A-Z]+", said.upper())
    likeness = _likeness_needed(words, shouted=in_code and said.isupper() and len(hashes) > 1)
    markers = [f"{side} {region}" for side in ("BEGIN", "END") for region in _REGIONS]
    return next(iter(get_close_matches(" ".join(words), markers, cutoff=likeness)), None)


def _likeness_needed(words: list[str], *, shouted: bool) -> float:
    """Return how like a marker these words must be: the less, the more they have its form."""
    side = get_close_matches(words[0], ["BEGIN", "END", "START", "STOP"], cutoff=0.65)
    region = get_close_matches(" ".join(words[1:]), [*_REGIONS, "HIDDEN", "TESTS"], cutoff=0.75)
    if (side and region) or (shouted and "HIDDEN" in words):
        return 0
    return 0.65 if shouted else 0.9


def _in_names(cells: list[tuple[int, NotebookNode]], columns: Sequence[str]) -> Slips:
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
        if re.fullmatch("|".join([r"q\d+", *columns]), options.get("written", ""), re.IGNORECASE):
            yield line, f"the table has its own {options.written}; call this answer something else"
