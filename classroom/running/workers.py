"""Do each job in a process of its own, and leave nothing of it behind, however the grader ends."""

import multiprocessing
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

import psutil

from classroom.running.limits import kill_family

Work = Callable[[Path], bytes]  # takes an empty folder


def run_all(
    works: Sequence[Work], root: Path, workers: int, patience: float
) -> Generator[tuple[int, bytes | None], None, None]:
    """Yield each work's number and what it returned: None if it died or outlasted `patience`."""
    waiting, running = list(enumerate(works)), dict[int, _Worker]()
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                number, work = waiting.pop(0)
                running[number] = _Worker(work, root)
            wait([worker.results for worker in running.values()], timeout=1)
            for number, worker in list(running.items()):
                if worker.is_over(patience):
                    result = worker.result()
                    running.pop(number).end()
                    yield number, result
    finally:
        for worker in running.values():
            worker.end()


class _Worker:
    def __init__(self, work: Work, root: Path) -> None:
        context = multiprocessing.get_context("fork")  # so that everything is imported only once
        self.folder, self.start = Path(tempfile.mkdtemp(dir=root)), time.monotonic()
        self.results, theirs = context.Pipe(duplex=False)
        self.process: Any = context.Process(target=self._main, args=(work, theirs, os.getpid()))
        self.process.start()
        theirs.close()

    def is_over(self, patience: float) -> bool:
        late = time.monotonic() - self.start > patience
        return late or not self.process.is_alive() or self.results.poll()

    def result(self) -> bytes | None:
        with suppress(EOFError, OSError):
            return self.results.recv_bytes() if self.results.poll() else None
        return None

    def end(self) -> None:
        kill_family(self.process.pid)
        self._sweep(self.process.pid)
        self.process.join()
        # Unlike shutil, rm copes with folders that are nested without end.
        subprocess.run(["rm", "-rf", self.folder], stderr=subprocess.DEVNULL, check=False)

    def _main(self, work: Work, results: Connection, grader: int) -> None:
        os.setsid()  # what kills the grader's process group must leave it time to sweep
        for each in (signal.SIGHUP, signal.SIGTERM):
            signal.signal(each, signal.SIG_DFL)
        silence = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1, 2):
            os.dup2(silence, stream)
        threading.Thread(target=self._follow, args=(grader,), daemon=True).start()
        results.send_bytes(work(self.folder))

    def _follow(self, grader: int) -> None:
        while os.getppid() == grader:
            time.sleep(0.1)
        self._sweep(os.getpid())
        os.killpg(0, signal.SIGKILL)

    def _sweep(self, session: int) -> None:
        """Kill the groups that a worker has started. Only unconfined code can leave its session."""
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                group, inside = os.getpgid(process.pid), os.getsid(process.pid) == session
                if group != session and (
                    inside or process.environ().get("HOME") == str(self.folder)
                ):
                    os.killpg(group, signal.SIGKILL)
