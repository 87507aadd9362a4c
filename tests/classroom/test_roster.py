"""Each course's download gives the right students, and each student's latest attempt."""

import json
import os
import stat
import zipfile
from datetime import UTC, datetime

import pytest

from classroom.intake import archives, file_names, roster


@pytest.fixture
def find(tiny, tmp_path):
    def make(*files, saved=None):
        for name in files:
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(tiny.blank() if "blank" in name else tiny.good()))
            if not name.endswith(".ipynb") or "broken" in name:
                path.write_text("2027-03-02 10:00:00.123456 UTC")
            os.utime(path, (1e9, 1e9 + 3600 * (name == saved)))
        return roster.find(tmp_path, [tiny.assignment])[0]

    return make


@pytest.mark.parametrize(
    ("name", "student", "lms_id", "late"),
    [
        ("leeann_123_456_tiny.ipynb", "leeann", "123", False),
        ("leeann_LATE_123_456_1_2_tiny-1.ipynb", "leeann", "123", True),
        ("lee_ann_late_123_456_tiny.ipynb", "lee_ann", "123", True),
        ("slate_2027_456_LATE_tiny.ipynb", "slate", "2027", False),
        ("mu\u0308ller_9_10_a b (2).ipynb", "müller", "9", False),
        ("शर्मा_9_10_a.ipynb", "शर्मा", "9", False),
        ("leeann_123_text.html", "leeann", "123", False),
        ("LATE_anon_a1B2c_456_tiny.ipynb", "anonymous", "anon_a1B2c", True),
        ("Ann O'Lee_12_assignsubmission_file", "Ann O'Lee", "12", False),
        ("Ann Lee_12_assignsubmission_file_", "Ann Lee", "12", False),
        ("Ann Lee_12_assignsubmission_file_1_2_x.ipynb", "Ann Lee", "12", False),
        ("Participant_7_assignsubmission_onlinetext", "Participant", "7", False),
        ("Team A-Ann Lee_12_assignsubmission_file_", "Team A-Ann Lee", "12", False),
        ("Why not__12_assignsubmission_file", "Why not_", "12", False),
        ("Default group_assignsubmission_file_a_1_2_x.ipynb", "Default group", "", False),
        ("ann_1_5_Bo Roe_12_assignsubmission_file_x.ipynb", "ann", "1", False),
        ("12_501_9001_tiny.ipynb", "12", "501", False),  # a group called 12
        ("_501_9001_tiny.ipynb", "anonymous", "501", False),  # and one called ★
        ("anon_a1B2c_456_7_tiny.ipynb", "anonymous", "anon_a1B2c", False),
        ("team_1_501_9001_tiny.ipynb", "team_1", "501", False),
        ("team_1_LATE_501_9001_tiny.ipynb", "team_1", "501", True),
        ("team_1_501_text.html", "team_1", "501", False),
        ("leeann_123_456_1_newton.ipynb", "leeann", "123", False),
        ("leeann_12345_67890_20271234_hw.ipynb", "leeann", "12345", False),
        ("lee_ann501_question_88_9001_1_2_tiny.ipynb", "lee_ann", "501", False),
        ("oneil-roy_jo502_question_88_9002_a b.ipynb", "oneil-roy_jo", "502", False),
        ("_503_question_88_9003_tiny.ipynb", "anonymous", "503", False),  # 王, 芳
        ("ann_123_456_hw2_question_3_4_a.ipynb", "ann", "123", False),
        ("ann_123_456_question_3_4_a.ipynb", "ann", "123", False),
    ],
)
def test_a_course_names_the_student(name, student, lms_id, late):
    given = file_names.read_all([name])[name]
    assert (given.student, given.lms_id, given.late) == (student, lms_id, late)


@pytest.mark.parametrize("name", ["ann_12", "work_2026_03_01.ipynb", "work_2026_12_15_b.ipynb"])
def test_other_names_name_nobody(name):
    assert file_names.upload(name) is None


@pytest.mark.parametrize(
    ("classmates", "student", "lms_id"),
    [
        (["bo_310_5100_a.ipynb"], "lab", "300"),
        (["bo_5100_91000_a.ipynb"], "lab_300", "5000"),
        (["lab_301_5001_90001_a.ipynb"], "lab_300", "5000"),
        (["bo_301_5001_90001_a.ipynb", "cy_302_5002_90002_a.ipynb"], "lab", "300"),
    ],
)
def test_a_name_with_two_readings_follows_its_classmates(classmates, student, lms_id):
    name = "lab_300_5000_90000_a.ipynb"
    given = file_names.read_all([name, *classmates])[name]
    assert (given.student, given.lms_id) == (student, lms_id)


@pytest.mark.parametrize(
    ("names", "users"),
    [
        (["lab_300_5000_90000_a"], r"lab \(user 300\) or lab_300 \(user 5000\)"),
        ([f"{name}_{n}_50{n}_900{n}_a" for n, name in enumerate("abc", 1)], "or a_1"),
        (["sec_101_102_501_9001_a"], "or sec_101 .* or sec_101_102"),
    ],
)
def test_a_name_that_nothing_settles_is_refused(names, users):
    with pytest.raises(ValueError, match=f"may be from .*{users}"):
        file_names.read_all(names)


def test_the_renaming_that_a_refusal_asks_for_settles_it():
    given = file_names.read_all(["lab-300_5000_90000_a", "lab_300_5000_90000-a"])
    assert [each.lms_id for each in given.values()] == ["5000", "300"]


LAYOUTS = {
    "plain": (["ann/tiny.ipynb", "bob/work/a.ipynb"], ["ann", "bob"]),
    "canvas": (["ann_1_5_tiny.ipynb", "ann_2_6_a.ipynb"], ["ann 1", "ann 2"]),
    "moodle": (
        ["A_1_assignsubmission_file/a.ipynb", "B_2_assignsubmission_file_/a.ipynb"],
        ["A 1", "B 2"],
    ),
    "canvas groups": (
        ["team_1_2_900_a.ipynb", "team_2_1_901_a.ipynb"],
        ["team_1 2", "team_2 1"],
    ),
    "canvas quiz": (
        ["__2_question_8_91_a.ipynb", "lee_ann1_question_8_90_a.ipynb"],
        ["anonymous 2", "lee_ann 1"],
    ),
    "moodle groups": (
        [".NET_1_assignsubmission_file/a.ipynb", "Default group_assignsubmission_file/a.ipynb"],
        [".NET 1", "Default group"],
    ),
    "flat moodle": (["A_1_assignsubmission_file_tiny.ipynb"], ["A 1"]),
    "nbgrader": (
        [
            *(f"submitted/ann/tiny/{n}" for n in ("tiny.ipynb", "timestamp.txt")),
            *(f"{n}/tiny/tiny.ipynb" for n in ("source", "release", "autograded/ann")),
        ],
        ["ann"],
    ),
    "submitted": (["submitted/ann/tiny/tiny.ipynb"], ["ann"]),
    "two sections": (
        [f"{n // 2}/{'ab'[n % 2]}_{n + 1}_9_tiny.ipynb" for n in range(4)],
        ["a 1", "b 2", "a 3", "b 4"],
    ),
}


@pytest.mark.parametrize("wrapper", ["", "Week 1/", "Downloads/Week 1/"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_its_students(find, layout, wrapper):
    files, wanted = LAYOUTS[layout]
    students = find(*(wrapper + name for name in files), "__MACOSX/ann/._tiny.ipynb", ".DS_Store")
    assert [f"{student.name} {student.lms_id}".strip() for student in students] == wanted
    assert all(len(each.files["tiny"]) == 1 and not each.strays for each in students)


@pytest.mark.parametrize(
    "files",
    [
        ["ann/work/tiny.ipynb"],
        ["ann/tiny/tiny.ipynb"],
        ["ann/attempt 1/tiny.ipynb", "ann/attempt 2/tiny.ipynb"],
        ["ann/2027-01-02/tiny.ipynb", "ann/2027-01-03/tiny.ipynb"],
        ["ann/tiny.ipynb", "ann/mine/tiny.ipynb", "ann/theirs/tiny.ipynb"],
        ["ann/tiny_1_2_final.ipynb"],
        ["ann/work_20270301_101500_final.ipynb"],
    ],
)
def test_a_class_of_one_is_no_wrapper(find, files):
    assert [student.name for student in find(*files)] == ["ann"]


def test_moodles_online_text_is_the_same_students_and_is_listed(find):
    (ann,) = find("A_1_assignsubmission_file/a.ipynb", "A_1_assignsubmission_onlinetext/text.html")
    assert (ann.label, [*map(ann.shown, ann.strays)]) == (
        "A_1_assignsubmission_file",
        ["text.html"],
    )


@pytest.mark.parametrize(
    ("earlier", "later", "saved"),
    [
        ("s/t_2027-03-01-23-00.ipynb", "s/t_2027-03-02-10-00.ipynb", "s/t_2027-03-01-23-00.ipynb"),
        ("s/20270301/tiny.ipynb", "s/20270302/a.ipynb", None),
        ("s/attempt_9/tiny.ipynb", "s/attempt_10/tiny.ipynb", "s/attempt_9/tiny.ipynb"),
        ("s/tiny.ipynb", "s/z.ipynb", "s/z.ipynb"),
        ("s/tiny (1).ipynb", "s/tiny.ipynb", "s/tiny.ipynb"),
        ("s/tiny.ipynb", "s/tiny (1).ipynb", None),
        ("s/tiny-9.ipynb", "s/tiny-10.ipynb", None),
        ("s/a.ipynb", "s/tiny.ipynb", None),
        ("s/blank.ipynb", "s/z.ipynb", "s/blank.ipynb"),
        ("s/tiny broken.ipynb", "s/z.ipynb", "s/tiny broken.ipynb"),
        ("s_1_99_tiny.ipynb", "s_LATE_1_100_tiny.ipynb", "s_1_99_tiny.ipynb"),
    ],
)
def test_the_latest_attempt_comes_first(find, tmp_path, earlier, later, saved):
    student = find(earlier, later, "t/tiny.ipynb", saved=saved)[0]
    assert [file.path for file in student.files["tiny"]] == [tmp_path / later, tmp_path / earlier]


def test_lateness_comes_from_canvas_or_from_nbgraders_timestamp(find, tmp_path):
    find("ann/tiny/tiny.ipynb", "ann/tiny/timestamp.txt")
    file, due = tmp_path / "ann/tiny/tiny.ipynb", datetime(2027, 3, 2, 8, tzinfo=UTC)
    assert roster.lateness(file, due) == ["handed in late, by 2.0 h"]
    assert roster.lateness(file, due.replace(hour=11)) == roster.lateness(file, None) == []
    assert "no timestamp" in roster.lateness(tmp_path / "tiny.ipynb", due)[0]
    assert roster.lateness(tmp_path / "a_LATE_1_2_b.ipynb", None) == ["handed in late"]


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("Ann Lee", "lee_ann", True),
        ("Ann Lee", "leeann", True),
        ("Zoë", "Zoe\u0308", True),
        ("Zoë Müller", "Mueller, Zoe", True),
        ("ann", "Ann (1)", True),
        ("s007", "S7", True),
        ("ann", "anna", False),
        ("student 1", "student 10", False),
        ("1-12", "11-2", False),
        ("王芳", "李芳", False),
        ("शर्मा", "शर्मी", False),
    ],
)
def test_two_spellings(one, other, same):
    assert bool(file_names.spellings(one) & file_names.spellings(other)) == same


def pack(folder, *members):
    with zipfile.ZipFile(folder / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members:
            archive.writestr(name, content)
    (folder / "out").mkdir()
    return folder / "a.zip", folder / "out"


@pytest.mark.parametrize("name", ["../x", "a/../../x", "..\\x", "{}/x", "a/" * 30 + "x"])
def test_a_member_outside_the_folder_stops_everything(tmp_path, name):
    with pytest.raises(ValueError, match="Nothing was unpacked"):
        archives.unpack(*pack(tmp_path, ("fine", "1"), (name.format(tmp_path), "1")))
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.zip", "out"]


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_odd_members_become_plain_files(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "LARGEST", 100)
    link = zipfile.ZipInfo("link", (2027, 3, 1, 12, 0, 0))
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    members = [(link, ".."), ("a\\b", "1"), ("a/b", "2"), ("big", "x" * 999), ("ZoXX", "3")]
    archive, out = pack(tmp_path, *members, ("é" * 200 + ".ipynb", "4"))
    archive.write_bytes(archive.read_bytes().replace(b"ZoXX", "Zoë".encode()))  # with no flag
    archives.unpack(archive, out)
    assert [(out / n).read_text() for n in ("link", "a/b", "a/b (2)", "Zoë")] == ["..", *"123"]
    assert datetime.fromtimestamp((out / "link").stat().st_mtime) == datetime(2027, 3, 1, 12)
    assert (out / "big").read_bytes() == bytes(101)
    assert [path.read_text() for path in out.glob("é*.ipynb")] == ["4"]


def test_a_name_that_is_too_long_keeps_its_ids(tmp_path):
    long = [f"{'é' * 30}_12_345_{'é' * 99}.ipynb", f"{'é' * 120}_67_assignsubmission_file/a"]
    archive, out = pack(tmp_path, *((name, "") for name in long))
    archives.unpack(archive, out)
    assert {file_names.upload(path.name).lms_id for path in out.iterdir()} == {"12", "67"}


@pytest.mark.parametrize("limit", ["MOST_FILES", "MOST_BYTES"])
def test_the_limits_hold_before_anything_is_written(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(archives, limit, 1)
    with pytest.raises(ValueError, match="the limits are"):
        archives.unpack(*pack(tmp_path, ("a", "1"), ("b", "2")))
    assert not any((tmp_path / "out").iterdir())


def test_half_a_download_is_refused(tmp_path):
    archive, out = pack(tmp_path, ("a", "1" * 500))
    archive.write_bytes(archive.read_bytes()[:40])
    with pytest.raises(ValueError, match="a whole ZIP archive"):
        archives.unpack(archive, out)
