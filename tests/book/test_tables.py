import json

import numpy as np
import pandas as pd
import pytest

from icl_support import book
from icl_support.book import tables
from tests.chapters.code import CHAPTERS

JOBS = [{"size": 2, "kind": "‖x‖"}, {"size": 3, "kind": "b"}]


@pytest.fixture
def calls(monkeypatch, tmp_path):
    monkeypatch.setattr(tables, "_FOLDER", tmp_path)
    return []


def thirds(calls, stop_at=None):
    def run(size, kind):
        if size == stop_at:
            raise KeyboardInterrupt
        calls.append(size)
        return pd.DataFrame({"row": np.arange(size), "third": np.arange(size) / 3})

    return run


def test_a_table_is_made_once_resumes_and_reads_back_the_same(calls, monkeypatch):
    monkeypatch.setenv("ICL_MAKE_TABLE", "toy")
    with pytest.raises(KeyboardInterrupt):
        book.shipped_table("toy", thirds(calls, stop_at=3), JOBS)
    made = book.shipped_table("toy", thirds(calls), JOBS)
    monkeypatch.delenv("ICL_MAKE_TABLE")
    pd.testing.assert_frame_equal(book.shipped_table("toy", thirds(calls), JOBS), made)
    assert calls == [2, 3]
    assert made.kind.tolist() == ["‖x‖"] * 2 + ["b"] * 3
    np.testing.assert_allclose(made.third, made.row / 3, rtol=1e-4)


def test_a_missing_job_stops_the_build(calls, monkeypatch):
    monkeypatch.setenv("ICL_MAKE_TABLE", "another")
    with pytest.raises(ValueError, match=r"lacks the job \{'size': 2.*make table NAME=toy"):
        book.shipped_table("toy", thirds(calls), JOBS)
    assert calls == []


def test_a_changed_recipe_is_noticed_but_a_newer_setting_is_not(calls, monkeypatch):
    monkeypatch.setenv("ICL_MAKE_TABLE", "toy")
    book.shipped_table("toy", thirds(calls), JOBS, recipe={"lr": 0.1})
    monkeypatch.delenv("ICL_MAKE_TABLE")
    book.shipped_table("toy", thirds(calls), JOBS, recipe={"lr": 0.1, "newer": 0})
    with pytest.raises(ValueError, match="from another recipe"):
        book.shipped_table("toy", thirds(calls), JOBS, recipe={"lr": 1.0})
    assert calls == [2, 3]
    monkeypatch.delenv("ICL_MODE")
    book.shipped_table("toy", thirds(calls), JOBS, recipe={"lr": 1.0})
    assert calls == [2, 3, 2, 3]


def test_a_reader_gets_a_new_job_run_and_nothing_is_written(calls, monkeypatch, tmp_path):
    monkeypatch.delenv("ICL_MODE")
    assert len(book.shipped_table("toy", thirds(calls), JOBS)) == 5
    assert list(tmp_path.iterdir()) == []


def test_each_shipped_table_has_one_chapter_and_holds_each_job_once():
    chapters = [path.read_text("utf-8") for path in CHAPTERS.rglob("*.md")]
    paths = list(tables._FOLDER.glob("*.json"))
    assert paths
    for path in paths:
        assert len([text for text in chapters if f'shipped_table("{path.stem}"' in text]) == 1
        stored = json.loads(path.read_text("utf-8"))
        jobs = [json.dumps(entry["job"], sort_keys=True) for entry in stored["runs"]]
        assert (stored["version"], len(set(jobs))) == (1, len(jobs)), path.name
