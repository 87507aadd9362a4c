"""The hand-built transformers, against the solvers."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from icl_support import data, solvers
from tests.chapters.code import definitions

NewtonTransformer = definitions("newton/by_hand").NewtonTransformer
GramSchmidtTransformer = definitions("newton/by_hand").GramSchmidtTransformer
ALPHA = 1e-4
PROMPTS = data.sample_prompts(3, 9, 4, noise=0.2, seed=0)
X, Y = torch.tensor(PROMPTS.x), torch.tensor(PROMPTS.y)


def newton(x, y, steps, alpha=ALPHA):
    return solvers.predict(solvers.newton(x, y, [steps], alpha=alpha), x)[0]


def by_position(model, x, y):
    x, y = torch.as_tensor(x), torch.as_tensor(y)
    return torch.stack([model(x[:, :t], y[:, :t]) for t in range(1, y.shape[1] + 1)], 1)


@pytest.mark.parametrize("steps", [0, 1, 5, 18])
@pytest.mark.parametrize("attention", ["full", "repeated"])
@pytest.mark.parametrize("scores", ["stable", "paper"])
def test_every_position_matches_the_solver(steps, attention, scores):
    model = NewtonTransformer(4, 8, steps, alpha=ALPHA, attention=attention, scores=scores)
    expected = newton(X, Y, steps)
    assert_allclose(model(X, Y), expected[:, -1], atol=1e-8)
    assert_allclose(by_position(model, X, Y), expected, atol=1e-8)
    assert len(model.blocks) == steps + 2


@pytest.mark.parametrize("examples", [10, 20, 40])
def test_stays_at_the_solution_long_after_converging(examples):
    prompts = data.sample_prompts(4, examples + 1, 20, noise=0.1, seed=1)
    model = NewtonTransformer(20, examples, 80, alpha=2e-5)
    answer = model(torch.tensor(prompts.x), torch.tensor(prompts.y))
    assert_allclose(answer, newton(prompts.x, prompts.y, 80, 2e-5)[:, -1], atol=1e-6)


def test_duplicate_and_zero_points():
    x = PROMPTS.x.copy()
    x[0, 1:3], x[1, :2], x[2] = x[0, 0], 0, 0
    model = NewtonTransformer(4, 8, 25, alpha=ALPHA)
    assert_allclose(by_position(model, x, Y), newton(x, PROMPTS.y, 25), atol=1e-6)


def test_the_weights_do_the_work():
    model, other = (NewtonTransformer(4, 8, 3, alpha=alpha) for alpha in (ALPHA, 3 * ALPHA))
    model.load_state_dict(other.state_dict())
    assert_allclose(model(X, Y), newton(X, Y, 3, 3 * ALPHA)[:, -1], atol=1e-12)
    for weight in model.parameters():
        if weight.any():
            weight.mul_(1.5)
            assert not torch.allclose(model(X, Y), other(X, Y), atol=1e-9, rtol=0)
            weight.div_(1.5)


def test_the_last_label_is_never_read():
    model, y = NewtonTransformer(4, 8, 3, alpha=ALPHA), Y.clone()
    y[:, -1] = 99
    assert torch.equal(model(X, y), model(X, Y))


def test_causal_attention_matches_a_plain_loop_and_not_newton():
    x, y, n = PROMPTS.x[0, :-1], PROMPTS.y[0, :-1], 8
    m = np.array([ALPHA * n / t * x[:t].T @ x[:t] @ x[t - 1] for t in range(1, n + 1)])
    for _ in range(5):
        m = np.array([2 * m[t - 1] - n / t * m[:t].T @ m[:t] @ x[t - 1] for t in range(1, n + 1)])
    answer = NewtonTransformer(4, n, 5, alpha=ALPHA, attention="causal", scores="paper")(X, Y)[0]
    assert_allclose(answer, y @ m @ PROMPTS.x[0, -1])
    assert abs(answer - newton(X, Y, 5)[0, -1]) > 1e-3


@pytest.mark.parametrize("attention", ["causal", "repeated"])
def test_no_token_sees_a_later_one(attention):
    assert not NewtonTransformer(4, 8, 2, alpha=ALPHA, attention=attention).mask(33).triu(1).any()


def test_empty_and_single_point_prompts():
    model = NewtonTransformer(4, 8, 2, alpha=ALPHA)
    assert by_position(model, X[:0], Y[:0]).shape == (0, 9)
    assert not model(X[:, :1], Y[:, :1]).any()


@pytest.mark.parametrize("key", ["attention", "scores"])
def test_a_misspelt_choice_is_refused(key):
    with pytest.raises(KeyError, match="typo"):
        NewtonTransformer(4, 8, 2, alpha=ALPHA, **{key: "typo"})(X, Y)


def plain(x, y, layers, floor):
    u, p = x.copy(), np.zeros_like(y)
    for layer in range(layers):
        before, missed = u.copy(), y - p
        for t in range(len(x)):
            for j in range(t):
                share = before[t] @ before[j] / (before[j] @ before[j] + floor / 2**layer)
                u[t] -= share * before[j]
                p[t] += share * missed[j]
    return p


@pytest.mark.parametrize("seed", range(5))
def test_one_reading_is_the_plain_loop_and_ends_at_least_squares(seed):
    dim, points = np.random.default_rng(seed).integers(1, [7, 15])
    p = data.sample_prompts(3, points, dim, seed=seed)
    found = GramSchmidtTransformer(dim, 40, floor=dim + points).predict_layers(p.x, p.y)
    np.testing.assert_allclose(found[2, 0], plain(p.x[0], p.y[0], 3, dim + points), atol=1e-12)
    exact = solvers.predict(solvers.least_squares(p.x, p.y), p.x)
    np.testing.assert_allclose(found[-1], exact, atol=1e-6)


def test_no_prediction_sees_its_label_or_a_later_point():
    model, p = GramSchmidtTransformer(3, 5, floor=12), data.sample_prompts(2, 9, 3)
    x, y = p.x.copy(), p.y.copy()
    x[:, 5:], y[:, 4:] = 0.5, 7
    before, after = model.predict_layers(p.x, p.y), model.predict_layers(x, y)
    np.testing.assert_allclose(after[..., :5], before[..., :5], atol=1e-12)
    assert not np.allclose(after[..., 5], before[..., 5])
