"""Neither the student notebooks, nor the site, nor the wheel gives an answer away."""

import html
import json
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import nbformat
import pytest
from nbgrader.nbgraderformat import MetadataValidator
from setuptools import find_namespace_packages

from classroom.__main__ import main
from classroom.handout import sources

ROOT = Path(__file__).parents[2]
TINY = Path(__file__).parent / "tiny"
PATHS = sorted(sources.FOLDER.glob("*.md"))
SECRET = re.compile(
    r"### BEGIN SOLUTION.*?### END SOLUTION|### BEGIN HIDDEN.*?### END HIDDEN"
    r'|:variant: true.*?```|\+\+\+ \{"written".*?(?=\+\+\+|\Z)',
    re.DOTALL,
)
# Only this part of the extension, since the others need the whole book.
EXTENSION = "from icl_book import assignments\nsetup = assignments.register\n"


@pytest.fixture(scope="module")
def secrets():
    """The lines of solutions, hidden tests and model answers, found without the code under test."""
    texts = [path.read_text(encoding="utf-8") for path in PATHS]
    public = "".join(SECRET.sub("", text) for text in texts)
    regions = [region for text in texts for region in SECRET.findall(text)]
    lines = {line.strip() for region in regions for line in region.splitlines()}
    found = {line for line in lines if len(line) > 25 and line not in public}
    assert len(found) > 300
    return found | {"BEGIN SOLUTION", "HIDDEN TESTS", "_hidden()", "TRUTH ="}


def leaks(path, secrets):
    text = path.read_text(encoding="utf-8", errors="replace")
    if path.suffix == ".ipynb":
        text += "".join("".join(cell["source"]) for cell in json.loads(text)["cells"])
    elif path.suffix == ".html":
        text = html.unescape(re.sub(r"<[^>]*>", "", text))
    return [line for line in secrets if line in text]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    book = tmp_path_factory.mktemp("book")
    for name in ("_config.yml", "references.bib"):
        shutil.copy(ROOT / name, book)
    for name in ("classroom", "_ext"):
        shutil.copytree(ROOT / name, book / name)
    (book / "_ext/icl_book/__init__.py").write_text(EXTENSION)
    (book / "chapters").mkdir()
    shutil.copy(ROOT / "chapters/assignments.md", book / "chapters")
    (book / "index.md").write_text("# Book\n\n{assignment}`7-unknown`\n")
    (book / "_toc.yml").write_text(
        "format: jb-book\nroot: index\nchapters:\n- file: chapters/assignments\n"
    )
    command = [Path(sys.executable).with_name("jupyter-book"), "build", book]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "there is no assignment 7-unknown" in result.stderr
    return book / "_build/html"


def test_the_page_links_to_every_notebook(site):
    page = (site / "chapters/assignments.html").read_text(encoding="utf-8")
    links = re.findall(r'<a download href="([^"]*)"', page)
    assert links == [f"../assignments/{path.stem}.ipynb" for path in PATHS]
    assert all((site / "chapters" / link).is_file() for link in links)


def test_nothing_in_the_site_holds_a_secret(site, secrets):
    kinds = {".ipynb", ".md", ".html", ".txt", ".py", ".json"}
    files = [path for path in site.rglob("*") if path.suffix in kinds or path.parent == site]
    assert sum(path.suffix == ".ipynb" for path in files) == len(PATHS)
    found = {path: leaks(path, secrets) for path in files if path.is_file()}
    assert {path: lines for path, lines in found.items() if lines} == {}


def test_student_notebooks_are_valid_and_plain(site):
    for path in PATHS:
        notebook = nbformat.read(site / f"assignments/{path.stem}.ipynb", as_version=4)
        nbformat.validate(notebook)
        MetadataValidator().validate_nb(notebook)
        text = "\n".join(cell.source for cell in notebook.cells)
        assert not re.search(r"```\{|\{\w+(:\w+)?\}`|^\+\+\+|^:\w+:|from the seed", text, re.M)
        assert next(cell.id for cell in notebook.cells if cell.cell_type == "code") == "set-up"
        stubs = [cell.source for cell in notebook.cells if cell.id.endswith("-answer")]
        assert [stub.endswith("raise NotImplementedError()") for stub in stubs] == [True] * 4
        assert [cell.source for cell in notebook.cells].count("YOUR ANSWER HERE") == 2


def test_the_search_finds_the_secrets_of_the_solutions(tmp_path, secrets):
    assert main(["solutions", str(tmp_path), "--assignment", "3"]) == 0
    (path,) = tmp_path.rglob("*.ipynb")
    assert path == tmp_path / "3-best-gamma/3-best-gamma.ipynb"  # as nbgrader's source/ has it
    assert len(leaks(path, secrets)) > 40


def test_release_does_not_replace_work_unasked(tmp_path, capsys):
    command = ["release", str(tmp_path), "--sources", str(TINY)]
    assert [main(command), main(command)] == [0, 0]
    path = tmp_path / "tiny.ipynb"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))  # as Windows writes it
    assert main(command) == 0
    path.write_text("my work")
    assert main(command) == 2
    assert "pass --force" in capsys.readouterr().err
    assert (tmp_path / "tiny.ipynb").read_text() == "my work"
    assert main([*command, "--force"]) == 0
    assert "YOUR CODE HERE" in (tmp_path / "tiny.ipynb").read_text(encoding="utf-8")


def test_the_wheel_leaves_the_classroom_out(tmp_path):
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    for name in ("icl_support", "classroom/assignments", "tests/classroom"):
        (tmp_path / name).mkdir(parents=True)
    found = find_namespace_packages(tmp_path, **settings["tool"]["setuptools"]["packages"]["find"])
    assert found == ["icl_support"]
