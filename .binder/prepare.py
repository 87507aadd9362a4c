"""Readies this environment's JupyterLab for the book. Binder and `make lab` both run it."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

from icl_support.cli import main

ROOT = Path(__file__).parents[1]
LINKED = ("chapters", "docs", "icl_support", "sweeps")  # none holds an assignment's solution


def configure(data: Path) -> None:
    """Have the Jupyter with this data folder show Markdown rendered, and chapters as notebooks."""
    overrides = data / "lab/settings/overrides.json"
    settings = json.loads(overrides.read_bytes()) if overrides.exists() else {}
    viewers = {"markdown": "Markdown Preview", "icl-chapter": "Jupytext Notebook"}
    settings["@jupyterlab/docmanager-extension:plugin"] = {"defaultViewers": viewers}

    pages = sorted(ROOT.glob("chapters/**/*.md"))
    names = [re.escape(page.name) for page in pages if b"\nkernelspec:" in page.read_bytes()]
    script = (ROOT / ".binder/chapters.js").read_text(encoding="utf-8")
    pattern = json.dumps(f"^({'|'.join(names)})$")
    build = {"_build": {"load": "static/chapters.js", "extension": "./extension"}}
    package = {"name": "icl-chapters", "version": "1.0.0", "jupyterlab": build}
    extension = data / "labextensions/icl-chapters"
    for path, text in {
        overrides: json.dumps(settings, indent=2),
        extension / "package.json": json.dumps(package),
        extension / "static/chapters.js": f"{{\nconst PATTERN = {pattern};\n{script}}}\n",
    }.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")


def link(folder: Path) -> None:
    """Link a reader's part of the clone into the notebooks' folder, which `make lab` serves."""
    for name in LINKED:
        if not os.path.lexists(folder / name):
            (folder / name).symlink_to(os.path.relpath((ROOT / name).resolve(), folder.resolve()))


if __name__ == "__main__":
    configure(Path(sys.prefix, "share", "jupyter"))
    if status := main(["notebooks", "notebooks"]):
        sys.exit(status)
    shutil.copyfile(ROOT / ".binder/START.md", "notebooks/START.md")
    link(Path("notebooks"))
