"""The executed chapters, each with the files of the package that it used.

jupyter-cache looks at a notebook's own cells alone. So a kernel reports which files it imported or
opened, and its outputs count for as long as those are unchanged. The pinned libraries and
`ICL_SEED` bear on every chapter, and choose the cache's folder.
"""

import hashlib
import os
import shutil
import tomllib
from pathlib import Path

from filelock import FileLock
from jupyter_cache import get_cache
from jupyter_cache.base import CacheBundleIn
from myst_nb.core.read import is_myst_markdown_notebook, read_myst_markdown_notebook
from nbformat import NotebookNode
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.errors import ConfigError

import icl_support
from icl_support.book import session
from icl_support.book.claims import cards

Digests = dict[str, str]  # by path from the package's root

PACKAGE = Path(icl_support.__file__).parent
FIRST_CELL = Path(__file__).with_name("in_kernel.py").read_text(encoding="utf-8")
LAST_CELL = "_icl_report()"

_STATEMENTS = "book/claims/statements"
_CACHES_KEPT = 4


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def snapshot() -> Digests:
    """Return the digest of each file of the package, and of the names in each folder."""
    found = {}
    for path in PACKAGE.rglob("*"):
        if "__pycache__" not in path.parts:
            content = (
                path.read_bytes() if path.is_file() else repr(sorted(os.listdir(path))).encode()
            )
            found[path.relative_to(PACKAGE).as_posix()] = _digest(content)
    return found


def changed(used: Digests, now: Digests) -> bool:
    """Say whether anything that a chapter used is different now."""
    return not used.items() <= now.items()


def notebook(path: Path) -> NotebookNode | None:
    """Return a page as the notebook that the cache knows it by, or `None` if it is only prose."""
    text = path.read_text(encoding="utf-8")
    if not is_myst_markdown_notebook(text):
        return None
    return read_myst_markdown_notebook(text, add_source_map=True, path=path)


def folder(root: Path, build: Path) -> Path:
    """Return the cache that belongs to the present pins and seed of the book in `root`."""
    settings = f"{session.seed_shift()}\n{FIRST_CELL}".encode()
    return build / ".jupyter_cache" / _digest(settings + (root / "requirements.txt").read_bytes())


def used_by(cache: Path, page: NotebookNode) -> Digests | None:
    """Return what a page's `notebook` used when it was run, or `None` if it is not stored."""
    try:
        return get_cache(cache).match_cache_notebook(page).data["used"]
    except KeyError:
        return None


def keep(
    cache: Path, path: Path, executed: NotebookNode, report: list[NotebookNode], before: Digests
) -> None:
    """Store a page's `notebook`, with its outputs. Several processes may do so at once.

    Args:
        cache: From `folder`.
        path: The page's source.
        executed: Its notebook.
        report: The outputs of `LAST_CELL`.
        before: A `snapshot` from before the run, so that an edit during it counts as a change.
    """
    lines = "".join(output.text for output in report).splitlines()
    paths = (Path(line) for line in lines if Path(line).is_relative_to(PACKAGE))
    names = {path.relative_to(PACKAGE).as_posix() for path in paths}
    if not names and "icl_support" in "".join(cell.source for cell in executed.cells):
        raise RuntimeError(f"the kernel of {path.name} did not take the package from {PACKAGE}")
    # To find one claim, a kernel reads every statement. Only those of its own cards count.
    names = {name for name in names if not name.startswith(_STATEMENTS)} | _statements(executed)
    used = {name: before[name] for name in names & before.keys()}
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / "lock"):
        bundle = CacheBundleIn(executed, str(path), data={"used": used})
        get_cache(cache).cache_notebook_bundle(bundle, check_validity=False, overwrite=True)


def _statements(executed: NotebookNode) -> set[str]:
    """Return the files that state the claims of a notebook's cards."""
    labels = (out.get("metadata", {}) for cell in executed.cells for out in cell.get("outputs", []))
    shown = {label[cards.RECORD]["id"] for label in labels if cards.RECORD in label}
    return {
        f"{_STATEMENTS}/{path.name}"
        for path in (PACKAGE / _STATEMENTS).glob("*.toml")
        if shown & tomllib.loads(path.read_text(encoding="utf-8")).keys()
    }


def _choose_cache(app: Sphinx, config: Config) -> None:
    os.environ["ICL_MODE"] = "build"  # the kernels inherit it
    try:
        current = folder(Path(app.srcdir), Path(app.outdir).parent)
    except ValueError as error:
        raise ConfigError(str(error)) from None
    config.icl_fingerprint = current.name
    current.mkdir(parents=True, exist_ok=True)
    current.touch()
    folders = [path for path in current.parent.iterdir() if path.is_dir()]
    for old in sorted(folders, key=lambda path: path.stat().st_mtime)[:-_CACHES_KEPT]:
        shutil.rmtree(old)
    config.nb_execution_cache_path = str(current)


def register(app: Sphinx) -> None:
    """Connect to Sphinx."""
    # A change to an "env" value makes Sphinx read every page again.
    app.add_config_value("icl_fingerprint", "", "env")
    app.connect("config-inited", _choose_cache)
