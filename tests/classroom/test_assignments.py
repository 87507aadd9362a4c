"""Right answers pass the checks, by any method, and wrong ones fail only their own.

Most tests run the cells in this process, which is quick. The last goes through nbgrader.
"""

import itertools
import json
import re
from copy import deepcopy
from functools import cache
from pathlib import Path

import nbformat
import numpy as np
import pytest

from benchmarks import grading as made_up
from classroom.grades.rows import key
from classroom.grades.table import Table
from classroom.handout import course, sources
from classroom.intake import accidents
from icl_support import solvers

NAMES = [path.stem for path in sorted(sources.FOLDER.glob("*.md"))]
HANDOUTS = Path(__file__).parents[1] / "formats/handouts-v1"
OTHER_METHODS = Path(__file__).with_name("other_methods.py").read_text(encoding="utf-8")
# A typical mistake for each question, as an edit to its solution.
MISTAKES = {
    "ridge-descent": ("eigvalsh(hessian)", "eigvalsh(x.T @ x)"),
    "hyperpower": ("residual @ series", "residual * series"),
    "steps-needed": ("np.log1p(-1 / condition**2)", "np.log1p(-1 / condition)"),
    "scaled-newton": ("2 / (low + high)", "1 / high"),
    "fit-probe": ("states - states.mean(0)\n", "states\n"),
    "probe-targets": ("x[:, :t], y[:, :t, None]", "x[:, : t + 1], y[:, : t + 1, None]"),
    "measure-filter": ("np.sqrt(eigenvalues)", "eigenvalues"),
    "name-solver": ("(2, 2**k)", "(2, max(2 * k, 1))"),
    "sample-tasks": ("prior, (count, 1))", "prior, (1, 1))"),
    "summary-covariance": ("(context + 1)", "context"),
    "shifted-risk": ("gamma @ summary_h @ gamma.T", "gamma.T @ summary_h @ gamma"),
    "best-gamma": ("prior @ h + power", "h @ prior + power"),
    "averaged-sgd": ("lr / batch", "lr"),
    "mean-share": ("(skipped + 1)", "skipped"),
    "effective-dimension": ("np.sort(summary_variances)", "summary_variances"),
    "ridge-gamma": ("(queries.T * alphas) @ summaries", "(summaries.T * alphas) @ queries"),
    "tangent-features": ("(slopes * v)", "slopes"),
    "leaky-kernel": ("2 * leak * dots", "2 * leak**2 * dots"),
    "kernel-fit": ("lstsq(kernel(x, x), y, rcond=1e-10)[0]", "solve(kernel(x, x), y)"),
    "missing-points": ("[[-row] for row in x] + ", ""),
    "pipe-flows": (
        "np.maximum.at(best, graph.targets, delivered)",
        "best[graph.targets] = delivered",
    ),
    "flow-network": ('"max"', '"sum"'),
    "design-channels": ('(values, "mean"),', ""),
    "pinned-down": ("1e-8 * np.linalg.norm(test, axis=1)", "1e-8"),
}


@cache
def load(name, seed=0):
    return sources.load(sources.FOLDER / f"{name}.md", seed=seed)


def coded(assignment):
    return [question.id for question in assignment.questions if not question.written]


def source(assignment, name):
    return next(cell.source for cell in assignment.notebook.cells if cell.id == name)


def solved(assignment):
    """Return the names that the given cells and the solutions define."""
    names = {}
    for cell in ["check-helpers", "setup", *(f"{name}-answer" for name in coded(assignment))]:
        exec(source(assignment, cell), names)
    return names


def error(check, names):
    try:
        exec(check, names)
    except Exception as failure:
        return failure
    return None


def failing(assignment, names):
    errors = {name: error(source(assignment, name), names) for name in coded(assignment)}
    return {name: failure for name, failure in errors.items() if failure}


def function_name(assignment, question):
    return re.match(r"def (\w+)", source(assignment, f"{question}-answer"))[1]


QUESTIONS = [(name, question) for name in NAMES for question in coded(load(name))]
each_question = pytest.mark.parametrize(("name", "question"), QUESTIONS)


@each_question
def test_a_typical_mistake_loses_just_its_question(name, question):
    assignment = load(name)
    names, solution = solved(assignment), source(assignment, f"{question}-answer")
    assert MISTAKES[question][0] in solution
    exec(solution.replace(*MISTAKES[question]), names)
    failures = failing(assignment, names)
    assert list(failures) == [question]
    assert isinstance(failures[question], AssertionError)  # a message, and not a stray error


@each_question
def test_a_hard_coded_answer_fails_the_hidden_tests(name, question):
    assignment = load(name)
    names, function = solved(assignment), function_name(assignment, question)
    visible, hidden = source(assignment, question).split("### BEGIN HIDDEN TESTS")
    solution, results = names[function], []
    names[function] = lambda *args: results.append(solution(*args)) or results[-1]
    assert error(visible, names) is None
    replay = itertools.cycle(results)
    names[function] = lambda *args: next(replay)
    if question != "measure-filter":  # whose visible check already sees that the box is not called
        assert error(visible, names) is None
    assert error(hidden, names) is not None


@each_question
def test_an_answer_that_calls_the_package_fails(name, question):
    assignment = load(name)
    names, function = solved(assignment), function_name(assignment, question)
    solution, alias = names[function], solvers.ntk
    names[function] = lambda *args: [alias([[1.0]], [[1.0]]), solution(*args)][1]
    names["run_check"] = lambda test: None  # the hidden tests bring their own
    assert "calls icl_support.solvers.kernel.ntk" in str(error(source(assignment, question), names))


@pytest.mark.parametrize("name", NAMES)
def test_other_methods_pass_in_another_variant(name):
    assignment = load(name, seed=2**70 + 1)
    names, others = solved(assignment), {}
    exec(OTHER_METHODS, others)
    for question in coded(assignment):
        names[function_name(assignment, question)] = others[function_name(assignment, question)]
    assert failing(assignment, names) == {}


@pytest.mark.parametrize("name", NAMES)
def test_the_text_states_the_points_and_the_guide_has_a_rubric(name):
    assignment = load(name)
    text = "\n".join(cell.source for cell in assignment.notebook.cells)
    stated = [int(points) for points in re.findall(r"^## .* \((\d+) points\)$", text, re.M)]
    tags = [cell.metadata.get("nbgrader", {}) for cell in assignment.notebook.cells]
    assert stated == [tag["points"] for tag in tags if tag.get("grade")]
    assert f"**Points.** {sum(stated)}:" in text
    assert "**Goals.**" in text
    assert [q.column for q in assignment.questions if q.written] == ["derivation", "interpretation"]
    assert f"### {name}\n" in (sources.FOLDER.parent / "README.md").read_text(encoding="utf-8")


def test_a_seed_changes_the_data_the_hidden_inputs_and_the_mystery():
    first, second = load("2-probing"), load("2-probing", seed=2**70 + 1)
    assert source(first, "setup") != source(second, "setup")
    assert source(first, "fit-probe") != source(second, "fit-probe")
    assert "MYSTERY = [" in first.notebook.cells[-3].source
    assert first.notebook.cells[-3].source != second.notebook.cells[-3].source
    assert sources.load(sources.FOLDER / "2-probing.md").notebook == first.notebook


@pytest.mark.parametrize("got", [None, [1.0], [[1.0, 2.0]], [1.0, np.nan], [1.0, 2.001]])
def test_expect_close_refuses(got):
    with pytest.raises(AssertionError, match="Pair: "):
        solved(load(NAMES[0]))["expect_close"]("Pair", got, [1.0, 2.0])


def test_no_cell_of_an_earlier_handout_passes_for_a_students_edit(tmp_path):
    released = course.generate(tmp_path, [deepcopy(load(name)) for name in NAMES], gradebook=False)
    missing = [
        f"{accidents.digest(cell.source)}  {path.stem} {cell.id}"
        for path in HANDOUTS.parent.glob("handouts-*/*.ipynb")
        for cell in nbformat.read(path, as_version=4).cells
        if cell.source not in [each.source for each in released[path.stem].cells]
        and not accidents.is_earlier(cell.source)
    ]
    assert missing == [], "add these lines to classroom/intake/earlier.txt"


def test_solutions_get_full_marks_and_untouched_notebooks_none(tmp_path):
    assignments = [deepcopy(load(name)) for name in NAMES]
    released = course.generate(tmp_path, assignments, gradebook=False)
    students = {name: made_up.Student({}) for name in ("solved", "untouched", "version 1")}
    for assignment in assignments:
        blank, full = (
            json.loads(nbformat.writes(notebook))
            for notebook in (released[assignment.name], assignment.notebook)
        )
        file = f"{assignment.name}.ipynb"
        students["solved"].files[file] = made_up.worked(blank, full)
        students["untouched"].files[file] = blank
        earlier = json.loads((HANDOUTS / file).read_text(encoding="utf-8"))
        students["version 1"].files[file] = made_up.worked(earlier, full)
    made_up.hand_in(tmp_path / "in", students)
    out = tmp_path / "grades.csv"
    result = made_up.classroom("grade", tmp_path / "in", "--out", out, "--jobs", 2)
    assert result.returncode == 0, result.stderr

    rows = Table(out).rows
    assert len(rows) == 3 * len(NAMES) == 18
    for name in NAMES:
        good, untouched, earlier = (rows[key(student, name)].line() for student in students)
        assert (good["automatic"], good["needs_human"]) == ("14", "derivation interpretation")
        for column in ("automatic", "needs_human", "notes"):
            assert earlier[column] == good[column]
        assert (untouched["total"], untouched["needs_human"]) == ("0", "")
        page = (tmp_path / good["feedback"]).read_text(encoding="utf-8")
        assert '<pre class="error">' not in page  # so the experiments ran too
        assert page.count("Passed.\n") == 8  # the visible and the hidden checks
