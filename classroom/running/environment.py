"""The scratch folder in which a hand-in runs, with a Python environment of its own."""

import os
import shutil
import sysconfig
import venv
from pathlib import Path

from classroom.running import confinement

ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
_PROGRAM = ("running/shell.py", "running/wire.py", "handout/checks.py")  # what runs in the kernel


def install(folder: Path) -> Path:
    """Make an environment that borrows the grader's packages, and return its Python.

    pip installs only into the environment that it runs in, and removes nothing from another.
    """
    home = folder / ".environment"
    venv.create(home, symlinks=True)
    own = Path(sysconfig.get_path("purelib", "venv", {"base": home}))
    lines = (f"import site; site.addsitedir({path!a})\n" for path in confinement.packages())
    (own / "grader.pth").write_text("".join(lines))
    (own / "icl_support").symlink_to(confinement.PACKAGE)  # the clone around it is unreadable
    for name in _PROGRAM:
        (own / "classroom" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(Path(__file__).parents[1] / name, own / "classroom" / name)
    return home / "bin/python"


def variables(folder: Path, python: Path, *, confined: bool) -> dict[str, str]:
    """Return a kernel's environment variables. No mark should hang on an index or on the user."""
    inherited = {} if confined else os.environ
    return {
        **{name: text for name, text in inherited.items() if not name.startswith(("PIP_", "UV_"))},
        **dict.fromkeys(["HOME", "TMPDIR"], str(folder)),
        **dict.fromkeys(["PIP_NO_INDEX", "UV_OFFLINE", "CONDA_DRY_RUN", "CONDA_OFFLINE"], "1"),
        **ONE_THREAD,
        "PATH": f"{python.parent}:{inherited.get('PATH', '/usr/bin:/bin')}",
        "VIRTUAL_ENV": str(python.parents[1]),
        "PIP_PYTHON": str(python),
        "PIP_CONFIG_FILE": os.devnull,
        "IPYTHONDIR": f"{folder}/.ipython",
        "MPLBACKEND": "module://matplotlib_inline.backend_inline",
        "MPL_IGNORE_SYSTEM_FONTS": "1",
        "PYTHONUTF8": "1",
        "USER": "student",
    }
