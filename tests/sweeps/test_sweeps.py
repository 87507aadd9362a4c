"""Sweeps with real processes, and a real Dask cluster on the loopback interface."""

import csv
import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

import distributed
import psutil
import pytest
import torch

from icl_support import analysis, cli, data, models, solvers, sweeps, training
from icl_support.sweeps import executors, job

SMALL = {"kind": "pretrain", "dim": 4, "context": 6, "tasks": 200}
ENDLESS = SMALL | {"dim": 400, "spectrum": "flat", "tasks": 1e7}


def config(folder, settings):
    path = folder / "grid.toml"
    path.write_text("\n".join(f"{key} = {json.dumps(value)}" for key, value in settings.items()))
    return path


def table(folder):
    with (folder / "results.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def until(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.03)
    return found


def running():
    """The run processes that descend from this test."""
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            found += [process] if job.__name__ in process.cmdline() else []
    return found


def ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def launched(monkeypatch):
    """Does each run in this process, which is quicker, and lists their settings."""
    seen = []

    def launch(work, cancelled):
        seen.append(work["settings"])
        return {"metrics": getattr(job, work["kind"])(work)}

    monkeypatch.setattr(executors, "_launch", launch)
    return seen


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A scheduler and three worker processes: one to kill, one to retire and one to finish."""
    options = "--no-nanny --nthreads 1 --host 127.0.0.1 --no-dashboard --dashboard-address"
    with distributed.LocalCluster(
        n_workers=0,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    ) as cluster:
        command = [sys.executable, "-m", "dask", "worker", cluster.scheduler_address]
        command += [*options.split(), "127.0.0.1:0"]
        command += ["--local-directory", tmp_path_factory.mktemp("dask")]
        workers = [subprocess.Popen(command) for _ in range(3)]
        try:
            cluster.wait_for_workers(3, timeout=120)
            yield SimpleNamespace(
                scheduler_address=cluster.scheduler_address, pids=[w.pid for w in workers]
            )
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


@pytest.mark.parametrize("scales", [{"noise": 0.5, "signal": 1.5}, {"noise": 0, "signal": 0}])
def test_the_table_holds_what_the_package_computes(tmp_path, launched, scales):
    spectra = {
        "exponential": data.exponential_spectrum(4),
        "power": data.power_spectrum(4, 1.5),
        "flat": data.flat_spectrum(4),
    }
    grid = SMALL | scales | {"spectrum": list(spectra), "exponent": 1.5, "lr": 0.01, "seed": 3}
    sweeps.sweep(config(tmp_path, grid), tmp_path)
    for row, h in zip(table(tmp_path), spectra.values(), strict=True):
        gamma = solvers.pretrain_gamma(h, 6, 200, lr=0.01, seed=3, **scales)
        assert [
            float(row[name]) for name in ("risk", "least_risk", "excess_risk")
        ] == pytest.approx(
            [
                analysis.attention_risk(gamma, h, 6, **scales),
                analysis.least_risk(h, 6, **scales),
                analysis.excess_risk(gamma, h, 6, **scales),
            ]
        )


def test_a_second_start_does_only_what_is_missing(tmp_path, launched):
    first = sweeps.sweep(config(tmp_path, SMALL | {"seed": [0, 1, 2, 3]}), tmp_path)
    (tmp_path / "runs" / f"{first[1]['run']}.json").unlink()
    (tmp_path / "runs" / f"{first[2]['run']}.json").write_text('{"format": "icl-sw')
    wider = config(tmp_path, SMALL | {"seed": [4, 0, 1, 2]})
    statuses = [row["status"] for row in sweeps.plan_sweep(wider, tmp_path)]
    assert statuses == ["missing", "done", "missing", "missing"]
    launched.clear()
    assert sweeps.sweep(wider, tmp_path)[1:] == first[:3]
    sweeps.sweep(wider, tmp_path)
    assert sorted(settings["seed"] for settings in launched) == [1, 2, 4]


def test_a_result_of_a_later_version_is_not_overwritten(tmp_path, launched):
    sweeps.sweep(config(tmp_path, SMALL), tmp_path)
    (path,) = (tmp_path / "runs").iterdir()
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 2}))
    with pytest.raises(ValueError, match=r"format version 2.*upgrade"):
        sweeps.sweep(config(tmp_path, SMALL), tmp_path)


def test_a_failed_run_costs_only_itself(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    path = str(config(tmp_path, SMALL | {"lr": [1e3, 0.1]}))
    assert cli.main(["sweep", path, "--dry-run"]) == 0
    assert "2 missing" in capsys.readouterr().out
    assert not (tmp_path / "runs").exists()
    assert cli.main(["sweep", path]) == 1
    printed, (bad, good) = capsys.readouterr().out, table(tmp_path / "runs/grid")
    assert "1 done, 1 failed" in printed
    assert f"{bad['run']} failed: lr = 1000 diverges" in printed
    assert (bad["status"], bad["risk"], good["status"], good["failure"]) == (
        "failed",
        "",
        "done",
        "",
    )
    assert cli.main(["sweep", path]) == 1
    assert "still to do: 1" in capsys.readouterr().err


def test_a_killed_run_costs_only_itself(tmp_path):
    path = config(tmp_path, ENDLESS | {"tasks": [1e7, 10]})
    with ThreadPoolExecutor() as pool:
        sweep = pool.submit(sweeps.sweep, path, tmp_path, jobs=1)
        until(running)[0].kill()
        killed, spared = sweep.result()
    assert "killed by signal 9" in killed["failure"]
    assert spared["status"] == "done"


def test_an_interrupted_sweep_keeps_what_ended_and_stops_the_rest(tmp_path, monkeypatch):
    def interrupt(text, **_):
        if text.endswith("done"):
            raise KeyboardInterrupt

    monkeypatch.setattr(sweeps.runner, "print", interrupt, raising=False)
    path = config(tmp_path, ENDLESS | {"tasks": [10, 1e7, 2e7]})
    assert cli.main(["sweep", str(path), "--out", str(tmp_path), "--jobs", "2"]) == 130
    assert [row["status"] for row in table(tmp_path)] == ["done", "missing", "missing"]
    assert not running()


def test_a_pretraining_run_does_not_load_torch(tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text("raise ImportError('torch was loaded')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    assert sweeps.sweep(config(tmp_path, SMALL), tmp_path)[0]["status"] == "done"
    tiny = {"kind": "train", "recipe": "transformer-tiny"}
    (row,) = sweeps.sweep(config(tmp_path, tiny), tmp_path)
    assert row["failure"] == "ImportError: torch was loaded"
    assert "Traceback" in json.loads((tmp_path / f"runs/{row['run']}.json").read_text())["log"]


@pytest.mark.slow
def test_a_training_run_is_the_one_that_train_makes(tmp_path, request):
    changes = {"steps": 3, "readout_prompts": 16, "seed": 2}
    path = config(tmp_path, {"kind": "train", "recipe": "transformer-tiny", "layers": 1} | changes)
    (row,) = sweeps.sweep(path, tmp_path)
    tiny = training.RECIPES["transformer-tiny"]
    recipe = replace(tiny, architecture=replace(tiny.architecture, layers=1), **changes)
    direct = training.train(recipe, threads=1, progress=False)
    saved = tmp_path / "runs" / f"{row['run']}.safetensors"
    torch.testing.assert_close(
        dict(models.load(saved).named_parameters()), dict(direct.named_parameters()), rtol=0, atol=0
    )
    assert row["error"] == direct.metadata["metrics"]["error"]
    # A run that ended while its sweep was down is picked up from its checkpoint.
    saved.with_suffix(".json").unlink()
    request.getfixturevalue("launched")
    assert sweeps.sweep(path, tmp_path) == [row]


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_same_table(tmp_path, cluster):
    path = config(tmp_path, SMALL | {"tasks": 2e4, "lr": [0.1, 1e3], "seed": [0, 1]})
    there, here = tmp_path / "there", tmp_path / "here"
    with ThreadPoolExecutor() as pool:
        sweep = pool.submit(sweeps.sweep, path, there, scheduler=cluster.scheduler_address)
        run = until(running)[0]
        run.suspend()  # so that it cannot end before its worker does
        until(lambda: list(there.glob("runs/*.json")))
        worker = run.parent()
        assert worker.pid in cluster.pids
        worker.kill()
        until(lambda: ended(worker))
        run.resume()
        rows = sweep.result()
    until(lambda: ended(run))
    assert [row["status"] for row in rows] == ["done", "done", "failed", "failed"]
    sweeps.sweep(path, here)
    assert (there / "results.csv").read_bytes() == (here / "results.csv").read_bytes()


def test_leaving_a_cluster_stops_its_runs(tmp_path, cluster, monkeypatch):
    def interrupt(*_, **__):
        until(running)
        raise KeyboardInterrupt

    monkeypatch.setattr(distributed, "as_completed", interrupt)
    with pytest.raises(KeyboardInterrupt):
        sweeps.sweep(config(tmp_path, ENDLESS), tmp_path, scheduler=cluster.scheduler_address)
    until(lambda: not running())
    assert table(tmp_path)[0]["status"] == "missing"


def test_a_worker_that_closes_hands_its_run_on(tmp_path, cluster):
    path, address = config(tmp_path, SMALL | {"tasks": 2e4}), cluster.scheduler_address
    with ThreadPoolExecutor() as pool, distributed.Client(address) as client:
        sweep = pool.submit(sweeps.sweep, path, tmp_path, scheduler=address)
        run = until(running)[0]
        run.suspend()
        busy = [worker for worker, keys in client.processing().items() if keys]
        client.retire_workers(busy, close_workers=True)
        until(lambda: ended(run))
        assert sweep.result()[0]["status"] == "done"


def test_a_run_ends_with_the_process_that_started_it(tmp_path):
    (row,) = sweeps.plan_sweep(config(tmp_path, ENDLESS), tmp_path)
    work = {"kind": "pretrain", "settings": row, "release": job.__version__}
    # Closing stdin is what the death of a parent does.
    done = subprocess.run(
        executors._COMMAND,
        input=json.dumps(work) + "\n",
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (done.returncode, done.stdout, done.stderr) == (1, "", "")


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "library"), [("pretrain", "numpy.random"), ("train", "torch")])
def test_a_run_imports_before_it_watches_its_parent_and_then_frees_stdin(kind, library):
    """Either would do to keep Windows from hanging: see `_end_with_parent`."""
    code = f"""
import os, sys, threading
from icl_support.sweeps import job
def start(thread):
    print({library!r} in sys.modules, os.read(0, 1), flush=True)
    os._exit(0)
threading.Thread.start = start
job._main()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], text=True, **pipes) as process:
        print(json.dumps({"kind": kind}), file=process.stdin, flush=True)
        process.wait(60)  # with the pipe open, which a read of it would wait on
        assert process.stdout.read() == "True b''\n"


def test_no_scheduler_or_no_dask(tmp_path, monkeypatch):
    monkeypatch.setattr(executors, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(ValueError, match="address of a running Dask scheduler"):
            sweeps.sweep(config(tmp_path, SMALL), tmp_path, scheduler=address)
        monkeypatch.setitem(sys.modules, "distributed", None)
        with pytest.raises(ValueError, match=r"\[cluster\] extra"):
            sweeps.sweep(config(tmp_path, SMALL), tmp_path, scheduler=address)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.toml"], "absent.toml: config must be a TOML file that exists"),
        (["grid.toml", "--jobs", "0"], "jobs must be"),
        (["grid.toml", "--threads", "0"], "threads must be"),
        (["grid.toml", "--jobs", "2", "--scheduler", ""], "jobs must be left out"),
        (["grid.toml", "--scheduler", ""], "scheduler must be the address"),
        (["grid.toml", "--out", "grid.toml"], "out must be a folder"),
    ],
)
def test_mistakes_get_one_line(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    config(tmp_path, SMALL)
    assert cli.main(["sweep", *arguments]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
