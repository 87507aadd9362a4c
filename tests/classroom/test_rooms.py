"""A room imports only from the rooms before it on a hand-in's way, and no modules form a circle."""

import graphlib
from pathlib import Path

import classroom
from tests.test_layers import imports

ROOT = Path(classroom.__file__).parent
WAY = ["handout", "intake", "running", "grades", "export", "grading", "__main__"]
PATHS = {path.relative_to(ROOT).with_suffix("").parts: path for path in ROOT.rglob("[!_]*.py")}
PATHS["__main__",] = ROOT / "__main__.py"


def test_imports_lead_one_way():
    needs = {}
    for module, path in PATHS.items():
        names = [tuple(rest) for top, *rest in imports(path) if top == "classroom"]
        needs[module] = {each for name in names for each in (name, name[:-1]) if each in PATHS}
    assert ("intake", "submissions") in needs["intake", "attempts"]
    backwards = [(a, b) for a in needs for b in needs[a] if WAY.index(b[0]) > WAY.index(a[0])]
    assert backwards == []
    graphlib.TopologicalSorter(needs).prepare()  # it raises, and names the circle
