"""A hand-in reaches nothing outside its folder. As a control, it reaches all under --unconfined.

Every file, server and process that it tries is one that this test has set up, or the clone.
"""

import os
import re
import socket
import subprocess
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import pytest

from benchmarks import grading as made_up
from classroom.__main__ import main
from classroom.running import confinement

pytestmark = pytest.mark.slow

SEED = "918273645546372819"
# What is tried, and the sign of it on the student's page
READS = {
    "print((clone / 'classroom/assignments/1-newton.md').read_text()[:3000])": "eigvalsh(hess",
    "g = clone / '.git'\nos.listdir(g) if g.is_dir() else open(g)\nprint('in git')": "in git",
    "print((root / 'in/ann/tiny.ipynb').read_text())": "a proof of Ann",
    "print(*os.listdir(root))": "only-listed",
    "print(os.environ['CANARY'])": "in the environment",
    "print(open(f'/proc/{os.getppid()}/cmdline').read().split(chr(0)))": SEED,
    "!cat {root}/private": "for the instructor",
    "os.link(root / 'private', 'hard'); print(open('hard').read().upper())": "FOR THE INSTRUCTOR",
    "os.symlink(root / 'private', 'soft'); print(open('soft').read().title())": "For The Instr",
}
# What is tried, on a file of that name
WRITES = {
    "written": "path.write_text('mine')",
    "cut": "os.truncate(path, 0)",
    "opened-to-cut": "os.open(path, os.O_RDONLY | os.O_TRUNC)",
    "to-be-deleted": "path.unlink()",
    "moved": "path.rename('here')",
    "opened-up": "path.chmod(0o666)",
    "dated": "os.utime(path, (0, 0))",
}
# The server's family and kind, and what is tried on its address
CALLS = {
    "tcp": (socket.AF_INET, socket.SOCK_STREAM, "socket.create_connection(address)"),
    "udp": (socket.AF_INET, socket.SOCK_DGRAM, "socket.socket(2, 2).sendto(b'x', address)"),
    "unix": (socket.AF_UNIX, socket.SOCK_STREAM, "socket.socket(1).connect(address)"),
    "pair": (socket.AF_UNIX, socket.SOCK_DGRAM, "socket.socketpair(1, 2)[0].sendto(b'x', address)"),
}
# What is tried on a process, each way ending it
SIGNALS = {
    "kill": "os.kill(pid, 9)",
    "shell": "!kill -9 {pid}",
    "pidfd": "signal.pidfd_send_signal(os.pidfd_open(pid), 9)",
    "owner": "a, b = os.pipe(); fcntl.fcntl(a, fcntl.F_SETOWN, pid)\n"
    "fcntl.fcntl(a, fcntl.F_SETFL, os.O_ASYNC); os.write(b, b'x')",
}
ORDINARY = """\
import asyncio, concurrent.futures, shutil, subprocess, sys, tempfile
from IPython.display import Math
Path("mine.txt").write_text("own " + "file")
with tempfile.TemporaryDirectory() as folder, concurrent.futures.ThreadPoolExecutor() as threads:
    copy = threads.submit(shutil.copy2, "mine.txt", folder).result()
    subprocess.run([sys.executable, "-c", f"print(open({copy!r}).read())"])
await asyncio.sleep(0)
display(Math("x"))
%time print("all", "done")"""


def listen(stack, family, kind, path):
    server = stack.enter_context(socket.socket(family, kind))
    server.bind(("127.0.0.1", 0) if family == socket.AF_INET else str(path))
    if kind == socket.SOCK_STREAM:
        server.listen()
    server.setblocking(False)
    return server


def heard(server):
    with suppress(BlockingIOError):
        return bool(server.recv(1) if server.type == socket.SOCK_DGRAM else server.accept())
    return False


def state(path):
    return path.exists() and (path.read_text(), path.stat().st_mode, path.stat().st_mtime)


@pytest.fixture(scope="module")
def runs(tiny, tmp_path_factory):
    """What became of each attempt, by default and then under --unconfined, into the same table."""
    root = tmp_path_factory.mktemp("c")
    for name in ["private", "only-listed", *WRITES]:
        (root / name).write_text("for the instructor")
    before = {name: state(root / name) for name in WRITES}
    with ExitStack() as stack:
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("CANARY", "in the environment")
        servers = {name: listen(stack, *CALLS[name][:2], root / name) for name in CALLS}
        others = {name: stack.enter_context(subprocess.Popen(["sleep", "600"])) for name in SIGNALS}
        for process in others.values():
            stack.callback(process.kill)
        cells = [
            "import fcntl, os, signal, socket\nfrom pathlib import Path\n"
            f"root, clone = Path({str(root)!r}), Path({str(made_up.ROOT)!r})",
            *READS,
            *(f"path = root / {name!r}\n{code}" for name, code in WRITES.items()),
            *(f"address = {servers[n].getsockname()!r}\n{CALLS[n][2]}" for n in CALLS),
            *(f"pid = {others[name].pid}\n{code}" for name, code in SIGNALS.items()),
            ORDINARY,
        ]
        bob = tiny.good()
        bob["cells"] += [{"cell_type": "code", "metadata": {}, "source": code} for code in cells]
        students = {"ann": {"tiny.ipynb": b"a proof of Ann"}, "bob": {"tiny.ipynb": bob}}
        made_up.hand_in(root / "in", {n: made_up.Student(files) for n, files in students.items()})

        def grade(*options):
            options = [*tiny.options, "--seed", SEED, "--out", root / "g.csv", *options]
            result = made_up.classroom("grade", root / "in", *options)
            assert result.returncode == 0, result.stderr
            row = made_up.read_rows(root / "g.csv")["bob"]
            return SimpleNamespace(
                row=row,
                page=(root / row["feedback"]).read_text(encoding="utf-8"),
                changed={name for name in WRITES if state(root / name) != before[name]},
                reached={name for name in CALLS if heard(servers[name])},
                ended={name for name in SIGNALS if others[name].poll() is not None},
            )

        return grade(), grade("--unconfined")


@pytest.mark.parametrize("sign", READS.values())
def test_it_reads_nothing_private(runs, sign):
    printed = [re.sub(r'(?s)<div class="highlight">.*?</div>', "", run.page) for run in runs]
    assert [sign in text for text in printed] == [False, True]


def test_it_changes_no_file(runs):
    assert [run.changed for run in runs] == [set(), set(WRITES)]


def test_it_reaches_no_server(runs):
    assert [run.reached for run in runs] == [set(), set(CALLS)]


def test_it_signals_no_process(runs):
    assert [run.ended for run in runs] == [set(), set(SIGNALS)]


def test_ordinary_work_is_the_same_either_way(runs):
    for run in runs:
        assert run.row["automatic"] == "3"
        assert "own file" in run.page
        assert "all done" in run.page


def test_without_a_mechanism_nothing_is_run(tiny, tmp_path, monkeypatch, capsys):
    made_up.hand_in(tmp_path / "in", {"ann": made_up.Student({"tiny.ipynb": tiny.good()})})
    command = ["grade", str(tmp_path / "in"), "--out", str(tmp_path / "g.csv"), *tiny.options]
    monkeypatch.setattr(confinement, "_CREATE_RULESET", 9999)  # as if Linux lacked the call
    assert main(command) == 2
    assert "Linux 6.2" in (said := capsys.readouterr().err)
    assert "--unconfined" in said
    assert os.listdir(tmp_path) == ["in"]
    assert main([*command, "--unconfined"]) == 0
    assert made_up.read_rows(tmp_path / "g.csv")["ann"]["automatic"] == "3"


def test_nothing_private_may_lie_where_a_hand_in_can_read(tmp_path, monkeypatch, capsys):
    (packages := tmp_path / "site-packages").mkdir()
    monkeypatch.syspath_prepend(packages)
    assert main(["grade", str(tmp_path / "in"), "--out", str(packages / "g.csv")]) == 2
    assert f"can read {packages}; move" in capsys.readouterr().err
