"""nbgrader's Execute step, changed so that a bad cell costs only itself.

On its own, nbgrader loses the whole notebook to a dead kernel or to a loop that ignores its
interrupt. Here such a cell is recorded as an error, and the rest runs again in a new kernel.
"""

import os
import signal
from contextlib import suppress
from typing import Any

from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode, v4
from nbgrader.preprocessors import Execute
from nbgrader.utils import is_grade
from traitlets import Dict

from classroom.running.limits import Limits, Watchdog

STOPPED = "CellStopped"
CUT = "[The rest of this cell's output is cut.]"
_KEPT_TEXT, _KEPT_DISPLAYS = 20_000, 2_000_000  # characters per cell


class _Restart(Exception):
    pass


class GuardedExecute(Execute):
    """Runs a notebook within `limits`. A stopped cell's one output is an error named `STOPPED`."""

    limits = Dict(help="The fields of a Limits.").tag(config=True)

    def preprocess(self, nb: NotebookNode, resources: Any = None, km: Any = None) -> Any:
        self._limits = Limits(**self.limits)
        self._settled: set[int] = set()
        # The watchdog keeps the time. nbclient's own limits would trip on a busy machine.
        self.timeout, self.startup_timeout, self.iopub_timeout = None, 600, 600
        self.shutdown_kernel, self.store_widget_state = "immediate", False
        for _ in range(self._limits.stops + 1):
            with suppress(_Restart):
                return super().preprocess(nb, resources)
        raise RuntimeError(f"too many cells had to be stopped; the last because {self._reason}")

    def preprocess_cell(self, cell: NotebookNode, resources: Any, index: int) -> Any:
        if cell.cell_type != "code" or index in self._settled:
            return cell, resources
        pid = self.km.provisioner.pid
        self._sizes = {"text": 0, "displays": 0, "all": 0}
        with Watchdog(pid, self._limits) as self._watchdog:
            try:
                super().preprocess_cell(cell, resources, index)
            except DeadKernelError:
                self._watchdog.stop("it crashed the kernel")
        if self._watchdog.reason:
            self._reason = self._watchdog.reason
            with suppress(OSError):  # what a crashed kernel had started
                os.killpg(pid, signal.SIGKILL)
            cell.outputs = [v4.new_output("error", ename=STOPPED, evalue=self._reason)]
            self._settled.add(index)
            raise _Restart
        if is_grade(cell):  # a check defines nothing, so a new kernel can do without it
            self._settled.add(index)
        return cell, resources

    def on_cell_executed(self, **kwargs: Any) -> None:
        super().on_cell_executed(**kwargs)
        # After exit() the kernel lives for a moment, and the next cell would take the blame.
        payloads = kwargs["execute_reply"]["content"].get("payload", [])
        if any(payload.get("source") == "ask_exit" for payload in payloads):
            self._watchdog.stop("it shut the kernel down")

    def process_message(self, msg: dict[str, Any], cell: NotebookNode, cell_index: int) -> Any:
        kind, content = msg["msg_type"], msg["content"]
        if kind.startswith("comm"):  # widgets, whose outputs could swallow a check's error
            return None
        if kind in ("stream", "display_data", "update_display_data", "execute_result"):
            text = kind == "stream"
            size = len(content["text"] if text else str(content["data"]))
            share, room = ("text", _KEPT_TEXT) if text else ("displays", _KEPT_DISPLAYS)
            room -= self._sizes[share]
            self._sizes[share] += size
            self._sizes["all"] += size
            if self._sizes["all"] > 1e6 * self._limits.output:
                self._watchdog.stop(f"it wrote more than {self._limits.output:g} MB of output")
            if room < 0:
                return None
            if size > room:
                kept = content["text"][:room] if text else ""
                cell.outputs.append(v4.new_output("stream", text=f"{kept}\n{CUT}"))
                return None
            if text:  # nbgrader would fail a correct answer for a warning or a progress bar
                content["name"] = "stdout"
        return super().process_message(msg, cell, cell_index)
