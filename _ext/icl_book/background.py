"""Work for the core that is idle while Sphinx writes the pages."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from sphinx.application import Sphinx


def while_writing(app: Sphinx, job: Callable[[Sphinx], None]) -> None:
    """Start a job once the pages are read. The build waits for it, and fails if it does."""
    started: list[Future[None]] = []

    def start(*_: object) -> None:
        started.append(ThreadPoolExecutor(1).submit(job, app))

    def wait(*_: object) -> None:
        while started:
            started.pop().result()

    app.connect("env-updated", start)
    app.connect("build-finished", wait, priority=800)
