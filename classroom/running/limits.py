"""What a student's cell may use, and the thread that holds it to that."""

import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from math import inf

import psutil

_TICK = 0.05
_WINDOW, _IDLE = 0.5, 0.05  # a process is asleep if it gets under this share of so many seconds
_BUSY = (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)


@dataclass(frozen=True)
class Limits:
    """Limits on one submission.

    Attributes:
        seconds: Time that a cell may spend computing or sleeping. Waiting for a busy CPU is free,
            so that the machine's load does not change a grade.
        memory: Megabytes that the kernel and its child processes may hold.
        output: Megabytes that a cell may print or display.
        stops: Cells that may be stopped before the submission counts as not scored.
        confined: Whether its code is shut in, as confinement.py does it.
    """

    seconds: float = 30
    memory: float = 2000
    output: float = 20
    stops: int = 8
    confined: bool = True

    def __post_init__(self) -> None:
        for name in ("seconds", "memory", "output", "stops"):
            if not 0 < (value := getattr(self, name)) < inf:
                raise ValueError(f"{name} must be a positive number, got {value!r}")


class Watchdog(threading.Thread):
    """Kills processes that pass the limits during a `with` block. `reason` then says which.

    They are a kernel and any judge of it. The two take turns, and share the cell's allowance.
    """

    def __init__(self, pids: list[int], limits: Limits) -> None:
        super().__init__(daemon=True)
        self.pids, self.limits = pids, limits
        self.reason: str | None = None
        self._done = threading.Event()

    def __enter__(self) -> "Watchdog":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self.join()

    def stop(self, reason: str) -> None:
        """Kill the processes."""
        if self.reason is None:
            self.reason = reason
            for pid in self.pids:
                kill_family(pid)

    def run(self) -> None:
        with suppress(psutil.Error):  # the kernel has died, which its client will notice
            watched = [psutil.Process(pid) for pid in self.pids]
            family = _family(watched)
            clock, ticks = _Clock(watched, _cpu(family)), 0
            shared = _memory([psutil.Process()])  # a judge is a fork of this process
            while self.reason is None and not self._done.wait(_TICK):
                ticks += 1
                if ticks % 10 == 0:  # finding children reads the whole process table
                    family = _family(watched)
                cpu, memory = _cpu(family), _memory(family) - min(_memory(watched[1:]), shared)
                if memory > 1e6 * self.limits.memory:
                    self.stop(f"it used more than {self.limits.memory:g} MB of memory")
                elif clock.read(cpu) > self.limits.seconds:
                    self.stop(f"it ran for more than {self.limits.seconds:g} s")


class _Clock:
    """The seconds that processes have computed or all slept, but not those of waiting for a CPU."""

    def __init__(self, watched: list[psutil.Process], cpu: float) -> None:
        self.watched, self.cpu, self.time, self.spent = watched, cpu, time.monotonic(), 0.0

    def read(self, cpu: float) -> float:
        used, passed = max(cpu - self.cpu, 0), min(time.monotonic() - self.time, 2 * _WINDOW)
        if _states_are_known():
            slept = 0 if any(each.status() in _BUSY for each in self.watched) else _TICK
        elif passed >= _WINDOW:
            slept = passed if used < _IDLE * passed else 0
        else:
            return self.spent
        self.spent += max(used, slept)
        self.cpu, self.time = self.cpu + used, time.monotonic()
        return self.spent


@cache
def _states_are_known() -> bool:
    """On macOS, psutil calls every process running (its issues 1754 and 2675)."""
    states = (process.info["status"] for process in psutil.process_iter(["status"]))
    return psutil.STATUS_SLEEPING in states


def kill_family(pid: int) -> None:
    """Kill a process, its descendants, and the group that it leads."""
    with suppress(psutil.Error):
        for process in _family([psutil.Process(pid)]):
            with suppress(psutil.Error):
                process.kill()
    with suppress(OSError):
        os.killpg(pid, signal.SIGKILL)


def _family(roots: list[psutil.Process]) -> list[psutil.Process]:
    return [each for root in roots for each in (root, *root.children(recursive=True))]


def _cpu(processes: list[psutil.Process]) -> float:
    return _total(processes, lambda process: sum(process.cpu_times()[:4]))


def _memory(processes: list[psutil.Process]) -> float:
    return _total(processes, lambda process: process.memory_info().rss)


def _total(processes: list[psutil.Process], measure: Callable[[psutil.Process], float]) -> float:
    total = 0.0
    for process in processes:
        with suppress(psutil.Error):
            total += measure(process)
    return total
