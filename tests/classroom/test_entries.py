"""Marks stay with their student from one run to the next, and from the released table."""

import json
import shutil
from pathlib import Path

import pytest

from benchmarks import grading as made_up
from classroom.__main__ import main
from tests.classroom.commands import classroom
from tests.classroom.lines import save

pytestmark = pytest.mark.slow
FORMATS = Path(__file__).parents[1] / "formats"


@pytest.fixture
def grade(tiny, tmp_path):
    def run(*options):
        out = tmp_path / "grades.csv"
        result = classroom("grade", tmp_path / "submissions", "--out", out, *tiny.options, *options)
        assert result.returncode == 0, result.stderr
        return made_up.read_rows(out)

    return run


def hand_in(folder, name, notebook):
    (folder / "submissions" / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / "submissions" / name).write_text(json.dumps(notebook))


def test_the_released_table_changes_only_where_a_zero_was_an_accident(grade, tmp_path):
    shutil.copytree(FORMATS / "grades-v1", tmp_path, dirs_exist_ok=True)
    (tmp_path / "book.csv").write_text("Identifier,Grade\nParticipant 12,\n")
    paths = [str(tmp_path / name) for name in ("grades.csv", "book.csv", "up.csv")]
    assert main(["export", paths[0], "--into", paths[1], "--out", paths[2]]) == 0
    assert (tmp_path / "up.csv").read_text() == "Identifier,Grade\nParticipant 12,5.5\n"

    before, after = made_up.read_rows(tmp_path / "grades.csv"), grade()
    changes = {
        name: {
            column: new[column]
            for column in old
            if column != "record" and new[column] != old[column]
        }
        for (name, old), new in zip(before.items(), after.values(), strict=True)
    }
    note = changes["above"].pop("notes")
    assert "may be in cell" in note
    assert "the automatic derivation has changed from 0" in note
    assert {name: found for name, found in changes.items() if found} == {
        "above": {"derivation": "", "total": "", "needs_human": "derivation review"},
        "Ann Lee_12_assignsubmission_file": {"student": "Ann Lee"},
    }
    assert grade() == after


def test_the_table_of_release_18baafd_stays_as_it_is(grade, tmp_path):
    shutil.copytree(FORMATS / "grades-v1-canvas", tmp_path, dirs_exist_ok=True)
    before = made_up.read_rows(tmp_path / "grades.csv")
    assert [row["total"] for row in before.values()] == ["5", "0", "4", "3", "6", "4"]
    assert grade() == before
    # This student's file is gone, so their row is added up from that release's cache.
    save(tmp_path / "grades.csv", (before | {"gone": before["gone"] | {"q2": "1"}}).values())
    assert grade()["gone"]["total"] == "4"


def test_a_renamed_folder_is_noticed_and_no_page_names_a_classmate(tiny, grade, tmp_path):
    hand_in(tmp_path, "Zoë Lee/tiny.ipynb", tiny.good())
    save(tmp_path / "grades.csv", [grade()["Zoë Lee"] | {"derivation": "2"}])
    (tmp_path / "submissions/Zoë Lee").rename(tmp_path / "submissions/lee_zoe")
    rows = grade()
    assert rows["Zoë Lee"]["derivation"] == "2"
    assert rows["lee_zoe"]["notes"] == "may be the same student as Zoë Lee"
    assert "Zoë" not in (tmp_path / rows["lee_zoe"]["feedback"]).read_text(encoding="utf-8")
    save(tmp_path / "grades.csv", [rows["Zoë Lee"] | {"student": "lee_zoe"}])
    assert [(name, row["total"]) for name, row in grade().items()] == [("lee_zoe", "5")]


def test_a_wrong_upload_or_a_new_name_moves_no_mark(tiny, grade, tmp_path):
    shutil.copytree(tiny.options[1], tmp_path / "sources")
    text = (tmp_path / "sources/tiny.md").read_text(encoding="utf-8")
    (tmp_path / "sources/other.md").write_text(
        text.replace("double", "twice").replace("square", "times"), encoding="utf-8"
    )
    other = json.loads(
        json.dumps(tiny.good()).replace("double", "twice").replace("square", "times")
    )
    for name, notebook in {
        "a_1_5_x": tiny.good(),
        "b_2_6_x": tiny.blank(),
        "c_3_7_x": other,
    }.items():
        hand_in(tmp_path, f"{name}.ipynb", notebook)
    rows = grade("--sources", tmp_path / "sources")
    assert {row["assignment"] for row in rows.values()} == {"tiny"}
    assert (rows["c"]["status"], rows["c"]["notes"]) == ("missing", "unmatched: c_3_7_x.ipynb")
    save(tmp_path / "grades.csv", [rows["a"] | {"derivation": "2"}])
    (tmp_path / "submissions/a_1_5_x.ipynb").rename(tmp_path / "submissions/wed_1_5_x.ipynb")
    rows = grade("--sources", tmp_path / "sources")
    assert (list(rows), rows["wed"]["total"]) == (["wed", "b", "c"], "5")
    (tmp_path / "submissions/b_2_6_x.ipynb").unlink()
    with pytest.raises(AssertionError, match="say which to grade with --assignment"):
        grade("--sources", tmp_path / "sources")


def test_a_file_that_is_gone_takes_no_mark_with_it(tiny, grade, tmp_path):
    hand_in(tmp_path, "ann/tiny.ipynb", tiny.good())
    before = grade()
    (tmp_path / "submissions/ann/tiny.ipynb").unlink()
    assert grade("--assignment", "tiny") == before


def test_two_downloads_add_up_in_either_order(tiny, grade, tmp_path):
    first = {"a_1_5_x.ipynb": tiny.good(), "b_2_6_x.ipynb": tiny.blank(), "c_3_text.html": {}}
    late = {"b_LATE_2_8_x.ipynb": tiny.good(), "c_LATE_3_9_x.ipynb": tiny.good()}
    rows = {}
    for mark, files in enumerate([first, late, first]):
        shutil.rmtree(tmp_path / "submissions", ignore_errors=True)
        for name, notebook in files.items():
            hand_in(tmp_path, name, notebook)
        if rows:
            save(tmp_path / "grades.csv", [r | {"derivation": f"{mark}"} for r in rows.values()])
        rows = grade()
        for row in rows.values() if mark else []:
            assert row["total"] == f"{3 + mark}"
            assert f">{3 + mark} / 6" in (tmp_path / row["feedback"]).read_text(encoding="utf-8")
    assert "late" in rows["b"]["notes"]


def test_lateness_stays_without_the_deadline(tiny, grade, tmp_path):
    hand_in(tmp_path, "ann/tiny/tiny.ipynb", tiny.good())
    (tmp_path / "submissions/ann/tiny/timestamp.txt").write_text("2027-03-02 10:00:00.1 UTC")
    rows = grade("--due", "2027-03-02T09:00+01:00")
    assert (rows["ann"]["notes"], grade()) == ("handed in late, by 2.0 h", rows)
    assert grade("--due", "2027-03-03")["ann"]["notes"] == ""
