"""The core, in a Python that has only NumPy and the package, beside the same calls here."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import icl_support

# `answers` is to hold arrays of numbers.
PROGRAM = """
import numpy as np
from icl_support import analysis, data, models, solvers

p, h = data.sample_prompts(3, 41, 20, seed=1), data.power_spectrum(6, 2)
answers = {}
for name in ["newton", "gradient_descent", "momentum", "chebyshev", "conjugate_gradient", "bfgs",
             "lbfgs", "gd_plus_plus"]:
    answers[name] = solvers.predict(getattr(solvers, name)(p.x[:1], p.y[:1], [3]), p.x[:1])
for name in ["least_squares", "online_gradient_descent"]:
    answers[name] = solvers.predict(getattr(solvers, name)(p.x, p.y), p.x)
x = data.sample_sphere(9, 3)
answers["kernel"] = solvers.ntk_regression(x, x[:, 0])(data.sample_cube(4, 3))
answers["gamma"] = gamma = solvers.pretrain_gamma(h, 10, 300)
answers["risks"] = [
    analysis.attention_risk(gamma, h, 10),
    analysis.excess_risk(analysis.optimal_gamma(h, 20), h, 10),
    analysis.least_risk(h, 10),
    analysis.LearningCurve(h, 10).excess(300, lr=0.02).total,
]
model = models.load("transformer")
answers["transformer"], answers["layers"] = model.predict(p.x, p.y), model.predict_layers(p.x, p.y)
stairs = analysis.staircase(models.load("transformer-width-24"), dim=8, count=20)
answers["staircase"] = [stairs.rate.value, stairs.rate.low, *stairs.steps["newton"]]
"""
REPORT = """
import importlib.util, json
assert not any(map(importlib.util.find_spec, ["scipy", "torch", "safetensors"]))
print(json.dumps({name: np.asarray(values).tolist() for name, values in answers.items()}))
"""


@pytest.fixture
def bare(tmp_path):
    """Runs a program that can import the standard library, NumPy and the package, and no more."""
    for module in (np, icl_support):
        (tmp_path / module.__name__).symlink_to(Path(module.__file__).parent)

    def run(program):
        command = [sys.executable, "-S", "-E", "-c", program]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    return run


def test_the_core_needs_only_numpy_and_agrees_with_torch(bare):
    done, here = bare(PROGRAM + REPORT), {}
    assert done.returncode == 0, done.stderr
    exec(PROGRAM, here)
    assert isinstance(here["model"], icl_support.models.Transformer)
    found = json.loads(done.stdout)
    for name, wanted in here["answers"].items():
        np.testing.assert_allclose(found[name], wanted, rtol=0, atol=1e-4, err_msg=name)


def test_what_needs_more_says_so(bare):
    start = "from icl_support import models, training\n"
    assert "lstm needs torch" in bare(start + "models.load('lstm')").stderr
    assert "No module named 'torch'" in bare(start + "training.train").stderr
