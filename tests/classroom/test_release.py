"""No hand-out, site, JupyterLab or wheel gives an answer away."""

import base64
import html
import json
import os
import re
import resource
import runpy
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import nbformat
import pytest
from jupyter_server.services.contents.filemanager import FileContentsManager
from nbgrader.converters import GenerateAssignment
from nbgrader.nbgraderformat import MetadataValidator
from nbgrader.preprocessors import IncludeHeaderFooter, InstantiateTests, SaveCells
from setuptools import find_namespace_packages
from tornado.web import HTTPError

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


@pytest.mark.slow
def test_the_page_links_to_every_notebook(site):
    page = (site / "chapters/assignments.html").read_text(encoding="utf-8")
    links = re.findall(r'<a download href="([^"]*)"', page)
    assert links == [f"../assignments/{path.stem}.ipynb" for path in PATHS]
    assert all((site / "chapters" / link).is_file() for link in links)


@pytest.mark.slow
def test_nothing_in_the_site_holds_a_secret(site, secrets):
    kinds = {".ipynb", ".md", ".html", ".txt", ".py", ".json"}
    files = [path for path in site.rglob("*") if path.suffix in kinds or path.parent == site]
    assert sum(path.suffix == ".ipynb" for path in files) == len(PATHS)
    found = {path: leaks(path, secrets) for path in files if path.is_file()}
    assert {path: lines for path, lines in found.items() if lines} == {}


@pytest.mark.slow
def test_student_notebooks_are_valid_and_plain(site):
    for path in PATHS:
        notebook = nbformat.read(site / f"assignments/{path.stem}.ipynb", as_version=4)
        nbformat.validate(notebook)
        MetadataValidator().validate_nb(notebook)
        text = "\n".join(cell.source for cell in notebook.cells)
        assert not re.search(
            r"```\{|\{\w+(:\w+)?\}`|^\+\+\+|^:\w+:|from the seed|\{\{ ", text, re.M
        )
        assert next(cell.id for cell in notebook.cells if cell.cell_type == "code") == "set-up"
        stubs = [cell.source for cell in notebook.cells if cell.id.endswith("-answer")]
        assert [stub.endswith("raise NotImplementedError()") for stub in stubs] == [True] * 4
        assert [cell.source for cell in notebook.cells].count("YOUR ANSWER HERE") == 2


def test_the_search_finds_the_secrets_of_the_solutions(tmp_path, secrets):
    assert main(["solutions", str(tmp_path), "--assignment", "3"]) == 0
    (path,) = tmp_path.rglob("*.ipynb")
    assert path == tmp_path / "3-best-gamma/3-best-gamma.ipynb"  # as nbgrader's source/ has it
    assert len(leaks(path, secrets)) > 40
    assert path.stat().st_mode & 0o777 == 0o600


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


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_nbgrader_makes_the_same_hand_out_of_the_key(path):
    assignment = sources.load(path, seed=5)
    notebook = assignment.notebook
    for step in GenerateAssignment.preprocessors.default():
        if step not in (IncludeHeaderFooter, InstantiateTests, SaveCells):  # these need a course
            notebook, _ = step().preprocess(notebook, {})
    for cell in notebook.cells:
        for name in ("checksum", "cell_type"):
            cell.metadata.get("nbgrader", {}).pop(name, None)
    assert notebook == assignment.released


def test_a_full_disk_leaves_no_cut_hand_out(tmp_path):
    command = ["release", str(tmp_path), "--sources", str(TINY)]
    limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limit[1]))
    try:
        status = main(command)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    assert (status, list(tmp_path.iterdir())) == (2, [])
    assert main(command) == 0


@pytest.mark.parametrize(
    "form",
    [
        "![A plot](art/my%20plot.png)",
        '![A plot](<art/my plot.png> "Its title")',
        '<img width="80" src="art/my plot.png">',
        "![A plot][plot]\n\n[plot]: art/my%20plot.png",
    ],
)
def test_a_picture_goes_out_in_the_notebook_and_a_model_answers_does_not(tmp_path, form):
    (tmp_path / "art").mkdir()
    for name in ("my plot", "proof"):
        (tmp_path / f"art/{name}.png").write_text(f"the {name}")
    untouched = "`![code](none.png)` ![far](https://example.org/a.png)"
    text = (TINY / "tiny.md").read_text().replace("## Question 1", f"{form}\n\n{untouched}\n## Q")
    (tmp_path / "tiny.md").write_text(f"{text}\n![The proof](art/proof.png)")
    assert main(["release", str(tmp_path / "out"), "--sources", str(tmp_path)]) == 0
    written = (tmp_path / "out/tiny.ipynb").read_text(encoding="utf-8")
    pictures = re.findall(r"data:image/png;base64,([\w=]+)", written)
    assert [*map(base64.b64decode, pictures)] == [b"the my plot"]
    assert untouched in written


def test_make_lab_serves_the_chapters_and_not_the_classroom(tmp_path):
    assert "--ServerApp.root_dir=notebooks " in (ROOT / "Makefile").read_text(encoding="utf-8")
    (tmp_path / "docs").write_text("a reader's own")
    link = runpy.run_path(str(ROOT / ".binder/prepare.py"))["link"]
    link(tmp_path), link(tmp_path)
    assert (tmp_path / "docs").read_text() == "a reader's own"
    server = FileContentsManager(root_dir=str(tmp_path))
    assert server.get("chapters/assignments.md")["content"].startswith("# Assignments")
    for way in ("classroom", "../classroom", "chapters/../classroom", "chapters/../tests"):
        with pytest.raises(HTTPError, match="404"):
            server.get(way)


@pytest.mark.parametrize("on_binder", [True, False])
def test_binder_drops_the_solutions_and_a_clone_keeps_them(tmp_path, on_binder):
    for name in ("bin", ".git", "classroom", "tests", "chapters"):
        (tmp_path / name).mkdir()
    (tmp_path / "bin/python").symlink_to(shutil.which("true"))  # nothing is to be installed
    shutil.copy(ROOT / "requirements.txt", tmp_path)
    variables = {"PATH": f"{tmp_path}/bin:{os.defpath}"}
    if on_binder:
        variables["REPO_DIR"] = str(tmp_path)
    subprocess.run(["bash", ROOT / ".binder/postBuild"], cwd=tmp_path, env=variables, check=True)
    gone = {name for name in (".git", "classroom", "tests") if not (tmp_path / name).exists()}
    assert (len(gone), (tmp_path / "chapters").exists()) == (3 if on_binder else 0, True)


def test_the_wheel_leaves_the_classroom_out(tmp_path):
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    for name in ("icl_support", "classroom/assignments", "tests/classroom"):
        (tmp_path / name).mkdir(parents=True)
    found = find_namespace_packages(tmp_path, **settings["tool"]["setuptools"]["packages"]["find"])
    assert found == ["icl_support"]
