"""A student's kernel, seen from outside: start it, have it run a cell or face a check, end it."""

import codecs
import multiprocessing
import os
import subprocess
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection, Pipe, wait
from pathlib import Path
from typing import Any

from classroom.running import confinement, environment, wire
from classroom.running.judge import FaultyCheck
from classroom.running.limits import Limits, Watchdog, kill_family
from classroom.running.outputs import Outputs

_START = "from classroom.running.shell import main; main()"
_CRASHED = "it crashed the kernel"


class Stopped(Exception):
    """The kernel had to be ended. The text says why."""


class Kernel:
    """A process that runs shell.py in `folder`, for the length of a `with` block."""

    def __init__(self, folder: Path, python: Path, limits: Limits) -> None:
        self._limits = limits
        (self._orders, orders), (self._calls, calls) = Pipe(), Pipe()
        self._printed, printing = os.pipe()
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        handles = [orders.fileno(), calls.fileno()]
        self._process = subprocess.Popen(
            [python, "-u", "-c", _START, *map(str, handles)],
            cwd=folder,
            env=environment.variables(folder, python, confined=limits.confined),
            stdin=subprocess.DEVNULL,
            stdout=printing,
            stderr=printing,
            pass_fds=handles,
            process_group=0,
            preexec_fn=partial(confinement.enter, folder) if limits.confined else None,
        )
        os.set_blocking(self._printed, False)
        os.close(printing)
        orders.close()
        calls.close()

    def __enter__(self) -> "Kernel":
        said = Outputs(Limits.output)
        try:  # starting counts against no cell
            self._follow("", said, Watchdog([self._process.pid], Limits()))
        except Stopped:
            raise RuntimeError(f"Python did not start: {said.text()[-200:]}") from None
        return self

    def __exit__(self, *_: object) -> None:
        kill_family(self._process.pid)
        self._process.wait()
        os.close(self._printed)

    def run(self, code: str) -> Outputs:
        """Run a cell."""
        outputs = Outputs(self._limits.output)
        self._follow(code, outputs, Watchdog([self._process.pid], self._limits))
        return outputs

    def face(self, judge: Callable[[Connection, Connection], None]) -> tuple[Outputs, bool]:
        """Have a judge call the student's functions. Return the outputs, and its verdict."""
        outputs, (verdicts, theirs) = Outputs(self._limits.output), Pipe()
        context = multiprocessing.get_context("fork")
        process: Any = context.Process(target=judge, args=(self._calls, theirs))
        process.start()
        theirs.close()
        try:
            watchdog = Watchdog([self._process.pid, process.pid], self._limits)
            return outputs, self._follow(None, outputs, watchdog, verdicts)
        finally:
            process.kill()
            process.join()

    def _follow(
        self,
        order: str | None,
        outputs: Outputs,
        watchdog: Watchdog,
        judge: Connection | None = None,
    ) -> bool:
        """Give an order, and listen until all have said "done". Return whether the judge did."""
        speakers: list[Any] = [self._orders, judge] if judge else [self._orders]
        passed = False
        with watchdog:
            try:
                wire.send(self._orders, order)
                while speakers and self._process.poll() is None:
                    ready = wait([self._printed, *speakers], timeout=0.1)
                    self._drain(outputs, watchdog)
                    if self._orders in ready and self._hear_kernel(outputs, watchdog):
                        speakers.remove(self._orders)
                    if judge in ready and (verdict := _hear_judge(judge, outputs)) is not None:
                        speakers.remove(judge)
                        passed = verdict
            except (EOFError, OSError, ValueError, RecursionError):  # or it has sent nonsense
                watchdog.stop(_CRASHED)
            self._drain(outputs, watchdog)
        if speakers or watchdog.reason:
            raise Stopped(watchdog.reason or _CRASHED)
        return passed

    def _drain(self, outputs: Outputs, watchdog: Watchdog) -> None:
        with suppress(BlockingIOError):
            outputs.print(self._decode(os.read(self._printed, 2**20)))  # all that a pipe holds
        if outputs.too_long():
            watchdog.stop(f"it wrote more than {self._limits.output:g} MB of output")

    def _hear_kernel(self, outputs: Outputs, watchdog: Watchdog) -> bool:
        """Take one message of the kernel's, and return whether it is the last."""
        match wire.receive(self._orders):
            case ["display", dict(data), dict(metadata)]:
                outputs.display(data, metadata)
                wire.send(self._orders)
            case ["clear"]:
                outputs.clear()
                wire.send(self._orders)
            case ["error", str(name), str(text)]:
                outputs.fail(name, text)
            case ["exit"]:
                watchdog.stop("it shut the kernel down")
            case ["done"]:
                return True
        return False


def _hear_judge(judge: Any, outputs: Outputs) -> bool | None:
    """Take one message of the judge's, and return the verdict if it is one."""
    match wire.receive(judge):
        case ["passed"]:
            outputs.pass_part()
            wire.send(judge)
            return None
        case ["error", name, text]:
            outputs.fail(name, text)
            return False
        case ["faulty", text]:
            raise FaultyCheck(text)
        case verdict:
            return bool(verdict == ["done"])
