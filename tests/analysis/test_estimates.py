import numpy as np
import pytest
from scipy import stats

from icl_support import analysis


def test_intervals_cover_the_truth_as_often_as_they_say():
    draws = np.random.default_rng(0).normal(size=(1000, 5))
    covered = [e.low < 0 < e.high for e in map(analysis.mean_estimate, draws)]
    assert 0.93 < np.mean(covered) < 0.97


def test_bootstrap_agrees_with_the_closed_form_and_keeps_pairs_together():
    draws = np.random.default_rng(0).normal(size=400)
    resampled, exact = (
        analysis.bootstrap(np.mean, draws, resamples=2000),
        analysis.mean_estimate(draws),
    )
    assert (resampled.low, resampled.high) == pytest.approx((exact.low, exact.high), abs=0.01)
    paired = analysis.bootstrap(lambda a, b: (a - b).mean(), draws + 1, draws)
    assert (paired.low, paired.high) == pytest.approx((1, 1))


@pytest.mark.parametrize("resamples", [2, 41, 200])
def test_the_interval_is_scipy_s(resamples):
    draws = np.random.default_rng(resamples).exponential(size=30)
    ours = analysis.bootstrap(np.std, draws, resamples=resamples, seed=4)
    rng = np.random.default_rng([4])
    theirs = stats.bootstrap((draws,), np.std, n_resamples=resamples, method="percentile", rng=rng)
    low, high = theirs.confidence_interval
    assert (ours.low, ours.high) == pytest.approx((min(low, ours.value), max(high, ours.value)))


def test_a_statistic_may_be_a_count_or_infinite():
    draws = np.arange(20.0)
    assert analysis.bootstrap(lambda d: (d < 100).sum(), draws) == analysis.Estimate(20, 20, 20)
    ratio = analysis.bootstrap(lambda d: 1.0 if 0 in d else np.inf, draws)
    assert ratio == analysis.Estimate(1, 1, np.inf)


def test_range_and_text():
    assert str(analysis.range_estimate([3, 1, 8])) == "3 (range 1 to 8)"


def test_too_few_samples():
    with pytest.raises(ValueError, match="at least 2"):
        analysis.mean_estimate([1])
    with pytest.raises(ValueError, match="share a last axis"):
        analysis.bootstrap(np.add, [1, 2], [1, 2, 3])
