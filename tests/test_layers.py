"""Each level of the package imports only from earlier ones, and no imports form a circle."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib import import_module
from pathlib import Path

import pytest

import icl_support

ROOT = Path(icl_support.__file__).parent
ORDER = [["data"], ["solvers", "models"], ["training", "analysis"], ["sweeps"], ["book"], ["cli"]]
LEVELS = {part: level for level, parts in enumerate(ORDER, 1) for part in parts}
MODULES = sorted(ROOT.rglob("*.py"))
PLOTTING = ["matplotlib", "altair", "ipywidgets", "IPython"]
ONLY_IN = {"torch": {"models", "training"}} | {name: {"book"} for name in PLOTTING}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "use absolute imports"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("path", MODULES, ids=lambda p: str(p.relative_to(ROOT)))
def test_imports(path):
    part = path.relative_to(ROOT).parts[0].removesuffix(".py")
    for top, *rest in imports(path):
        assert part in ONLY_IN.get(top, {part}), f"{part} imports {top}"
        assert top != "unittest"
        if top == "icl_support" and rest and rest[0] in LEVELS and part != rest[0]:
            assert LEVELS[rest[0]] < LEVELS.get(part, 0), f"{part} imports {rest[0]}"


def test_no_imports_go_in_a_circle():
    paths = {path.relative_to(ROOT.parent).with_suffix("").parts: path for path in MODULES}
    needs = {
        module: {tuple(name[:end]) for name in imports(path) for end in (-1, None)} & paths.keys()
        for module, path in paths.items()
    }
    assert any(needs.values())
    TopologicalSorter(needs).prepare()  # raises CycleError, which names the circle


def test_importing_a_subpackage_loads_nothing_heavy():
    code = f"import sys; from icl_support import {', '.join(LEVELS)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not set(loaded) & {*ONLY_IN, "scipy", "pandas"}


@pytest.mark.parametrize("part", ["solvers", "models", "training", "analysis", "book"])
def test_a_subpackage_offers_what_it_lists_and_names_what_it_lacks(part):
    package = import_module(f"icl_support.{part}")
    assert set(package.__all__) <= set(dir(package))
    assert all(getattr(package, name) is not None for name in package.__all__)
    with pytest.raises(AttributeError, match=rf"'icl_support.{part}' has no attribute 'typo'"):
        package.typo  # noqa: B018
