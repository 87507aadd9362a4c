"""A student's kernel changes no package, keeps to its time, and ends with the grader."""

import os
import signal
import subprocess
import sys
import sysconfig
import time
import venv
import zipfile
from contextlib import contextmanager

import psutil
import pytest

from benchmarks import grading as made_up
from classroom.running import limits

pytestmark = pytest.mark.slow


def hand_in(tiny, folder, code):
    notebook = tiny.good()
    notebook["cells"].insert(1, {"cell_type": "code", "metadata": {}, "source": code})
    made_up.hand_in(folder / "in", {"ann": made_up.Student({"tiny.ipynb": notebook})})
    return ["-m", "classroom", "grade", folder / "in", "--out", folder / "g.csv", *tiny.options]


def wheel(folder, name):
    path = folder / f"{name}-1-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"{name}.py", "")
        about = f"{name}-1.dist-info"
        archive.writestr(f"{about}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        archive.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{about}/RECORD", f"{name}.py,,\n")
    return path


def test_pip_works_for_the_student_and_leaves_the_graders_packages_alone(tiny, tmp_path):
    home = tmp_path / "grader"  # one to throw away, in case this fails
    venv.create(home, symlinks=True)
    (site,) = home.glob("lib/python*/site-packages")
    (site / "ours.pth").write_text(
        f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})"
    )
    with zipfile.ZipFile(wheel(tmp_path, "needed")) as archive:
        archive.extractall(site)
    first, second = (wheel(site, name) for name in ("first", "second"))  # where they can be read
    before = sorted(site.rglob("*"))
    code = f"""\
%pip install -q {first}
!{home}/bin/python -m pip install -q {second}
%pip uninstall -qy needed
%pip install torch==2.13.0 --index-url {tmp_path.as_uri()}
import first, second, needed
print("all", "three")"""
    settings = os.environ | {"PYTHONDONTWRITEBYTECODE": "1", "PIP_TARGET": str(site)}
    command = [home / "bin/python", *hand_in(tiny, tmp_path, code)]
    subprocess.run(command, cwd=made_up.ROOT, env=settings, check=True, capture_output=True)
    assert sorted(site.rglob("*")) == before
    row = made_up.read_rows(tmp_path / "g.csv")["ann"]  # the set-up's advice costs nothing
    assert (row["automatic"], row["notes"]) == ("3", "")
    assert "all three" in (tmp_path / "g-feedback/ann/tiny.html").read_text(encoding="utf-8")


def alive(processes):
    def runs(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    for _ in range(200):
        if not (left := [process for process in processes if runs(process)]):
            break
        time.sleep(0.1)
    for process in left:
        process.kill()
    return left


@pytest.mark.parametrize(
    ("end", "options"),
    [("SIGHUP", []), ("SIGTERM", ["--unconfined"]), ("SIGKILL", []), ("its worker dies", [])],
)
def test_nothing_outlives_the_grader(tiny, tmp_path, end, options):
    code = """\
import subprocess
subprocess.run("sleep 600 & echo $! > draft; mv draft started", shell=True, start_new_session=True)
sum(range(10**13))"""
    command = [sys.executable, *hand_in(tiny, tmp_path, code), "--seconds", "600", *options]
    (scratch := tmp_path / "scratch").mkdir()
    with subprocess.Popen(
        command,
        cwd=made_up.ROOT,
        env=os.environ | {"TMPDIR": str(scratch)},
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as grader:
        while not (flags := list(scratch.glob("*/*/started"))) and grader.poll() is None:
            time.sleep(0.05)
        worker, kernel = psutil.Process(grader.pid).children(recursive=True)
        orphan = psutil.Process(int(flags[0].read_text()))
        if end.startswith("SIG"):
            os.killpg(grader.pid, getattr(signal, end))
        else:
            worker.kill()
    assert alive([worker, kernel, orphan]) == []
    assert end == "SIGKILL" or os.listdir(scratch) == []
    if end == "its worker dies":
        row = made_up.read_rows(tmp_path / "g.csv")["ann"]
        assert (row["status"], row["notes"]) == ("not scored", "its grading process died")


@contextmanager
def running(code):
    with subprocess.Popen([sys.executable, "-c", code]) as process:
        yield process
        process.kill()


@pytest.fixture(params=["as it is", "as on macOS"])
def platform(request, monkeypatch):
    if request.param == "as on macOS":
        monkeypatch.setattr(psutil.Process, "status", lambda _: psutil.STATUS_RUNNING)
    limits._states_are_known.cache_clear()
    yield
    limits._states_are_known.cache_clear()


@pytest.mark.usefixtures("platform")
@pytest.mark.parametrize("step", ["time.sleep(600)", "time.sleep(0.01)", "pass"])
def test_sleeping_and_computing_are_both_stopped(step):
    with running(f"import time\nwhile True: {step}") as process:
        with limits.Watchdog([process.pid], limits.Limits(seconds=0.5)) as watchdog:
            process.wait(60)
        assert watchdog.reason == "it ran for more than 0.5 s"


@pytest.mark.usefixtures("platform")
def test_waiting_for_a_cpu_is_free(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(limits.time, "monotonic", lambda: now[0])
    clock = limits._Clock([type("Busy", (), {"status": lambda _: psutil.STATUS_RUNNING})()], 0)
    for tick in range(1, 161):  # ten seconds, with a tenth of a core
        now[0] = tick / 16
        spent = clock.read(now[0] / 10)
    assert spent == pytest.approx(1)
