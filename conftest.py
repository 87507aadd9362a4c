"""Hands the chapters to nbval, straight from their Markdown, and its outputs to the build."""

import os
from pathlib import Path

import jupytext
import pytest
from icl_book import cache, kernels
from nbformat import from_dict
from nbformat.v4 import new_code_cell
from nbval.plugin import IPyNbFile

os.environ["ICL_MODE"] = "test"  # the kernels inherit it: a changed verdict fails
ROOT = Path(__file__).parent


class Chapter(IPyNbFile):
    """nbval reads a notebook with nbformat.read; for a chapter, Jupytext reads it."""

    def collect(self):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("nbformat.read", lambda *_, **__: self.notebook)
            self.cells = list(super().collect())
        return self.cells

    def setup(self):
        self.cache, self.before = cache.folder(ROOT, ROOT / "_build"), cache.snapshot()
        self.page = cache.notebook(self.path)
        with kernels.forked():
            super().setup()

    def teardown(self):
        """Keep the outputs of a chapter that passed whole, so that the build need not run it."""
        super().teardown()
        if all(getattr(item, "passed", False) for item in self.cells):
            code = [cell for cell in self.page.cells if cell.cell_type == "code"]
            for cell, item in zip(code, self.cells[1:-2], strict=True):
                cell.outputs = from_dict(item.test_outputs)
            report = from_dict(self.cells[-1].test_outputs)
            cache.keep(self.cache, self.path, self.page, report, self.before)


def pytest_runtest_makereport(item, call):
    if call.when == "call":
        item.passed = call.excinfo is None


def pytest_collection_modifyitems(items):
    """Start the longest test first, so that no core waits for it at the end."""
    items.sort(key=lambda item: not item.get_closest_marker("downloads"))


collect_ignore_glob = ["tests/formats/*.ipynb"]  # samples, at any depth, and not for nbval


def pytest_collect_file(file_path, parent):
    if file_path.suffix != ".md" or "chapters" not in file_path.parts:
        return None
    notebook = jupytext.read(file_path, fmt="md:myst")
    if "kernelspec" not in notebook.metadata:  # a page of prose, whose fences must not be run
        return None
    check = "from icl_support.book.figures.sliders import check_unchanged\ncheck_unchanged()"
    first, *last = map(new_code_cell, [cache.FIRST_CELL, check, cache.LAST_CELL])
    notebook.cells = [first, *notebook.cells, *last]
    chapter = Chapter.from_parent(parent, path=file_path)
    chapter.notebook = notebook
    return chapter
