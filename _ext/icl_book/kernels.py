"""Kernels for the chapters, forked from one process that has already imported the libraries.

That saves each chapter several seconds. The package itself is not among them, so a kernel still
shows which of its files a chapter needs.
"""

import multiprocessing
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any
from unittest.mock import patch

_SETTINGS = {
    "OMP_NUM_THREADS": "1",
    # glibc would give each large array back to the system, and fault its pages in again.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**27),
}


@contextmanager
def forked() -> Iterator[None]:
    """Have the kernels that Jupyter starts meanwhile forked, on Linux, where that is safe."""
    # The server takes no notice of our `sys.path`, and silently skips what it cannot import.
    paths = [os.environ.get("PYTHONPATH"), str(Path(__file__).parents[1])]
    found = {"PYTHONPATH": os.pathsep.join(filter(None, paths))}
    with patch.dict(os.environ, _SETTINGS | dict(os.environ) | found):
        if sys.platform != "linux":
            yield
            return
        multiprocessing.set_forkserver_preload(["icl_book.libraries"])
        with patch("jupyter_client.provisioning.local_provisioner.launch_kernel", _Kernel):
            yield


class _Kernel:
    """A forked kernel, with as much of `subprocess.Popen` as Jupyter uses."""

    stdin = stdout = stderr = None

    def __init__(self, command: list[str], *, env: dict[str, str], cwd: str, **_: Any) -> None:
        arguments = ["--quiet", *command[command.index("-f") :]], env, cwd
        self._process = multiprocessing.get_context("forkserver").Process(
            None, _run, args=arguments
        )
        self._process.start()
        self.pid = int(self._process.pid or 0)
        # Jupyter stops a kernel by signalling its group, which must by then be another than ours.
        while os.getpgid(self.pid) != self.pid:
            time.sleep(0.01)

    def poll(self) -> int | None:
        return self._process.exitcode

    def wait(self) -> int | None:
        self._process.join()
        return self._process.exitcode

    def send_signal(self, number: int) -> None:
        if self._process.is_alive():
            os.kill(self.pid, number)


def _run(arguments: list[str], environment: dict[str, str], folder: str) -> None:
    from ipykernel.kernelapp import IPKernelApp

    os.setsid()
    multiprocessing.set_start_method("fork", force=True)  # or tqdm's lock outlives the kernel
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    threading.Thread(target=_end_with, args=[multiprocessing.parent_process()], daemon=True).start()
    IPKernelApp.launch_instance(arguments)


def _end_with(parent: BaseProcess) -> None:
    parent.join()
    os._exit(1)
