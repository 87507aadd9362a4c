import re
import warnings

import numpy as np
import pandas as pd
import pytest

from icl_support import analysis, data, solvers
from icl_support.analysis import samples
from icl_support.analysis.learning_curve import LearningCurve
from icl_support.analysis.planning import plan_pretraining

LAGS = np.abs(np.subtract.outer(np.arange(16), np.arange(16)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("h", "context", "target", "settings"),
    [
        pytest.param(0.8**LAGS, 30, 2.0, {"noise": 0.5}, id="autoregressive"),
        pytest.param([2.0] * 2 + [0.4] * 10 + [0.0] * 3, 100, 1.3, {}, id="spiked"),
        pytest.param(np.linspace(0.1, 1, 6), 1, 0.25, {"noise": 0, "signal": 2}, id="linear"),
    ],
)
def test_pretraining_meets_the_target_within_a_factor_of_two(h, context, target, settings):
    plan = plan_pretraining(h, context=context, target=target, **settings)

    def measured(tasks):
        runs = [
            solvers.pretrain_gamma(h, context, tasks, lr=plan.lr, seed=run, **settings)
            for run in range(8)
        ]
        return np.mean([analysis.excess_risk(run, h, context, **settings) for run in runs])

    assert measured(plan.tasks // 2) > target > measured(2 * plan.tasks)
    assert 0.97 * target < plan.excess <= target


@pytest.mark.parametrize(
    ("h", "context", "target"),
    [(data.exponential_spectrum(10), 40, 0.02), (data.flat_spectrum(200), 2, 0.002)],
)
def test_no_allowed_step_size_does_with_clearly_fewer_tasks(h, context, target):
    plan, curve = plan_pretraining(h, context=context, target=target), LearningCurve(h, context)
    sizes = curve.lr_limit / 3 * np.geomspace(1e-3, 1, 25)
    assert min(curve.excess(int(0.8 * plan.tasks), lr=lr).total for lr in sizes) > target


def test_a_sample_of_inputs_gives_the_plan_of_its_covariance():
    h = 0.8 ** LAGS[:6, :6]
    inputs = np.random.default_rng(0).multivariate_normal(np.zeros(6), h, 5000)
    sampled = plan_pretraining(inputs=inputs, context=20, target=0.1)
    exact = plan_pretraining(h, context=20, target=0.1)
    assert (sampled.tasks, sampled.lr) == pytest.approx((exact.tasks, exact.lr), rel=0.2)


@pytest.mark.parametrize(("h", "signal"), [([1.0], 1), ([0.0, 0.0], 1), ([1.0], 0)])
def test_a_target_that_zero_meets_needs_no_tasks(h, signal):
    plan = plan_pretraining(h, context=5, target=2, signal=signal)
    assert plan.tasks == 0
    assert not solvers.pretrain_gamma(h, 5, plan.tasks, lr=plan.lr, signal=signal).any()


def test_an_unreachable_target_names_one_that_is_reachable():
    problem = {"h": [1, 0.1], "context": 5, "most_tasks": 1000}
    with pytest.raises(ValueError, match=r"unreachable .* raise most_tasks") as caught:
        plan_pretraining(target=1e-5, **problem)
    offered = float(re.search(r"target of (\S+)", str(caught.value))[1])
    assert 800 < plan_pretraining(target=offered, **problem).tasks <= 1000


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"target": 0}, "target must be a positive number"),
        ({"target": np.nan}, "target contains NaN"),
        ({"target": 1e-30}, "unreachable"),
        ({"h": None}, "give either h"),
        ({"inputs": np.ones((5, 2))}, "not both"),
        ({"h": None, "inputs": np.ones((2, 5))}, "count ≥ d"),
        ({"h": None, "inputs": np.ones(5)}, "inputs must have shape"),
        ({"h": [[1, 1], [0, 1]]}, r"symmetric.*try \(h \+ h.T\) / 2"),
        ({"h": [[1, 2], [2, 1]]}, "positive semi-definite.*pass a covariance"),
        ({"context": 0}, "context must be"),
        ({"noise": -1}, "noise must be"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(ValueError, match=message):
        plan_pretraining(**{"h": [1, 0.5], "context": 5, "target": 0.1} | change)


def table(seed, count=4000):
    """Three columns in their own units, whose labels have σ = 2 and standardised weights of 3."""
    z = np.random.default_rng(seed).standard_normal((count, 4))
    x = pd.DataFrame(z[:, :3] * [10, 2e4, 0.01] + [2000, 5e4, 0], columns=["year", "pay", "dose"])
    return x, 70 + z @ [3, -3, 3, 2]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(2))
def test_a_standardised_plan_ignores_units_and_finds_noise_and_signal(seed):
    x, y = table(seed)
    settings = {"context": 20, "standardise": True}
    plan = plan_pretraining(inputs=x, labels=y, target=1, **settings)
    assert (plan.noise, plan.signal) == pytest.approx((2, 3), rel=0.05)
    true = plan_pretraining([1, 1, 1], context=20, target=1, noise=2, signal=3)
    assert plan.tasks == pytest.approx(true.tasks, rel=0.15)
    other = plan_pretraining(inputs=x * [12, 1e-3, 5] - 7, labels=100 * y, target=1e4, **settings)
    assert other.tasks == pytest.approx(plan.tasks, rel=0.03)
    again = plan_pretraining(
        plan.spectrum, context=20, target=1, noise=plan.noise, signal=plan.signal
    )
    assert (again.tasks, again.lr) == (plan.tasks, plan.lr)
    assert "scaled each to variance 1" in plan.notes
    assert f"noise = {plan.noise:.3g}" in plan.notes


@pytest.mark.slow
def test_the_noise_is_unbiased_in_a_short_table():
    variances = [samples.describe(*table(seed, 8), True)["noise"] ** 2 for seed in range(2000)]
    assert np.mean(variances) == pytest.approx(4, rel=0.05)


def test_a_sample_that_is_not_centred_is_named_and_a_small_one_is_not():
    x, _ = table(0)
    with pytest.warns(UserWarning, match=r"not centred \(year, pay\).*standardise=True"):
        plan = plan_pretraining(inputs=x, context=20, target=1e20)
    assert "-fold" in plan.notes
    with warnings.catch_warnings(action="error"):
        for seed in range(200):
            samples.describe(np.random.default_rng(seed).standard_normal((12, 5)), None, False)
        assert "count as zero: one" in samples.describe(x.assign(one=0.1), None, True)["notes"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"noise": 0.5}, "either labels, or the noise"),
        ({"inputs": None, "h": [1]}, "give inputs in place of h"),
        ({"labels": [1, 2]}, "one number for each of 4 rows"),
        ({"labels": [3, 3, 3, 3]}, "all equal"),
        ({}, "need over 4 rows"),
    ],
)
def test_labels_that_cannot_be_used(change, message):
    x, y = table(0, 4)
    with pytest.raises(ValueError, match=message):
        plan_pretraining(
            **{"inputs": x, "labels": y, **change}, context=5, target=1, standardise=True
        )
