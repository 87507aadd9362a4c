"""Handing jobs to a pool of local processes, or to a Dask cluster.

Either way a job runs in a fresh process. So a crash costs one run, and the thread count, on which
the rounding depends, is the same everywhere.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import suppress
from typing import Any

from icl_support import _checks

Job = dict[str, Any]
# Each job's place in the list, with its `metrics` or its `failure`, in the order that they end.
Outcomes = Generator[tuple[int, dict[str, Any]], None, None]

_COMMAND = [sys.executable, "-P", "-m", "icl_support.sweeps.job"]
_THREAD_LIMITS = ("OMP_NUM", "MKL_NUM", "OPENBLAS_NUM", "VECLIB_MAXIMUM")
_POLL_SECONDS = 0.2
_CONNECT_SECONDS = 10


def cores() -> int:
    """Return the number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def locally(jobs: Sequence[Job], at_once: int) -> Outcomes:
    """Run the jobs on this machine. Closing the generator ends those that are still running."""
    stop, pool = threading.Event(), ThreadPoolExecutor(at_once)
    try:
        futures = {pool.submit(_launch, job, stop.is_set): i for i, job in enumerate(jobs)}
        for future in as_completed(futures):
            yield futures[future], _outcome(future)
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def on_cluster(jobs: Sequence[Job], address: str, say: Callable[[str], None]) -> Outcomes:
    """Run the jobs through a Dask scheduler, which hands a dead worker's jobs to the others."""
    with _checks.extra("cluster", "scheduler"):
        import distributed
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(
            f"scheduler must be the address of a running Dask scheduler, such as tcp://HOST:8786; "
            f"got {address!r} ({error})"
        ) from error
    with client:
        if not client.nthreads():
            say("The cluster has no workers yet; waiting for some")
        futures = {client.submit(_on_worker, job, pure=False): i for i, job in enumerate(jobs)}
        for future in distributed.as_completed(futures, loop=client.loop):
            yield futures[future], _outcome(future)


def _outcome(future: Any) -> dict[str, Any]:
    try:
        return future.result()
    except (Exception, CancelledError) as error:  # such as a run whose every worker died
        return {"failure": f"{type(error).__name__}: {error}"}


def _on_worker(job: Job) -> dict[str, Any]:
    from distributed import Reschedule, Status, get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]

    # Dask cannot stop a running task, even when the sweep has gone or the worker is closing.
    def unwanted() -> bool:
        return task.state == "cancelled" or worker.status in (Status.closing, Status.closed)

    outcome = _launch(job, unwanted)
    if "failure" in outcome and unwanted():
        raise Reschedule
    return outcome


def _launch(job: Job, cancelled: Callable[[], bool]) -> dict[str, Any]:
    limits = {f"{name}_THREADS": str(job["threads"]) for name in _THREAD_LIMITS}
    with (
        tempfile.TemporaryFile() as out,
        tempfile.TemporaryFile() as log,
        subprocess.Popen(
            _COMMAND, stdin=subprocess.PIPE, stdout=out, stderr=log, env=os.environ | limits
        ) as process,
    ):
        assert process.stdin is not None
        process.stdin.write(json.dumps(job).encode() + b"\n")
        process.stdin.flush()  # and leave it open: the run ends when this pipe does
        while process.returncode is None:
            if cancelled():
                process.kill()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_SECONDS)
        out.seek(0)
        log.seek(0)
        if process.returncode == 0:
            return json.loads(out.readlines()[-1])
        errors = log.read().decode(errors="replace").strip()
    failure = errors.rpartition("\n")[2] or f"exit status {process.returncode}"
    if process.returncode < 0:
        advice = "; it may have run out of memory" if process.returncode == -9 else ""
        failure = f"killed by signal {-process.returncode}{advice}"
    return {"failure": failure, "log": errors}
