"""The table keeps what the instructor typed, through any spreadsheet."""

import csv
from pathlib import Path

import pytest

from classroom.grades.rows import Row, key
from classroom.grades.table import Table
from classroom.handout import sources
from tests.classroom.lines import graded, save

(TINY,) = sources.load_all(Path(__file__).parent / "tiny")
SCORES = {"q1": 1.0, "q2": 0.0, "derivation": None}


def update(old=None, scores=SCORES, *, student="Élève", notes="", version="a"):
    return graded(old or {}, TINY, student, scores, version, notes=[notes] if notes else [])


def test_automatic_marks_follow_the_grader_and_typed_ones_stay():
    row = update(update() | {"q2": "1.5", "derivation": "0", "section": "B"})
    assert (row["total"], row["automatic"], row["needs_human"]) == ("2.5", "1", "")
    for q2 in (1.5, 2.0, 0.0):  # even after the grader has once agreed
        row = update(row, SCORES | {"q1": 0.0, "q2": q2})
        assert (row["q1"], row["q2"], row["total"], row["section"]) == ("0", "1.5", "1.5", "B")
    assert update(row | {"q2": ""})["q2"] == "0"


def test_a_reformatted_number_is_not_a_typed_mark():
    assert update(update() | {"q1": "1.00"}, SCORES | {"q1": 0.0})["q1"] == "0"


def test_a_typed_total_stays_and_an_unscored_row_can_be_marked():
    assert update(update(scores={}) | {"total": "0"}, {})["total"] == "0"
    row = update(update(scores={}) | {"q1": "1", "q2": "2", "derivation": "2,5"}, {})
    assert (row["total"], row["automatic"]) == ("5.5", "")


@pytest.mark.parametrize("typed", ["good", "4", "-1", "nan"])
def test_an_impossible_mark_is_kept_and_flagged(typed):
    row = update(update() | {"derivation": typed})
    assert (row["derivation"], row["total"], row["needs_human"]) == (typed, "", "derivation")
    assert row["notes"] == "derivation must be a number from 0 to 3"


def test_a_review_is_asked_for_until_it_is_deleted_and_again_after_a_change():
    row = update(update(notes="odd") | {"derivation": "3"}, notes="odd")
    assert row["needs_human"] == "review"
    row = update(row | {"needs_human": ""}, notes="odd")
    assert row["needs_human"] == ""
    assert update(row, notes="odder")["needs_human"] == "review"
    row = update(update(row, version="b"), version="b")
    assert (row["derivation"], row["needs_human"]) == ("3", "review")
    assert update(row | {"needs_human": ""}, version="b")["notes"] == ""


@pytest.mark.parametrize(
    "name", ["=1+1", "+a", "-a", "@a", " =a", "'=a", "'a", 'a, "b"; c', "学生"]
)
def test_names_stay_text_and_come_back(name, tmp_path):
    rows, table = {key(name, "tiny"): Row.parse(update(student=name))}, Table(tmp_path / "t.csv")
    table.rows |= rows
    table.save()
    with (tmp_path / "t.csv").open(encoding="utf-8-sig") as file:
        assert list(csv.reader(file))[1][0].lstrip()[0] not in "=+-@"
    assert Table(tmp_path / "t.csv").rows == rows


@pytest.mark.parametrize(
    ("encoding", "delimiter"), [("cp1252", ";"), ("utf-8", ","), ("utf-16", "\t")]
)
def test_reads_what_spreadsheets_save(encoding, delimiter, tmp_path):
    row = update() | {"derivation": "2,5", "comment": "Très\nbien"}
    with (tmp_path / "t.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([row, row.values(), [""] * len(row)])
    assert [each.line() for each in Table(tmp_path / "t.csv").rows.values()] == [row]


def test_refuses_a_table_that_would_lose_marks(tmp_path):
    save(tmp_path / "t.csv", [update(), update()])
    with pytest.raises(ValueError, match="two rows for Élève"):
        Table(tmp_path / "t.csv")
    (tmp_path / "t.csv").write_text("student,assignment,record\na,tiny,,2\n")
    with pytest.raises(ValueError, match="more cells than the header"):
        Table(tmp_path / "t.csv")
