"""Grades the benchmark's class, which has every kind of bad submission, on a tiny assignment."""

import csv
import json
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest

from benchmarks import grading as made_up
from classroom.__main__ import main
from classroom.handout import sources
from classroom.intake import submissions
from classroom.intake.repair import repair
from tests.classroom.commands import classroom

TINY = Path(__file__).parent / "tiny"
LIMITS = ["--seconds", "3", "--memory", "400", "--output", "2", "--stops", "1"]
OPTIONS = ["--sources", str(TINY), "--jobs", "2", *LIMITS]
RIGHT = "Accentué, with spaces"


def snapshot(folder):
    return {
        path: (path.lstat().st_mtime_ns, path.lstat().st_mode, path.is_file() and path.read_bytes())
        for path in folder.rglob("*")
    }


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    root, assignments = tmp_path_factory.mktemp("class"), sources.load_all(TINY)
    blank, source = (
        json.loads(nbformat.writes(each))
        for each in (assignments[0].released, assignments[0].notebook)
    )
    students = made_up.make_class(blank, source)
    made_up.hand_in(root / "in", students)
    (root / "in/loose.ipynb").write_text(json.dumps(blank))
    before = snapshot(root / "in")
    result = made_up.classroom("grade", root / "in", "--out", root / "grades.csv", *OPTIONS)
    assert (result.returncode, result.stderr) == (0, "")
    rows = made_up.read_rows(root / "grades.csv")
    return SimpleNamespace(
        root=root, blank=blank, students=students, before=before, log=result.stdout, rows=rows
    )


def page(root, student):
    return (root / "grades-feedback" / student / "tiny.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_every_row_is_right(run):
    assert len(run.students) == 30
    assert run.rows.keys() == run.students.keys()
    faults = {
        name: made_up.faults(student, run.rows[name], run.blank)
        for name, student in run.students.items()
    }
    assert {name: found for name, found in faults.items() if found} == {}


@pytest.mark.slow
def test_the_comparison_of_rows_can_fail(run):
    assert made_up.faults(run.students[RIGHT], run.rows["=SUM(A1:A9)"], run.blank)
    assert made_up.faults(run.students["binary file"], run.rows["007"], run.blank)


@pytest.mark.slow
def test_the_grader_never_runs_the_set_up_but_keeps_what_a_student_added_to_it(run, tmp_path):
    released = nbformat.reads(json.dumps(run.blank), as_version=4)
    theirs = nbformat.reads(json.dumps(run.blank), as_version=4)
    next(cell for cell in theirs.cells if cell.id == "set-up").source += "\nimport math"
    nbformat.write(theirs, tmp_path / "tiny.ipynb")
    cells = submissions.read(tmp_path / "tiny.ipynb").cells
    notebook, notes = repair(sources.load_all(TINY)[0], released, cells)
    code = [cell.source for cell in notebook.cells]
    assert ("_set_up" in "".join(code), "\nimport math" in code, notes) == (False, True, [])


@pytest.mark.slow
def test_no_submission_is_changed(run):
    assert snapshot(run.root / "in") == run.before


@pytest.mark.slow
def test_progress_and_unmatched_files_are_shown(run):
    assert all(f"[{n}/30]" in run.log for n in range(1, 31))
    for name in ("loose.ipynb", "stray file/notes.pdf", "no notebook/essay.docx"):
        assert f"Unmatched file: {run.root / 'in' / name}\n" in run.log


@pytest.mark.slow
def test_a_name_cannot_be_a_formula(run):
    assert run.rows["=SUM(A1:A9)"]["student"] == "'=SUM(A1:A9)"


@pytest.mark.slow
def test_pages_explain_and_show_no_hidden_test_or_script(run):
    pages = {name: page(run.root, name) for name in run.students}
    assert all((run.root / row["feedback"]).is_file() for row in run.rows.values())
    assert "double(2): expected 4.0, got 0.0. Add it to itself." in pages["=SUM(A1:A9)"]
    assert os.listdir(run.root / "grades-feedback" / RIGHT) == ["tiny.html"]
    assert "Write this one yourself" in pages["calls the package"]
    assert "it ran for more than 3 s" in pages["endless loop"]
    assert "Not answered." in pages["007"]
    assert "not scored" in pages["binary file"]
    assert "not marked yet" in pages[RIGHT]
    assert "My answer is here. &lt;script&gt;" in pages["writes below the stub"]
    for text in pages.values():
        assert "secret_input" not in text
        assert made_up.SCRIPT not in text
        assert len(text) < 100_000


@pytest.mark.slow
def test_a_second_run_keeps_marks_and_runs_only_what_changed(run, tmp_path):
    for name in (RIGHT, "007", "endless loop"):
        shutil.copytree(run.root / "in" / name, tmp_path / "in" / name)
    shutil.copytree(run.root / "grades-cache", tmp_path / "grades-cache")
    rows = {name: dict(row) for name, row in run.rows.items()}
    rows[RIGHT] |= {"derivation": "2.5", "comment": "Good <work>"}
    rows["endless loop"] |= {"q2": "1", "derivation": "3", "needs_human": ""}
    rows["007"] |= {"student": "7", "derivation": "1"}  # as a spreadsheet would save the name
    with (tmp_path / "grades.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[RIGHT]))
        writer.writeheader()
        writer.writerows(rows.values())
    shutil.copy(tmp_path / "in" / RIGHT / "tiny.ipynb", tmp_path / "in/007")

    result = classroom("grade", tmp_path / "in", "--out", tmp_path / "grades.csv", *OPTIONS)
    assert "Running 1 notebook" in result.stdout, result.stderr
    after = made_up.read_rows(tmp_path / "grades.csv")
    summary = {
        name: [after[name][column] for column in ("q2", "derivation", "total", "needs_human")]
        for name in (RIGHT, "endless loop", "007")
    }
    assert summary == {
        RIGHT: ["2", "2.5", "5.5", ""],
        "endless loop": ["1", "3", "5", ""],
        "007": ["2", "1", "4", "review"],
    }
    assert "changed since marks were entered" in after["007"]["notes"]
    assert "5.5 / 6" in page(tmp_path, RIGHT)
    assert "Good &lt;work&gt;" in page(tmp_path, RIGHT)
    assert after.keys() == run.rows.keys()
    assert after["crash"] == run.rows["crash"]  # its folder is gone, and its row stays


@pytest.mark.slow
def test_a_broken_set_up_and_another_seed_are_reported(run, tmp_path):
    (tmp_path / "sources").mkdir()
    text = (TINY / "tiny.md").read_text().replace("SEED =", "import not_installed\nSEED =")
    (tmp_path / "sources/tiny.md").write_text(text)
    shutil.copytree(run.root / "in" / RIGHT, tmp_path / "in/a")
    out = tmp_path / "grades.csv"
    options = ["--sources", tmp_path / "sources", "--seed", 5]
    assert classroom("grade", tmp_path / "in", "--out", out, *options).returncode == 0
    row = made_up.read_rows(out)["a"]
    assert (row["status"], row["q1"], row["total"]) == ("not scored", "", "")
    assert "released with another seed" in row["notes"]
    assert "No module named 'not_installed'" in row["notes"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nowhere", "submissions must be a folder"),
        ("in/a", "one sub-folder per student"),
        ("in", "no notebook in in answers an assignment"),
        ("in --out in/a/grades.csv", "out must lie outside"),
        ("in --out mine.csv", "lacks the columns"),
        ("in --out .", "is a folder"),
        ("in --seconds 0", "seconds must be a positive number"),
        ("in --memory nan", "memory must be a positive number"),
        ("in --jobs 0", "jobs must be at least 1"),
        ("in --assignment 9", "assignment must be one of tiny"),
        ("in --sources in", "holds none"),
    ],
)
def test_bad_arguments(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in/a").mkdir(parents=True)
    (tmp_path / "mine.csv").write_text("name,mark\na,3\n")
    before = snapshot(tmp_path)
    assert main(["grade", "--sources", str(TINY), *arguments.split()]) == 2
    assert message in capsys.readouterr().err
    assert snapshot(tmp_path) == before
