import numpy as np
import pytest

from icl_support.data.graph_tasks import sample_graphs
from icl_support.training.graphs import fit_gnn, tune_gnn
from tests.chapters.code import definitions

max_degree_task = definitions("extrapolation/graphs").max_degree_task
TRAIN, VALIDATION = (max_degree_task(sample_graphs(40, (6, 12), seed=seed)) for seed in [0, 1])
SMALL = {"readout": "max", "width": 16, "batch": 8}


def test_fit_beats_the_best_constant_on_new_graphs():
    network = fit_gnn(TRAIN, steps=200, **SMALL)
    constant = np.abs(VALIDATION.labels - np.median(VALIDATION.labels)).mean()
    assert np.abs(network.predict(VALIDATION) - VALIDATION.labels).mean() < constant / 5


def test_tuning_keeps_the_best_rate_and_repeats_it_from_new_seeds():
    tuned = tune_gnn(TRAIN, VALIDATION, rates=[1e-6, 0.02, 1e-5], runs=2, seed=4, steps=30, **SMALL)
    assert tuned.lr == 0.02
    runs = tuned.predict(VALIDATION)
    assert tuned.losses[0.02] == pytest.approx(np.abs(runs[0] - VALIDATION.labels).mean())
    alone = [fit_gnn(TRAIN, lr=0.02, seed=seed, steps=30, **SMALL) for seed in [4, 5]]
    np.testing.assert_allclose(runs, [network.predict(VALIDATION) for network in alone], rtol=1e-4)
    assert not np.allclose(*runs)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fit_gnn(TRAIN, steps=0, **SMALL), "steps"),
        (lambda: fit_gnn(TRAIN, lr=-1, **SMALL), "lr"),
        (lambda: fit_gnn(TRAIN, lr=1e20, steps=10, **SMALL), "diverged"),
        (lambda: tune_gnn(TRAIN, VALIDATION, rates=[], **SMALL), "rates"),
        (lambda: tune_gnn(TRAIN, VALIDATION, runs=0, **SMALL), "runs"),
        (lambda: tune_gnn(TRAIN, None, **SMALL), "validation"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
