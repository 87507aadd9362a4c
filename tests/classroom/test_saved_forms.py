"""A marked table in each form that a spreadsheet saves, and each damage that must be refused."""

import csv
import io
import itertools
import os
import random

import pytest

from classroom.export.filling import final
from classroom.grades import feedback, missorts
from classroom.grades.merging import Outcome, merge
from classroom.grades.rows import Row, key
from classroom.grades.table import Table
from tests.classroom.lines import graded

SCORES = {"q1": 1.0, "q2": 0.0, "derivation": None}
TYPED = {
    "007": {"derivation": "2.5", "comment": 'Très "bien";\nmais, non'},
    "008": {"derivation": "1", "q2": "0.5"},
    "Zoë": {"derivation": "3", "total": "2.25"},
}
TOTALS = ["3.5", "2.5", "2.25"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "grades.csv"


@pytest.fixture
def grade(tiny, path):
    def run(students=TYPED):
        table = Table(path)
        moved = missorts.suspects(table.rows)
        for name in students:
            place, page = key(name, "tiny"), f"pages/{name}/tiny.html"
            events = [moved[place]] if place in moved else []
            outcome = Outcome(name, SCORES, "a", feedback=page, events=events)
            table.rows[place] = merge(table.rows.get(place, Row()), tiny.assignment, outcome)
        table.save()
        return [row.line() for row in table.rows.values()]

    return run


@pytest.fixture
def lines(grade, path):
    """The headings and rows of a table that has been marked since it was written."""
    rows = [row | TYPED[row["student"]] for row in grade()]
    headings = Table(path).file.headings
    return [headings, *([row[column] for column in headings] for row in rows)]


def text(lines, **dialect):
    file = io.StringIO(newline="")
    csv.writer(file, **dialect).writerows(lines)
    return file.getvalue()


def cells(path):
    return list(csv.reader(io.StringIO(path.read_bytes().decode("utf-8-sig"), newline="")))


def commas(lines, index):
    numbers = [lines[0].index(column) for column in ("q2", "derivation", "total")]
    return [c.replace(".", ",") if n in numbers else c for n, c in enumerate(lines[index])]


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_every_form_gives_the_same_totals_and_is_kept(grade, lines, path, encoding, delimiter):
    forms = itertools.product(
        ["\r\n", "\n", "\r"], [str, str.upper, str.title], ["", "Marks, week 1", "sep=;"], ".,"
    )
    for newline, case, title, sign in forms:
        rows = [commas(lines, n) if sign == "," else lines[n] for n in (3, 1, 2)]
        rows[1] = ["7", *rows[1][1:]]
        above = [[title], []] if title else []
        body = [*above, [*map(case, lines[0])], rows[0], [], [""] * len(lines[0]), *rows[1:]]
        quoting = csv.QUOTE_ALL if newline == "\r" else csv.QUOTE_MINIMAL
        saved = text(body, delimiter=delimiter, lineterminator=newline, quoting=quoting)
        path.write_bytes(saved.encode(encoding))
        by_name = {row["student"]: row for row in grade()}
        assert [by_name[name]["total"].replace(",", ".") for name in TYPED] == TOTALS
        assert by_name["007"]["comment"] == TYPED["007"]["comment"]
        assert {row["needs_human"] for row in by_name.values()} == {""}

        written = path.read_bytes().decode(encoding)
        assert written.encode(encoding) == path.read_bytes()
        assert written.endswith(f".max:1/2/3{newline}")
        back = list(csv.reader(io.StringIO(written, newline=""), delimiter=delimiter))
        assert [row[:1] for row in back[:-2]] == [row[:1] for row in body[:-2]]
        assert back[len(above)] == body[len(above)]
        assert back[-2][lines[0].index("total")] == f"3{sign}5"
        assert bool(Table(path).file.warnings(path)) == (encoding == "cp1252")


def test_another_code_page_is_reported_and_its_bytes_are_kept(grade, lines, path):
    lines[1][lines[0].index("comment")] = "Хорошо"
    path.write_bytes(text(lines[:3]).encode("cp1251"))
    grade(["007"])
    assert "Хорошо" in path.read_bytes().decode("cp1251")
    assert "cp1252 was assumed" in Table(path).file.warnings(path)[0]
    grade(["学生"])  # which no Western code page can hold
    assert cells(path)[-1][0] == "学生"


def test_own_columns_rows_and_formulas_stay_in_their_places(grade, lines, path):
    own = [["Notes", "", "x", "x"], *(["- ok", "a", f"=E{n}*2", "'007"] for n in (2, 3, 4))]
    lines = [[*line[:2], *more, *line[2:]] for line, more in zip(lines, own, strict=True)]
    lines[2][lines[0].index("comment")] = '=IF(E3>2,"good","")'
    lines += [["Mean", "", "=AVERAGE(E2:E4)"], ["", "", "=MAX(E2:E4)"], ["", "", "=MIN(E2:E4)"]]
    path.write_text(text(lines), encoding="utf-8", newline="")
    grade(["000", *TYPED])
    after = cells(path)
    assert after[0] == lines[0]
    assert [row[:6] for row in after[:4]] == [row[:6] for row in lines[:4]]
    assert [row[:3] for row in after[4:]] == [*lines[4:], ["000", "tiny", ""]]
    assert after[2][lines[0].index("comment")] == '=IF(E3>2,"good","")'


def test_any_sort_of_whole_rows_and_columns_keeps_every_mark(grade, lines, path):
    rng = random.Random(0)
    for _ in range(20):
        order = rng.sample(range(len(lines[0])), len(lines[0]))
        rows = [[line[n] for n in order] for line in [lines[0], *rng.sample(lines[1:], 3)]]
        path.write_text(text(rows), encoding="utf-8", newline="")
        assert {r["student"]: r["total"] for r in grade()} == dict(zip(TYPED, TOTALS, strict=True))


@pytest.mark.parametrize("names", [("007", "008"), ("7", "8")])
def test_a_sort_that_leaves_out_either_end_is_refused(lines, path, names):
    lines[1][0], lines[2][0] = names
    for cut in range(1, len(lines[0])):
        rows = [lines[1][:cut] + lines[2][cut:], lines[2][:cut] + lines[1][cut:]]
        path.write_text(text([lines[0], *rows]), encoding="utf-8", newline="")
        with pytest.raises(ValueError, match=r"line 2 of .* were only some columns sorted"):
            Table(path)


def test_a_column_sorted_alone_asks_for_a_review(grade, lines, path):
    path.write_text(text(lines), encoding="utf-8", newline="")
    grade()
    lines, column = cells(path), lines[0].index("derivation")
    lines[1][column], lines[2][column] = lines[2][column], lines[1][column]
    path.write_text(text(lines), encoding="utf-8", newline="")
    for _ in range(2):
        rows = grade()
        assert [row["needs_human"] for row in rows] == ["review", "review", ""]
        assert "derivation have changed places" in rows[0]["notes"]


@pytest.mark.parametrize("columns", [["q2", "derivation"], ["derivation"], ["comment"]])
def test_every_row_that_a_sort_of_the_middle_changed_is_held(tiny, columns):
    rng = random.Random(0)
    typed = [{"q2": f"{n % 3}", "derivation": f"{n / 4}", "comment": f"no. {n}"} for n in range(12)]
    rows = [graded(row, tiny.assignment, "a", SCORES) for row in typed]
    others = rng.sample(rows, len(rows))
    after = {n: row | {c: others[n][c] for c in columns} for n, row in enumerate(rows)}
    after[0] |= {"derivation": "2.9"}  # and a correction
    assert set(missorts.suspects({n: Row.parse(after[n]) for n in after})) == {
        n for n in after if after[n] != rows[n]
    }
    exchanged = [rows[0] | {"q2": "1"}, rows[1] | {"q2": "0"}, *rows[2:]]
    assert missorts.suspects(dict(enumerate(map(Row.parse, exchanged)))) == {}


def test_a_zero_for_missing_work_and_a_reminder_are_not_forgotten(tiny):
    def again(row, scores=SCORES, version="a"):
        return graded(row, tiny.assignment, "a", scores, version)

    row = again(again(again({}, {}, "") | {"total": "0"}, {}, ""))
    assert "the total that you typed has not" in row["notes"]
    row = again(again({}) | {"derivation": "1", "needs_human": "ask Jo"})
    assert (row["needs_human"], final(Row.parse(row))) == ("ask Jo", "needs_human says ask Jo")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",0.5,1,,", ',0.5,1,"good, but,', "line 4 of .* quote that is not closed"),
        (",0.5,1,,", ",0,5,1,,", "line 4 of .* more cells than the header"),
        (",0.5,1,,", ",0.5,1,", "line 4 of .* a cell too few or many"),
        ("q2,derivation,", "q2,Derivation (3),", "line 1 of .* no column derivation"),
        (",needs_human,", ",,", "line 1 of .* no column needs_human"),
        (",total,", ",final,", "line 1 of .* no column total"),
        (",comment,", ",remarks,", "line 1 of .* no column comment"),
        (",notes,", ",Q1,", "line 1 of .* two columns called q1"),
        (",notes,", ",total,", "line 1 of .* two columns called total"),
        ("pages/008/", "pages/007/", "line 4 of .* another row's feedback"),
        ("Zoë/tiny.html,id:", "Zoë/tiny.html,", "line 5 of .* damaged record"),
        ("student,", "PK\x03\x04", "workbook"),
    ],
)
def test_damage_is_refused_with_its_line_and_cause(lines, path, old, new, message):
    assert text(lines).count(old) == 1
    path.write_text(text(lines).replace(old, new), encoding="utf-8", newline="")
    with pytest.raises(ValueError, match=message):
        Table(path)


def test_two_stray_quotes_cannot_swallow_a_row(lines, path):
    saved = text(lines).replace(",0.5,1,,", ',0.5,1,"good,').replace(",3,,,", ',3,fine",,')
    path.write_text(saved, encoding="utf-8", newline="")
    with pytest.raises(ValueError, match=r"line 4 of .* an unclosed quote"):
        Table(path)


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_rewrite_keeps_a_copy_the_mode_and_the_link(grade, lines, path, link):
    shared = path.with_name("shared.csv")
    shared.write_text(text(lines), encoding="utf-8", newline="")
    shared.chmod(0o640)
    before = shared.read_bytes()
    path.unlink()
    link(shared, path)
    grade(), grade()  # the second changes nothing, and so needs no copy
    (copy,) = path.with_name("grades-copies").glob("grades-20??-??-??-*.csv")
    assert (copy.read_bytes(), path.samefile(shared)) == (before, True)
    assert [each.stat().st_mode & 0o777 for each in (shared, copy)] == [0o640, 0o640]
    assert shared.read_bytes() != before


@pytest.mark.parametrize("column", ["derivation", "total"])
@pytest.mark.parametrize(
    "typed", ["abc", "04. Mai", "4/5", "#DIV/0!", "=2+1", "-1", "1_0", "45781"]
)
def test_an_invalid_mark_is_kept_flagged_and_reaches_no_student(tiny, grade, column, typed):
    old = grade()[0] | {"derivation": "1"} | {column: typed}
    assert isinstance(final(Row.parse(old)), str)
    row = graded(old, tiny.assignment, "007", SCORES)
    assert (row[column], bool(row["needs_human"]), column in row["notes"]) == (typed, True, True)
    assert f">{typed}" not in feedback.page(tiny.assignment, Row.parse(row), {}, "")
    assert isinstance(final(Row.parse(row)), str)


def test_a_bonus_is_flagged_once_and_then_counts(tiny, grade):
    def again(row):
        return graded(row, tiny.assignment, "007", SCORES)

    row = again(again(grade()[0] | {"derivation": "3", "total": "7"}))
    assert row["needs_human"] == "review"
    row = again(row | {"needs_human": ""})
    assert (row["needs_human"], final(Row.parse(row))) == ("", 7)
    assert "7 / 6" in feedback.page(tiny.assignment, Row.parse(row), {}, "")
    assert again(row | {"total": "70"})["needs_human"] == "review"
    assert "the total that you typed has not" in again(row | {"derivation": "2"})["notes"]
    assert "the total that you typed has not" in final(Row.parse(row | {"derivation": "2"}))
