"""The paper's test, on stacks of solvers whose rate is known."""

import numpy as np
import pytest

from icl_support import analysis, data, solvers

SIZES = {"dim": 8, "count": 200}


def stack(solver, steps, *, gain=1.0, wobble=0.0, **options):
    """A solver's runs as layers, shrunk by `gain` and with noise on each prediction."""

    def predict_layers(x, y):
        runs = solvers.predict(solver(x, y, steps, **options), x)
        return gain * runs + wobble * np.random.default_rng(0).standard_normal(runs.shape)

    return predict_layers


def plain_descent(x, y, steps):
    """A loop with a third of the usual step size, which shares no code with `solvers`."""
    weights = np.zeros((len(steps), *x.shape))
    for t in range(1, x.shape[1]):
        s, b = x[:, :t].mT @ x[:, :t], np.einsum("ctd,ct->cd", x[:, :t], y[:, :t])
        w, lr = np.zeros_like(b), 1 / 3 / np.linalg.eigvalsh(s)[:, -1:]
        for step in range(1, max(steps) + 1):
            w = w - lr * (np.einsum("cde,ce->cd", s, w) - b)
            weights[np.equal(steps, step), :, t] = w
    return weights


GD, DOUBLING = solvers.gradient_descent, [2, 4, 8, 16, 32, 64, 128]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("learner", "rate", "layers"),
    [
        (stack(GD, DOUBLING), 1, (1, 7)),
        (stack(GD, [1, 3, 9, 27, 81, 243]), np.log2(3), (1, 6)),
        (stack(GD, [0, 0, 0, *DOUBLING], wobble=0.05), 1, (4, 10)),
        (stack(GD, [2, 2, 2, *DOUBLING, 128, 128, 128], wobble=0.05), 1, (4, 10)),
        (stack(GD, [*DOUBLING, 10**9, 10**9], gain=0.99, wobble=0.05), 1, (1, 7)),
        (stack(plain_descent, [6, 12, 24, 48, 96, 192]), 1, (1, 6)),
        (stack(solvers.newton, range(4, 13)), 0.5, (1, 9)),
        (stack(solvers.newton, [4, 7, 10, 13, 16, 60], wobble=0.05), 1.5, (1, 5)),
        (stack(GD, [8] * 5), 0, (1, 5)),
    ],
    ids=[
        "plain",
        "tripling",
        "idle",
        "stalled",
        "converged",
        "loop",
        "newton",
        "3-newton",
        "level",
    ],
)
def test_the_rate_of_a_disguised_stack(learner, rate, layers):
    stairs = analysis.staircase(learner, **SIZES)
    assert stairs.rate.value == pytest.approx(rate, abs=0.03 + 0.05 * rate)
    assert stairs.under_way == tuple(range(layers[0], layers[1] + 1))


@pytest.mark.parametrize("seed", range(3))
def test_any_factor_is_recovered_on_any_prompts(seed):
    rng = np.random.default_rng(seed)
    factor, spectrum = rng.uniform(1.4, 3), data.two_level_spectrum(6, rng.uniform(1, 20))
    steps = np.round(4 * factor ** np.arange(6)).astype(int)
    stairs = analysis.staircase(
        stack(GD, steps), dim=6, count=50, noise=0.1 * seed, spectrum=spectrum, seed=seed
    )
    assert stairs.rate.value == pytest.approx(np.log2(factor), abs=0.05)


def test_a_solver_matches_its_own_steps_and_one_step_a_layer_is_slow():
    newton = analysis.staircase(stack(solvers.newton, [0, 3, 9]), dim=5, count=20)
    assert newton.steps["newton"].tolist() == [0, 3, 9]
    descent = analysis.staircase(stack(GD, range(1, 9)), dim=5, count=20)
    assert descent.steps["gradient_descent"].tolist() == list(range(1, 9))
    assert descent.rate.high < 0.5
    assert "Doublings of GD steps per layer: 0.4" in repr(descent)


@pytest.mark.parametrize("steps", [[5], [0, 0, 0], [0, 5, 10**9], [10**9] * 3])
def test_no_rate_without_two_layers_under_way(steps):
    stairs = analysis.staircase(stack(GD, steps), dim=4, count=30)
    assert stairs.rate is None
    assert "fewer than two layers" in repr(stairs)


def test_mistakes():
    with pytest.raises(ValueError, match="must be a function"):
        analysis.staircase("transformer")
    with pytest.raises(ValueError, match="these look like weights"):
        analysis.staircase(lambda x, y: GD(x, y, [1, 2]), dim=3, count=20)
    with pytest.raises(ValueError, match="count must be an integer of at least 20"):
        analysis.staircase(stack(GD, [1, 2]), count=5)
    with pytest.raises(ValueError, match="peeks at the label"):
        analysis.staircase(lambda x, y: np.stack([0.5 * y, 0.9 * y]), dim=3, count=20)
