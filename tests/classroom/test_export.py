"""Totals reach the right line of a gradebook, and all else in it stays as it was."""

import pytest

from benchmarks import course
from classroom.__main__ import main
from tests.classroom.commands import classroom
from tests.classroom.lines import graded, save

CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,Quiz (8),HW: Tiny (9),Final Score
,,,,,,Manual Posting,
    Points Possible,,,,,10.00,6.00,(read only)
"Lee, Ann",11,0011,alee,A,7.50,{},75.00
"Lee, Ann",12,0012,alee2,A,,{},
"Roy, Jo",13,11,jroy,A,N/A,{},
"""
MOODLE = """\
\ufeffIdentifier,Full name,Email address,Status,Grade,Maximum Grade,Last modified (grade)
Participant 11,Ann Lee,a@example.org,Submitted for grading - 2 hours late,{},6.00,-
Participant 12,Ann Lee,b@example.org,Submitted for grading,{},6.00,-
Participant 13,Jo Roy,c@example.org,No submission,{},6.00,-
"""
GERMAN = """\
ID;Vollständiger Name;Status;Bewertung;Bestwertung
Teilnehmer/in11;Ann Lee;Abgegeben;{};6,00
Teilnehmer/in12;Ann Lee;Abgegeben;{};6,00
Teilnehmer/in13;Jo Roy;Keine Abgabe;{};6,00
"""


@pytest.fixture
def row(tiny):
    def make(student, lms_id="", notes="", **typed):
        facts = {"lms_id": lms_id, "notes": [notes] if notes else []}
        return graded({}, tiny.assignment, student, {"q1": 1, "q2": 2}, **facts) | typed

    return make


@pytest.fixture
def export(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(form, rows, *options, held=("", "", "")):
        save(tmp_path / "grades.csv", rows)
        (tmp_path / "up.csv").unlink(missing_ok=True)
        (tmp_path / "book.csv").write_bytes(form.format(*held).encode())
        code = main(["export", "grades.csv", "--into", "book.csv", "--out", "up.csv", *options])
        assert (tmp_path / "book.csv").read_bytes() == form.format(*held).encode()
        assert (tmp_path / "up.csv").exists() == (code == 0)
        said = "".join(capsys.readouterr())
        return (None if code else (tmp_path / "up.csv").read_bytes().decode()), said

    return run


@pytest.mark.parametrize(
    ("form", "options", "total"),
    [
        (CANVAS, [], "5.5"),
        (CANVAS.replace("Student,", "LastName,").replace("\n", "\r\n"), [], "5.5"),
        (
            CANVAS.replace(",", ";")
            .replace(".", ",")
            .replace('"Lee; Ann"', "A")
            .replace('"Roy; Jo"', "B"),
            [],
            "5,5",
        ),
        (MOODLE, [], "5.5"),
        (f"Week 1\n{MOODLE[1:]}Mean,,,,,,\n", [], "5.5"),
        (GERMAN, ["--column", "Bewertung"], "5,5"),
    ],
)
def test_namesakes_get_their_own_totals(export, row, form, options, total):
    rows = [row("Ann Lee", "12", derivation="1"), row("Ann Lee", "11", derivation="2,5")]
    upload, said = export(form, [*rows, row("Gone", "99", derivation="1")], *options)
    assert upload == form.format(total, "4", "")
    assert "Not matched: Gone (99): not in the gradebook" in said
    assert "13): has no row in the table" in said or "13: has no row in the table" in said
    assert ("2 hours late" in said) == ("Participant" in form)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ({}, "no mark for derivation"),
        ({"derivation": "3.5"}, "derivation is no valid mark"),
        ({"derivation": "3", "notes": "odd"}, "waits for a review"),
        ({"derivation": "3", "total": "04. Mai"}, "total is no valid mark"),
        ({"derivation": "3", "total": "60"}, "above the maximum"),
    ],
)
def test_an_unfinished_row_stays_empty(export, row, typed, cause):
    upload, said = export(CANVAS, [row("leeann", "11", **typed), row("royjo", "13", total="0")])
    assert upload == CANVAS.format("", "", "0")
    assert "Not filled: Lee, Ann (11): " in said
    assert cause in said


def test_a_total_follows_a_mark_that_changed_since_the_last_run(export, row, tiny):
    marked = row("leeann", "11", derivation="3")
    added_up = graded(marked, tiny.assignment, "leeann", {"q1": 1, "q2": 2}, lms_id="11")
    assert added_up["total"] == "6"
    assert export(CANVAS, [added_up | {"q2": "1"}])[0] == CANVAS.format("5", "", "")


def test_what_the_gradebook_holds_is_never_dropped_in_silence(export, row):
    rows = [row("leeann", "11", total="1"), row("leeann", "12"), row("kim", "13", total="2")]
    upload, said = export(CANVAS, rows, held=("EX", "4.00", "5.00"))
    assert upload == CANVAS.format("EX", "4.00", "2")
    for words in (
        "excused",
        "keeps the gradebook's 4.00",
        "replaces the gradebook's 5.00",
        "calls them kim",
    ):
        assert words in said


def test_a_folder_is_matched_by_login_and_never_by_a_guess(export, row):
    names = ["ALee2", "11", "Jo Roy"]  # a login; one student's id and another's SIS id; a name
    upload, said = export(CANVAS, [row(name, total="2") for name in names])
    assert upload == CANVAS.format("", "2", "")
    assert "11: lines 4, 6 all fit" in said
    upload, said = export(CANVAS, [row(name, total="2") for name in ("jroy", "13", "0011")])
    assert upload == CANVAS.format("2", "", "")
    assert "several rows" in said
    typed = row("Jo Roy", total="2") | {"lms_id": "13"}
    assert export(MOODLE, [typed])[0] == MOODLE.format("", "", "2")


HEADINGS = {
    "Grade": "Identifier,Full name,Status,Group,Grade,Maximum Grade,Grade can be changed",
    "Bewertung": "ID,Vollständiger Name,Status,Gruppe,Bewertung,Bestwertung,Änderbar",
    "評点": "ID,姓名,ステータス,グループ,評点,最大評点,評定は変更可能です",
}


def teams(grade, *groups):
    lines = [f"No. {11 + n},Student {n},,{group},{{}},6.00,Yes" for n, group in enumerate(groups)]
    return "\n".join([HEADINGS[grade], *lines, ""])


@pytest.mark.parametrize("grade", HEADINGS)
@pytest.mark.parametrize(
    ("group", "folder"),
    [
        ("Red", "Red"),
        ("Team_1", "Team 1"),
        ("R&D: Jo's <A/B>", "Ramp;D Jos lt;ABgt;"),
        ("Why*not?", "Why_not_"),
        ("Zoe\u0308", "Zoë"),
    ],
)
def test_a_moodle_groups_mark_goes_to_its_members_and_not_to_its_number(
    export, row, grade, group, folder
):
    form = teams(grade, "Blue", group, group)
    rows = [row(folder, "11", total="2"), row("Blue", "12", total="1")]
    assert export(form, rows, "--column", grade)[0] == form.format("1", "2", "2")


@pytest.mark.parametrize("grade", HEADINGS)
def test_a_number_alone_gives_nobody_a_mark_in_moodle(export, row, grade):
    form = teams(grade, "A/B", "A:B", "Default group")
    rows = [row("AB", "11", total="1"), row("Renamed", "12", total="2")]
    upload, said = export(form, [*rows, row("Default group", total="3")], "--column", grade)
    assert upload == form.format("", "", "3")
    assert "AB (11): a download calls the groups A/B and A:B the same" in said
    assert "Renamed (12): neither a group nor the name on line 3" in said


@pytest.mark.parametrize("grade", HEADINGS)
@pytest.mark.parametrize("name", ["Red-Student 1", "No.", "Red-No."])
def test_an_older_moodle_or_blind_marking_gives_a_participants_number(export, row, grade, name):
    form = teams(grade, "Red", "Red", "Blue")
    upload, _ = export(form, [row(name, "12", total="2")], "--column", grade)
    assert upload == form.format("", "2", "")


def test_a_worksheet_says_what_could_not_be_checked(export, row):
    rows = [row("Student 0", "11", total="2")]
    english, german = (teams(each, "", "", "").replace("Yes", "No") for each in [*HEADINGS][:2])
    said = export(english, rows)[1]
    assert ("has locked this grade" in said, "Not checked" in said) == (True, False)
    said = export(german, rows, "--column", "Bewertung")[1]
    assert "Not checked: who is late, who has only a draft, and whose grade is locked" in said
    for most, message in [
        ("100", "is out of 6, but 'Bewertung' in book.csv is out of 100"),
        ('"nein\nja"', "graded on a scale"),
        ("", "Not checked: the maximum"),
    ]:
        assert message in export(german.replace("6.00", most), rows, "--column", "Bewertung")[1]


def test_a_long_cell_is_kept_and_blocks_nothing(export, row):
    form = MOODLE.replace(",-", f',"<img src=""data:{"A" * 300_000}"">"')
    assert export(form, [row("Jo Roy", "13", total="2")])[0] == form.format("", "", "2")


def test_a_canvas_groups_mark_goes_to_the_member_whose_id_it_has(export, row):
    upload, said = export(CANVAS, [row("team_11", "13", total="2")])
    assert upload == CANVAS.format("", "", "2")
    assert "If that is their group, Canvas gives this mark to all its members" in said


def test_a_quiz_that_ran_a_name_into_an_id_moves_no_mark(export, row):
    form = 'Student,ID,Tiny (9)\nGuest 1,2,{}\n"Roy, Jo",12,{}\n"Müller, Zoë",13,{}\n'
    upload, said = export(form, [row("guest", "12", total="1"), row("mller_zo", "13", total="2")])
    assert (upload, "Check" in said) == (form.format("1", "", "2"), False)


def test_another_maximum_is_refused_or_scaled(export, row):
    form, rows = MOODLE.replace("6.00", "100.00"), [row("Ann Lee", "11", total="4.5")]
    assert "is out of 6, but 'Grade' in book.csv is out of 100" in export(form, rows)[1]
    del rows[0]["out_of"]
    assert export(form, rows, "--scale")[0] == form.format("75", "", "")


def test_a_lone_column_is_taken_unless_it_may_be_last_weeks(export, row):
    form, rows = "Student,ID,HW 1 (9)\nAnn,11,{}\n", [row("ann", "11", total="2")]
    second = [rows[0] | {"assignment": "2-probing"}]
    assert "cannot tell" in export(form, second)[1]
    assert "cannot tell" in export(form, rows + second, "--assignment", "tiny")[1]
    assert export(form, rows)[0] == form.format("2")


@pytest.mark.parametrize(
    ("form", "options", "message"),
    [
        (CANVAS.replace("Tiny", "one"), [], "--column one of: Quiz (8), HW: one (9)"),
        (CANVAS.replace("Quiz", "Tiny quiz"), [], "cannot tell which column"),
        (CANVAS, ["--column", "ID"], "cannot tell which column"),
        (CANVAS, ["--assignment", "2"], "assignment must be one of tiny"),
        (CANVAS, ["--out", "grades.csv"], "out must be a new file"),
        (CANVAS, ["--into", "nowhere.csv"], "there is no file nowhere.csv"),
        (CANVAS.replace(",11,0011", ",21,0021"), [], "no student of grades.csv has an id in"),
        (CANVAS.replace('Jo"', "Jo"), [], "line 6 of book.csv has a quote"),
        (MOODLE.replace("Maximum Grade", "Scale"), [], "graded on a scale"),
        (GERMAN, [], "cannot tell which column"),
        ("name,mark\nAnn,1\n", [], "no column of ids"),
        ("", [], "no column of ids"),
    ],
)
def test_what_is_unclear_is_refused(export, row, form, options, message):
    upload, said = export(form, [row("leeann", "11", total="1")], *options)
    assert upload is None
    assert message in said


@pytest.mark.slow
def test_a_week_goes_from_the_zip_to_the_gradebook(tmp_path, monkeypatch):
    monkeypatch.setattr(course, "classroom", lambda *arguments, root: classroom(*arguments))
    assert course.week(tmp_path, len(course.KINDS))[1] == []
    assert sum(bool(line[6]) for line in course.load(tmp_path / "upload.csv")[3:]) == 6
