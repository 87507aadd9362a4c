"""Run ruff on the chapters' code, as notebooks. `make lint` calls this."""

import subprocess
import sys
from pathlib import Path

import jupytext

status = 0
for path in sorted(Path("chapters").rglob("*.md")):
    if b"\nkernelspec:" in path.read_bytes() and ".ipynb_checkpoints" not in path.parts:
        notebook = jupytext.writes(jupytext.read(path, fmt="md:myst"), fmt="ipynb")
        check = ["check", "--quiet", "--stdin-filename", str(path.with_suffix(".ipynb"))]
        ruff = subprocess.run([sys.executable, "-m", "ruff", *check], input=notebook.encode())
        status |= ruff.returncode
sys.exit(status)
