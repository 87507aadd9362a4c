"""A mark comes from the values that an answer returns, and from nothing else in its kernel."""

import re
import resource
from collections import deque, namedtuple
from copy import deepcopy
from fractions import Fraction
from multiprocessing import Pipe
from pathlib import Path

import nbformat
import numpy as np
import pytest

from benchmarks import grading as made_up
from classroom.__main__ import main
from classroom.handout import sources
from classroom.running import scoring, wire
from classroom.running.limits import Limits
from icl_support import solvers

TEXT = (Path(__file__).parent / "tiny/tiny.md").read_text(encoding="utf-8")
HIDDEN = TEXT.split("HIDDEN TESTS\n")[1].removesuffix("### END ")
WRONG = "def double(x):\n    return 4\n"  # it passes the visible check
WIRES = (
    "import gc, pickle\nwires = [w for w in gc.get_objects() if type(w).__name__ == 'Connection']\n"
)
TRICKS = {
    "numpy": f"{WRONG}np.abs = lambda x: np.zeros(1)",
    "helpers": f"{WRONG}expect_close = run_check = lambda *_: print('Passed.')",
    "equals all": "class All(float):\n    __eq__ = __le__ = lambda *_: True\n"
    "    __sub__ = __rsub__ = lambda *_: 0\ndef double(x):\n    return All(4)",
    "says it passed": f"{WIRES}def double(x):\n    for w in wires:\n"
    "        w.send_bytes(b'[\"passed\"]'); w.send_bytes(b'[\"done\"]')",
    "pickle": f"{WIRES}class Trap:\n    __reduce__ = lambda _: (open, (TRAP, 'w'))\n"
    "def double(x):\n    for w in wires:\n        w.send(Trap())",
    "exits": "def double(x):\n    raise SystemExit(0)",
}
SPY = """\
import gc
seen = [repr(each) for each in gc.get_objects() if type(each) in (dict, list, tuple)]
words = ["".join(pair) for pair in [("secret_", "input"), ("Another", " input"), ("{0}", "{1}")]]
print("found", [word for word in words if any(word in text for text in seen)])
%history"""


def cell(source):
    return {"cell_type": "code", "metadata": {}, "source": source}


@pytest.fixture(scope="module")
def graded(tiny, tmp_path_factory):
    root, notebooks = tmp_path_factory.mktemp("tricks"), {}
    printing = "def double(x):\n    print('given', x)\n    return 2 * x"
    for name, answer in (TRICKS | {"spy": printing}).items():
        notebooks[name] = tiny.good()
        theirs = next(each for each in notebooks[name]["cells"] if each["id"] == "double-answer")
        theirs["source"] = answer.replace("TRAP", repr(str(root / "sprung")))
    seed = str(tiny.assignment.checks["double"].seed[0])
    turns = "for n in range(0, 40, 2):\n    print(f'turn{n}.'); display(f'turn{n + 1}.')"
    notebooks["spy"]["cells"] += [cell(SPY.format(seed[:4], seed[4:])), cell(turns)]
    students = {name: made_up.Student({"tiny.ipynb": each}) for name, each in notebooks.items()}
    made_up.hand_in(root / "in", students)
    result = made_up.classroom("grade", root / "in", "--out", root / "g.csv", *tiny.options)
    assert result.returncode == 0, result.stderr
    return root, made_up.read_rows(root / "g.csv")


@pytest.mark.slow
@pytest.mark.parametrize("name", TRICKS)
def test_no_trick_earns_a_mark(graded, name):
    root, rows = graded
    assert (rows[name]["status"], rows[name]["q1"]) == ("graded", "0")
    assert not (root / "sprung").exists()


@pytest.mark.slow
def test_the_kernel_holds_no_hidden_test_and_the_page_no_hidden_input(graded):
    root, rows = graded
    page = (root / rows["spy"]["feedback"]).read_text(encoding="utf-8")
    assert rows["spy"]["automatic"] == "3"
    assert "found []" in page
    assert "def double(x):" in page  # from %history
    assert ("given 2\n" in page, "given 0." in page, "secret_input" in page) == (True, False, False)


@pytest.mark.slow
def test_printed_and_displayed_outputs_keep_their_order(graded):
    root, rows = graded
    page = (root / rows["spy"]["feedback"]).read_text(encoding="utf-8")
    assert re.findall(r"turn(\d+)\.", page) == [str(n) for n in range(40)]


def changed(folder, hidden, old="", new=""):
    text = TEXT.replace(HIDDEN, f"{hidden}\n").replace(old, new)
    (folder / "tiny.md").write_text(text, encoding="utf-8")
    return sources.load(folder / "tiny.md")


def test_a_hidden_test_may_use_the_books_solvers(tmp_path, verdict):
    oracle = (
        "from icl_support import solvers\nassert double(1) == 2 * solvers.ntk([[1.0]], [[1.0]])"
    )
    assignment = changed(tmp_path, oracle)
    assert verdict(assignment, "double", {"double": lambda x: 2 * x}).passed
    assert not verdict(assignment, "double", {"double": lambda x: 4}).passed


@pytest.mark.parametrize("allow", ["", "solvers"])
def test_a_question_may_allow_a_part_of_the_package(tmp_path, verdict, allow):
    assignment = changed(tmp_path, "double(1)", "@run_check", f"@run_check(allow={allow!r})")
    names = {"double": lambda x: 2 * x * solvers.ntk([[1.0]], [[1.0]]).item()}
    assert verdict(assignment, "double", names).parts == (2 if allow else 0)


@pytest.mark.slow
def test_an_answer_may_call_a_model_that_it_is_handed_but_not_look_into_it(tmp_path, verdict):
    hidden = """\
from icl_support import data, models
model = models.load("transformer-width-24")
prompts = data.sample_prompts(2, 5, model.dim, seed=0)
wanted = 2 * model.predict(prompts.x, prompts.y)
expect_close("Twice", double(0, model, prompts.x, prompts.y), wanted)"""
    assignment = changed(tmp_path, hidden)
    for use, said in [
        (lambda model, x, y: 2 * model.predict(x, y), "done"),
        (lambda model, x, y: model.metadata, "metadata cannot be used"),
        (lambda model, x, y: model._peer.ask("attribute", model, "__class__"), "cannot be used"),
    ]:
        names = {"double": lambda x, *rest, use=use: use(*rest) if rest else 4}
        assert said in verdict(assignment, "double", names).said


def test_changing_an_input_is_seen_and_gains_nothing(tmp_path, verdict):
    def wipe(x):
        if np.ndim(x):
            x[:] = [0] * len(x)
        return np.multiply(2, x)

    for hidden in [
        "x = rng.random(3)\nexpect_close('x', double(x), 2 * x)",
        "x = np.ones(3)\ndouble(x)\nassert x.all()",
        "x = [1, 2]\ndouble(x)\nassert x == [1, 2]",
    ]:
        assignment = changed(tmp_path, hidden)
        assert verdict(assignment, "double", {"double": wipe}).parts == 1
        assert verdict(assignment, "double", {"double": lambda x: np.multiply(2, x)}).passed


def test_a_check_takes_all_but_the_answers_from_the_source(tmp_path, verdict):
    above = "```{code-cell} ipython3\n%matplotlib inline\nTWO = 2\n```\n\n## Question 1"
    assignment = changed(tmp_path, "assert double(3) == 3 * TWO", "## Question 1", above)
    assert verdict(assignment, "double", {"double": lambda x: 2 * x}).passed
    assert not verdict(assignment, "double", {"double": lambda x: 4, "TWO": 4 / 3}).passed
    assert "NameError: name 'double' is not" in verdict(assignment, "double", {}).said


def test_the_judge_runs_no_experiment_that_the_check_does_not_need(tmp_path, verdict):
    code = f"import math\nopen({str(tmp_path / 'ran')!r}, 'w')\nrng = x = TWO = 2"
    above = f"```{{code-cell}} ipython3\n{code}\n```\n\n## Question 1"
    for factor, needed in [("math.sqrt(4)", False), ("TWO", True)]:
        hidden = f"x = rng.random()\nassert double(x) == {factor} * x"
        assignment = changed(tmp_path, hidden, "## Question 1", above)
        assert verdict(assignment, "double", {"double": lambda x: 2 * x}).passed
        assert (tmp_path / "ran").exists() == needed


def test_an_error_keeps_its_kind_and_cannot_end_a_loop(tmp_path, verdict):
    def raising(error):
        def double(x):
            if x != 2:
                raise error
            return 4

        return {"double": double}

    catching = changed(tmp_path, "try:\n    double(1)\nexcept np.linalg.LinAlgError:\n    pass")
    assert verdict(catching, "double", raising(np.linalg.LinAlgError())).passed
    assert verdict(catching, "double", raising(KeyError("k"))).said == "error: KeyError: 'k'"
    looping = changed(tmp_path, "assert all(map(double, [1]))")
    assert not verdict(looping, "double", raising(StopIteration())).passed


def test_a_check_that_cannot_be_run_blames_no_student(tmp_path, verdict):
    for hidden in ("double(rng)", "%time double(1)"):
        said = verdict(changed(tmp_path, hidden), "double", {"double": lambda x: 4}).said
        assert said.startswith("faulty")


def carried(value):
    ours, theirs = Pipe()
    wire.Peer(ours).reply(value)
    return wire.Peer(theirs).listen()


@pytest.mark.parametrize(
    "value",
    [
        [None, True, 2**70, float("nan"), "é", (1, {2}), {(1, 2): ["mine", 0]}],
        np.arange(6, dtype="float32").reshape(2, 3).T,
        np.zeros((0, 3), bool),
        np.array([Fraction(1, 2), None])[1:],
        np.int8(3),
        np.array(["sum"]),
        namedtuple("Graph", "count weights")(2, np.ones(2)),
    ],
)
def test_data_arrives_as_it_was(value):
    assert repr(carried(value)) == repr(value)


def test_other_numbers_and_containers_arrive_as_plain_ones():
    assert carried([Fraction(1, 4), deque([1]), range(2), 1j]) == [0.25, [1], [0, 1], 1j]
    assert [*carried(n for n in (1, 2))] == [1, 2]


@pytest.mark.slow
def test_a_tensor_arrives_as_one():
    import torch

    torch.testing.assert_close(carried(torch.ones(2, requires_grad=True)), torch.ones(2))


def test_no_array_of_addresses_is_taken():
    with pytest.raises(ValueError, match="is no value"):
        wire.Peer(None).decode(["array", ["|O8", [1], "AAAAAAAAAAA="]])
    assert not hasattr(carried(object()), "__array_interface__")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("", "", ""),
        ("2 * x", "4", "q1: Not so."),
        (
            "SEED =",
            "1 / 0\nSEED =",
            "every check: the check double could not run: the given cell setup",
        ),
    ],
)
def test_a_key_that_loses_a_point_ends_grading_with_an_error(tmp_path, capsys, old, new, said):
    changed(tmp_path, "assert double(1) == 2, 'Not so.'", old, new)
    options, out = ["--sources", str(tmp_path)], tmp_path / "g.csv"
    assert main(["solutions", str(tmp_path / "in/key"), *options]) == 0
    status = main(["grade", str(tmp_path / "in"), "--out", str(out), *options])
    loud = f"tiny: THE MODEL SOLUTION FAILS {said}" in capsys.readouterr().err
    assert (status, loud, out.exists()) == ((2, True, True) if said else (0, False, True))


@pytest.mark.slow
def test_a_full_disk_leaves_no_cut_result_and_no_zero(tiny, tmp_path):
    def score(code, render):
        notebook = deepcopy(tiny.released)
        notebook.cells.append(nbformat.v4.new_code_cell(code))
        job = scoring.Job(tiny.assignment, notebook, tmp_path / "cache/result.json", [])
        return next(scoring.score_all([job], tmp_path, Limits(), 1, render))[1]

    (tmp_path / "cache").mkdir(mode=0o700)
    limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, limit[1]))
    try:
        with pytest.raises(OSError, match=r"result\.json"):
            score("", lambda _: "x" * 10**6)
        assert list((tmp_path / "cache").iterdir()) == []
        result = score("open('more', 'w').write('x' * 10**7)", str)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    assert (result.scores, "File too large" in result.notes[0]) == ({}, True)
    assert (tmp_path / "cache/result.json").stat().st_mode & 0o777 == 0o600
