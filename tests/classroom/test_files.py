"""What `grade` and `export` write is as private as the table, and whole even on a full disk."""

import json
import os
import resource
import stat
from contextlib import contextmanager

import pytest

from classroom.__main__ import main
from classroom.grades.entries import Entry, enter
from classroom.grades.table import Table
from classroom.running.scoring import Result
from tests.classroom.lines import save

HTML = "<p>" + "Their work. " * 5000


@pytest.fixture
def path(tmp_path):
    before = os.umask(0o022)
    yield tmp_path / "grades.csv"
    os.umask(before)


@pytest.fixture
def write(tiny, path):
    """Do what `grade` does once the students' code has run."""
    result = Result({"q1": 1, "q2": 2, "derivation": None}, html=HTML)
    stored = Table(path).private_folder("cache") / "result.json"
    stored.write_text(json.dumps(vars(result)))

    def run(*names):
        Table(path).private_folder("cache")
        entries = [Entry(n, "", "tiny", n, status="graded", stored=stored.name) for n in names]
        return enter(entries, [tiny.assignment], Table(path), keep_lateness=True, report=print)

    return run


@contextmanager
def disk_full_at(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        with pytest.raises(OSError, match=r"File too large: '.*grades"):
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def contents(folder):
    return {each: each.read_bytes() for each in folder.rglob("*") if each.is_file()}


@pytest.mark.parametrize(("mode", "folders"), [(0o600, 0o700), (0o640, 0o750), (0o644, 0o755)])
def test_pages_cache_copies_and_upload_follow_the_table(write, path, mode, folders):
    write("ann"), write("bob")
    path.chmod(mode)
    before = contents(path.parent)
    write("cy")
    book, upload = path.with_name("book.csv"), path.with_name("up.csv")
    book.write_text("Student,ID,SIS Login ID,Tiny (9)\nAnn,1,ann,\n")
    assert main(["export", str(path), "--into", str(book), "--out", str(upload)]) == 0
    modes = {each.name: stat.S_IMODE(each.stat().st_mode) for each in path.parent.glob("grades-*")}
    assert modes == dict.fromkeys(["grades-cache", "grades-copies", "grades-feedback"], folders)
    new = contents(path.parent).keys() - before.keys() - {book}
    assert [stat.S_IMODE(each.stat().st_mode) for each in new] == [mode] * 4


def test_a_full_disk_cuts_no_page_and_the_same_run_then_works(write, path):
    (ann,) = write("ann")
    page = path.parent / ann.feedback
    old = page.read_bytes()
    save(path, [ann.line() | {"comment": "First line\nsecond line"}])
    with disk_full_at(len(HTML) // 2):
        write("ann", "bob")
    assert contents(path.with_name("grades-feedback")) == {page: old}
    write("ann", "bob")
    pages = contents(path.with_name("grades-feedback"))
    assert [text.endswith(b"</html>\n") for text in pages.values()] == [True, True]
    assert b"First line\nsecond line" in pages[page]


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("room", [-10, 10])  # for the copy, but not for another row
def test_a_full_disk_cuts_neither_the_table_nor_its_copy(write, path, linked, room):
    write("ann")
    old = path.read_bytes()
    if linked:  # so that it is written in place
        os.link(path, path.with_name("shared.csv"))
    with disk_full_at(len(old) + room):
        write("bob")
    copies = contents(path.with_name("grades-copies"))
    assert (path.read_bytes(), [*copies.values()]) == (old, [old] if room > 0 else [])
    write("bob")
    assert [row.student for row in Table(path).rows.values()] == ["ann", "bob"]
