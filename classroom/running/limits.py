"""What a student's cell may use, and the thread that holds it to that."""

import threading
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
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
    """

    seconds: float = 30
    memory: float = 2000
    output: float = 20
    stops: int = 8

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if not 0 < value < inf:
                raise ValueError(f"{name} must be a positive number, got {value!r}")


class Watchdog(threading.Thread):
    """Kills a kernel that passes the limits during a `with` block. `reason` then says which."""

    def __init__(self, pid: int, limits: Limits) -> None:
        super().__init__(daemon=True)
        self.pid, self.limits = pid, limits
        self.reason: str | None = None
        self._done = threading.Event()

    def __enter__(self) -> "Watchdog":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self.join()

    def stop(self, reason: str) -> None:
        """Kill the kernel."""
        if self.reason is None:
            self.reason = reason
            kill_tree(self.pid)

    def run(self) -> None:
        with suppress(psutil.Error):  # the kernel has died, which its client will notice
            kernel = psutil.Process(self.pid)
            family = [kernel, *kernel.children(recursive=True)]
            clock, ticks = _Clock(kernel, _usage(family)[0]), 0
            while self.reason is None and not self._done.wait(_TICK):
                ticks += 1
                if ticks % 10 == 0:  # finding children reads the whole process table
                    family = [kernel, *kernel.children(recursive=True)]
                cpu, memory = _usage(family)
                if memory > 1e6 * self.limits.memory:
                    self.stop(f"it used more than {self.limits.memory:g} MB of memory")
                elif clock.read(cpu) > self.limits.seconds:
                    self.stop(f"it ran for more than {self.limits.seconds:g} s")


class _Clock:
    """The seconds that a kernel has computed or slept, but not those that it waited for a CPU."""

    def __init__(self, kernel: psutil.Process, cpu: float) -> None:
        self.kernel, self.cpu, self.time, self.spent = kernel, cpu, time.monotonic(), 0.0

    def read(self, cpu: float) -> float:
        used, passed = max(cpu - self.cpu, 0), min(time.monotonic() - self.time, 2 * _WINDOW)
        if _states_are_known():
            slept = _TICK * (self.kernel.status() not in _BUSY)
        elif passed >= _WINDOW:
            slept = passed * (used < _IDLE * passed)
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


def kill_tree(pid: int) -> None:
    """Kill a process and its descendants."""
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.Error):
                process.kill()


def _usage(family: list[psutil.Process]) -> tuple[float, int]:
    """Return the CPU seconds used so far, and the bytes held now."""
    cpu, memory = 0.0, 0
    for process in family:
        with suppress(psutil.Error):
            cpu += sum(process.cpu_times()[:4])
            memory += process.memory_info().rss
    return cpu, memory
