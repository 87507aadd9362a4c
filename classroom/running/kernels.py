"""Where a student's kernel runs: in a Python environment of its own, and never after the grader."""

import json
import os
import signal
import sys
import sysconfig
import tempfile
import threading
import time
import venv
from contextlib import suppress
from pathlib import Path

import psutil

_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_OWNER = "ICL_GRADING_JOB"  # every process that a job starts inherits it, even one that detaches


def confine(folder: Path) -> None:
    """Set up this process's kernels in `folder`. No mark should hang on an index or on the user."""
    _install(folder)
    os.environ["TMPDIR"] = tempfile.tempdir = str(folder)  # a killed kernel tidies nothing
    os.environ["JUPYTER_PATH"] = str(folder)  # ahead of whatever kernels the user has
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        del os.environ[name]
    os.environ.pop("MPLBACKEND", None)  # figures must come back inline
    os.environ.update(dict.fromkeys(_THREADS, "1"), IPYTHONDIR=f"{folder}/ipython")
    os.environ.update(PIP_CONFIG_FILE=os.devnull, PIP_NO_INDEX="1", UV_OFFLINE="1")
    os.environ.update(CONDA_DRY_RUN="1", CONDA_OFFLINE="1")


def _install(folder: Path) -> None:
    """Make an environment that borrows the grader's packages, and a kernel that runs in it.

    pip installs only into the environment that it runs in, and removes nothing from another.
    """
    home = folder / "environment"
    venv.create(home, symlinks=True)
    borrowed = [path for path in sys.path if path.endswith(("site-packages", "dist-packages"))]
    lines = "".join(f"import site; site.addsitedir({path!a})\n" for path in borrowed)
    Path(sysconfig.get_path("purelib", "venv", {"base": home}), "grader.pth").write_text(lines)
    command = [str(home / "bin/python"), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    settings = {"VIRTUAL_ENV": str(home), "PATH": f"{home}/bin:${{PATH}}", "PIP_PYTHON": command[0]}
    kernel = {"argv": command, "env": settings, "display_name": "Python 3", "language": "python"}
    (folder / "kernels/python3").mkdir(parents=True)
    (folder / "kernels/python3/kernel.json").write_text(json.dumps(kernel))


def adopt(grader: int, root: Path) -> None:
    """Have this process kill all that it has started as soon as `grader`, its parent, is gone."""
    os.setsid()  # so that what kills the grader's process group spares it for that
    for each in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(each, signal.SIG_DFL)
    os.environ[_OWNER] = f"{root} {os.getpid()}"

    def watch() -> None:
        while os.getppid() == grader:
            time.sleep(0.1)
        kill_all(os.getpid(), root)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def kill_all(worker: int, root: Path) -> None:
    """Kill every process that the worker has started, whether or not it is still its parent."""
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.pid != os.getpid() and process.environ().get(_OWNER) == f"{root} {worker}":
                process.kill()
