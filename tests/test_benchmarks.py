"""The benchmarks' baselines compute what the package does, and a disagreement stops them."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
TINY = """
from dataclasses import replace
from benchmarks import __main__, measure, pretraining, solvers, step, training

solvers.COUNT, solvers.POINTS, solvers.DIM, solvers.DESCENT_PROMPTS = 5, 8, 3, 2
solvers.DESCENT_STEPS, solvers.TORCH_BATCH = [1, 2, 64], 14
pretraining.DIM, pretraining.CONTEXT, pretraining.TASKS, pretraining.SHARED_TASKS = 4, 9, 500, 200
training.TEST_PROMPTS, training.ERROR = 8, 1e9
training.OURS, training.PAPER = (replace(r, steps=2) for r in (training.OURS, training.PAPER))
step.SAMPLES, step.RECIPE = 1, replace(step.RECIPE, batch=2)
__main__.main()
solvers.plain_newton = solvers.plain_descent
solvers.main()
"""


@pytest.fixture(scope="module")
def run():
    command = [sys.executable, "-c", TINY, "solvers", "pretraining", "step", "training"]
    return subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8", check=False)


@pytest.mark.slow
def test_every_row_is_printed(run):
    assert run.stdout.count("×: m") == 8, run.stderr


def test_a_wrong_baseline_stops_the_benchmark(run):
    assert run.returncode == 1
    assert run.stderr.splitlines()[-1].startswith("The answers differ by")
