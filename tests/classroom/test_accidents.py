"""Work that was not scored where it stood asks for a person. A plain wrong answer does not."""

import json
from copy import deepcopy

import pytest
from nbformat import v4

from benchmarks import grading as made_up
from classroom.intake import accidents, submissions
from classroom.intake.repair import repair
from tests.classroom.commands import classroom

RIGHT = "def double(x):\n    return 2 * x"
STUB = "def double(x):\n    # YOUR CODE HERE\n    raise NotImplementedError()"
PROOF = "They meet where x(x − 2) = 0."
SHOWN = """from IPython.display import Image, Math
display(Math("1 - 2"), Image(b"GIF89a", format="png", width=90))"""


def cell(source, kind="code"):
    return {"cell_type": kind, "metadata": {}, "source": source}


def place(notebook, name):
    return next(n for n, each in enumerate(notebook["cells"]) if each.get("id") == name)


# The answer to q1, a cell above it, a cell at the end, and the note. Without one, q1 is just wrong.
CODED = {
    "input": (f"x = input()\n{RIGHT}", "", "", "cell ended early, with StdinNotImplementedError"),
    "import": (f"import only_at_home\n{RIGHT}", "", "", "No module named 'only_at_home'"),
    "magic": (f"%only_at_home\n{RIGHT}", "", "", "cell ended early, with UsageError"),
    "file": ("def double(x):\n    open('mine.csv')", "", "", "ended with FileNotFoundError"),
    "old numpy": ("def double(x):\n    return np.float_(2 * x)", "", "", "AttributeError"),
    "stub left in": (f"{STUB}\n    return 2 * x", "", "", "still raises NotImplementedError"),
    "above the stub": (STUB, RIGHT, "", 'may be in cell 7 ("return 2 * x")'),
    "another name": (STUB, "def twice(x):\n    return 2 * x", "", 'cell 7 ("def twice(x):")'),
    "at the end": (STUB, "", RIGHT, "an answer may be in cell 14"),
    "defined later": ("def double(x):\n    return TWO * x", "", "TWO = 2", "NameError"),
    "helper fails": (
        "def double(x):\n    return two * x",
        "two = 0\nimport only_at_home\ntwo = 2",
        "",
        'the cell "two = 0 import only_at_home tw" ended early',
    ),
    "passed at home": ("def double(x):\n    return 0", "", "", "passed in the student's saved run"),
    "wrong": ("def double(x):\n    return x", "import math", "assert double(2) == 4", ""),
    "wrong type": ("def double(x):\n    return x + 'x'", "", "", ""),
    "only the visible case": ("def double(x):\n    return 4", "", "", ""),
    "unanswered": (STUB, "", "print(square(2))", ""),
}


@pytest.fixture(scope="module")
def rows(tiny, tmp_path_factory):
    root, students = tmp_path_factory.mktemp("accidents"), {}
    for name, (answer, above, end, _) in CODED.items():
        notebook = tiny.good()
        cells, index = notebook["cells"], place(notebook, "double-answer")
        cells[index]["source"] = answer
        if name in ("passed at home", "only the visible case"):
            cells[index + 1]["outputs"] = [{"output_type": "stream", "text": ["Passed.\n"]}]
        cells[index:index] = [cell(above)] * bool(above)
        cells += [cell(end)] * bool(end)
        students[name] = made_up.Student({"tiny.ipynb": notebook})
    harmless = tiny.good()
    harmless["cells"][place(harmless, "double-answer")]["source"] += "\nimport only_at_home"
    harmless["cells"].append(cell(SHOWN))
    stray = tiny.blank()
    stray["cells"].insert(1, cell(PROOF, "markdown"))
    students |= {
        name: made_up.Student({"tiny.ipynb": notebook})
        for name, notebook in {"harmless": harmless, "stray text": stray}.items()
    }
    made_up.hand_in(root / "in", students)
    result = classroom("grade", root / "in", "--out", root / "g.csv", *tiny.options)
    assert result.returncode == 0, result.stderr
    rows = made_up.read_rows(root / "g.csv")
    return {
        n: row | {"page": (root / row["feedback"]).read_text("utf-8")} for n, row in rows.items()
    }


@pytest.mark.slow
@pytest.mark.parametrize("name", CODED)
def test_a_zero_asks_for_a_review_just_if_it_may_be_an_accident(rows, name):
    row, note = rows[name], CODED[name][-1]
    assert (row["q1"], row["q2"], "review" in row["needs_human"]) == ("0", "2", bool(note))
    assert note in row["notes"]
    assert row["notes"].startswith("q1 needs a look") if note else row["notes"] == ""


@pytest.mark.slow
def test_an_error_that_costs_nothing_asks_for_nothing(rows):
    assert (rows["harmless"]["automatic"], rows["harmless"]["notes"]) == ("3", "")


@pytest.mark.slow
def test_what_a_kernel_displays_reaches_the_page(rows):
    page = rows["harmless"]["page"]
    assert ('data-c="2212"' in page, 'width="90"' in page) == (True, True)  # a minus sign


@pytest.mark.slow
def test_stray_text_waits_for_a_mark_and_is_on_the_page(rows):
    row = rows["stray text"]
    assert (row["derivation"], row["total"], row["needs_human"]) == ("", "", "derivation review")
    assert PROOF in row["page"]


def notes(tiny, notebook, folder):
    (folder / "tiny.ipynb").write_text(json.dumps(notebook))
    cells = submissions.read(folder / "tiny.ipynb").cells
    repaired, notes = repair(tiny.assignment, tiny.released, cells)
    blank = next(each for each in repaired.cells if each.id == "derivation").source
    assert (blank == "YOUR ANSWER HERE") == (not notes)  # which is what nbgrader gives a zero for
    return "; ".join(notes)


@pytest.mark.parametrize("index", [0, 7, -1])
@pytest.mark.parametrize(
    "added",
    [
        cell(PROOF, "markdown"),
        cell(PROOF, "raw"),
        cell(PROOF),
        cell(f"# {PROOF}"),
        cell(f'"""{PROOF}"""'),
        cell(f"%%markdown\n{PROOF}"),
        cell("![photo](attachment:proof.png)", "markdown"),
    ],
)
def test_text_anywhere_may_be_the_blank_derivation(tiny, tmp_path, added, index):
    notebook = tiny.blank()
    notebook["cells"].insert(index, added)
    number = notebook["cells"].index(added) + 1
    assert f"the derivation is blank, but may be in cell {number} (" in notes(
        tiny, notebook, tmp_path
    )


def test_text_inside_the_question_or_after_a_later_cell_is_found(tiny, tmp_path):
    notebook = tiny.blank()
    notebook["cells"][-2]["source"] += "\n\nAt 0 and 2; nowhere else."
    assert notes(tiny, notebook, tmp_path).endswith('cell 12 ("At 0 and 2, nowhere else.")')
    notebook = tiny.blank()
    notebook["cells"] += [notebook["cells"].pop(-2), cell(PROOF, "markdown")]
    assert "cell 14" in notes(tiny, notebook, tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "# Derivation: at 0 and 2",
        "# x(x-2)=0",
        "y = 0  # or 2",
        'print("0 and 2")',
        "'Pythagoras'",
        "They meet at 0 and 2.",
        "display(Math(tex))",
        f"# {PROOF}\n# So there is no third place.",
        f'"""\n{PROOF * 2}"""',
    ],
)
@pytest.mark.parametrize("name", ["square-answer", "square", "set-up"])
def test_text_at_the_end_of_a_cell_of_code_is_found(tiny, tmp_path, name, text):
    notebook = tiny.blank()
    notebook["cells"][place(notebook, name)]["source"] += f"\n{text}"
    assert f"cell {place(notebook, name) + 1} (" in notes(tiny, notebook, tmp_path)


def test_one_written_answer_may_hold_another(tiny):
    both = [submissions.Cell("interpretation", "markdown", PROOF)]
    released = deepcopy(tiny.released)
    released.cells.append(v4.new_markdown_cell("YOUR ANSWER HERE"))
    released.cells[-1].metadata.nbgrader = {"grade_id": "interpretation"}
    assert accidents.stray_text(released, both, "derivation") == f'cell 1 ("{PROOF}")'
    assert accidents.stray_text(released, both, "interpretation") == ""


def test_scratch_code_spacing_and_lost_ids_are_no_text(tiny, tmp_path):
    notebook = tiny.blank()
    for each in notebook["cells"]:  # as Colab saves them
        del each["id"]
        each["source"] += "\n" * ("nbgrader" not in each["metadata"])
    notebook["cells"][7:7] = [cell("%time print(f'{x:.1f}', d['a'])\n####"), cell("  ", "markdown")]
    stub = next(each for each in notebook["cells"] if "def square" in each["source"])
    stub["source"] = stub["source"].replace("raise", "return x * x\n    # raise")
    notebook["cells"][0]["source"] += "\n**Name:** Ann Lee"
    assert notes(tiny, notebook, tmp_path) == ""
