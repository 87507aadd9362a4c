"""Run the chapters that the cache lacks, side by side, before Sphinx reads them one by one."""

import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import psutil
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError
from nbformat import NotebookNode, v4
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.errors import ExtensionError
from sphinx.util import logging

from icl_book import cache, kernels
from icl_support import _memory
from icl_support.sweeps import executors

_CHAPTER_BYTES = 1e9  # a chapter's budget
_logger = logging.getLogger(__name__)


def workers() -> int:
    """Return how many chapters to run at a time: one for each core, as far as memory allows."""
    free = min(psutil.virtual_memory().available, _memory.total() - _CHAPTER_BYTES)  # less Sphinx
    return max(min(executors.cores(), int(free / _CHAPTER_BYTES)), 1)


def _used(env: BuildEnvironment) -> dict[str, cache.Digests]:
    """Return what each chapter had used when Sphinx last read it."""
    return vars(env).setdefault("icl_used", {})


def _outdated(app: Sphinx, env: BuildEnvironment, *_: set[str]) -> list[str]:
    now = cache.snapshot()
    return [page for page, used in _used(env).items() if cache.changed(used, now)]


def _warm(app: Sphinx, env: BuildEnvironment, pages: list[str]) -> None:
    folder, now = Path(app.config.nb_execution_cache_path), cache.snapshot()
    paths = {page: Path(env.doc2path(page)) for page in pages}
    notebooks = {page: found for page in pages if (found := cache.notebook(paths[page]))}
    missing = {
        paths[page]: notebook
        for page, notebook in notebooks.items()
        if (used := cache.used_by(folder, notebook)) is None or cache.changed(used, now)
    }
    with kernels.forked():
        failures = _run_all(missing, folder, now, app.config.nb_execution_timeout)
    if failures:
        raise ExtensionError("\n\n".join(failures))
    _used(env).update({page: cache.used_by(folder, nb) or {} for page, nb in notebooks.items()})


def _run_all(
    notebooks: dict[Path, NotebookNode], folder: Path, before: cache.Digests, timeout: int
) -> list[str]:
    """Run notebooks into the cache, and return the errors of those that fail."""
    pool, failures = ThreadPoolExecutor(workers()), []
    # The longest first, so that no core waits long for the other at the end
    order = sorted(notebooks, key=lambda path: -path.stat().st_size)
    jobs = {pool.submit(_run, notebooks[path], path, timeout): path for path in order}
    try:
        for job in as_completed(jobs):
            path = jobs[job]
            try:
                report, seconds = job.result()
            except (CellExecutionError, CellTimeoutError) as error:
                _logger.info("%s failed", path.stem)
                failures.append(f"{path.name}: {error}")
                continue
            cache.keep(folder, path, notebooks[path], report, before)
            _logger.info("%s ran in %.0f s", path.stem, seconds)
    finally:
        pool.shutdown(cancel_futures=True)  # so that Ctrl-C does not wait for the whole book
    return failures


def _run(notebook: NotebookNode, path: Path, timeout: int) -> tuple[list[NotebookNode], float]:
    """Execute a notebook in place, on one thread. Return its kernel's report, and the seconds."""
    start, own = time.perf_counter(), notebook.cells
    last = v4.new_code_cell(cache.LAST_CELL)
    notebook.cells = [v4.new_code_cell(cache.FIRST_CELL), *own, last]
    client = NotebookClient(
        notebook, timeout=timeout, record_timing=False, shutdown_kernel="immediate"
    )
    client.execute(cwd=str(path.parent))
    notebook.cells = own
    return last.outputs, time.perf_counter() - start


def register(app: Sphinx) -> None:
    """Connect to Sphinx."""
    app.connect("env-get-outdated", _outdated)
    app.connect("env-before-read-docs", _warm)
