"""A slip in an instructor's source is refused with its line, before anything is written."""

from pathlib import Path

import pytest

from classroom.__main__ import main
from classroom.handout import sources, validation

TEXT = (Path(__file__).parent / "tiny/tiny.md").read_text(encoding="utf-8")
WRITTEN = '+++ {"written": "derivation", "points": 3}'


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("HIDDEN TESTS", "HIDDEN TEST", "line 38: '### BEGIN HIDDEN TEST' is no marker"),
        ("HIDDEN TESTS", "hidden tests", "write ### BEGIN HIDDEN TESTS"),
        ("HIDDEN TESTS", "HIDEN TESTS", "write ### END HIDDEN TESTS"),
        ("HIDDEN TESTS", "HIDDEN_TESTS", "is no marker"),
        ("HIDDEN TESTS", "TESTS", "is no marker"),
        (" HIDDEN TESTS", "  HIDDEN TESTS", "is no marker"),
        (" HIDDEN TESTS", "\u00a0HIDDEN\u00a0TESTS", "is no marker"),
        ("HIDDEN TESTS", "HIDDEN TEST (do not share)", "is no marker"),
        ("HIDDEN TESTS", "SOLUTION", "line 38: BEGIN SOLUTION belongs in a cell marked :answer:"),
        ("### BEGIN HIDDEN TESTS\n", "", "line 40: END HIDDEN TESTS is out of turn"),
        ("### END HIDDEN TESTS\n", "", "BEGIN HIDDEN TESTS has no END"),
        ("BEGIN HIDDEN TESTS", "START HIDDEN TESTS", "is no marker"),
        ("rng.random()\n", "1\n# END HIDDEN TESTS\n# BEGIN HIDDEN TESTS\n", "only one region"),
        ("SOLUTION", "SOLUTON", "line 26: '### BEGIN SOLUTON' is no marker"),
        (":points: 1\n", "", "line 31: double needs its points"),
        (":points: 1\n", ":point: 1\n", "needs its points"),
        (":points: 1\n", ":points: one\n", "got 'one'"),
        (":points: 1\n", ":points: -1\n", "got -1"),
        (":points: 1\n", "\n:points: 1\n", "needs its points"),
        (":test: double", ":test:double", "tiny.md"),
        (":test: double", ":test:", "test needs a name"),
        (":test: double", ":tset: double", "unknown options ['points', 'tset']"),
        (":test: double", ":test: duble", "the answer double has no check; is it duble?"),
        (":test: square", ":test: double", "another cell is called double"),
        (":answer: double\n", "", "belongs in a cell marked :answer:"),
        ("{code-cell} ipython3\n:test: d", "python\n:test: d", "':test: double' would be handed"),
        (WRITTEN, WRITTEN[1:], "would be handed out as text"),
        (WRITTEN, WRITTEN[4:], "would be handed out as text"),
        (WRITTEN, WRITTEN[:-1], "could not be read"),
        (', "points": 3', "", "derivation needs its points"),
        ('"derivation"', '"Total"', "the table has its own Total"),
        ("SEED =", "SEDE =", "no variant cell above sets SEDE"),
        (":given: setup\n", ":variant: true\n\n1 / 0", "raised ZeroDivisionError"),
        ("2 * x\n", "2 *\n", "line 27: this is not Python"),
        ("double(2), 4", "double(2), {{ FOUR }}", "no variant cell above sets FOUR"),
        ("secret_input = rng", "%time secret_input = rng", "line 39: this is not Python"),
        ("## Question 1", "![A plot](lost.png)\n## Question 1", "there is no picture"),
        (TEXT, "", "must start with a title"),
    ],
    ids=lambda text: text[:30],
)
def test_a_slip_is_refused(tmp_path, capsys, old, new, message):
    assert old in TEXT
    (tmp_path / "tiny.md").write_text(TEXT.replace(old, new), encoding="utf-8")
    assert main(["release", str(tmp_path / "out"), "--sources", str(tmp_path)]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_two_assignments_cannot_share_a_check(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.md").write_text(TEXT, encoding="utf-8")
    with pytest.raises(ValueError, match=r"a\.md also has a check called double"):
        validation.check(sorted(tmp_path.iterdir()))


def test_a_source_as_editors_save_it_makes_the_same_notebook(tmp_path, tiny):
    text = "\ufeff" + TEXT.replace("\n", "\r\n").replace(
        "BEGIN HIDDEN TESTS", "BEGIN HIDDEN TESTS "
    )
    (tmp_path / "tiny.md").write_bytes(text.encode())
    checks = [
        [cell.source.replace("TESTS \n", "TESTS\n") for cell in assignment.notebook.cells]
        for assignment in (sources.load(tmp_path / "tiny.md"), tiny.assignment)
    ]
    assert checks[0] == checks[1]


def test_the_books_sources_and_ordinary_comments_pass(tmp_path):
    comments = (
        "# The solution\n# hidden tests follow\n# Start from zero\n## TODO\n# end of loop\n@run"
    )
    (tmp_path / "tiny.md").write_text(TEXT.replace("@run", comments), encoding="utf-8")
    assert validation.check([tmp_path / "tiny.md", *sources.FOLDER.glob("*.md")]) == []


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("at two.", "at two.\n\n## Question 3", "'## Question 3' is taken out"),
        (TEXT[TEXT.index("```{code-cell} ipython3\n:test: square") :], "", "square has no check"),
        (
            "### BEGIN SOLUTION\n    return x * x\n    ### END SOLUTION",
            "pass",
            "all of it is taken",
        ),
        ("from the seed", "from seed", "goes out as it is"),
    ],
    ids=["heading", "no check", "no markers", "seed"],
)
def test_what_may_be_meant_is_released_with_a_warning(tmp_path, capsys, old, new, message):
    (tmp_path / "tiny.md").write_text(TEXT.replace(old, new), encoding="utf-8")
    assert main(["release", str(tmp_path / "out"), "--sources", str(tmp_path)]) == 0
    assert message in capsys.readouterr().err
