"""Momentum, Chebyshev, conjugate gradient, BFGS, L-BFGS and GD++, against plain loops."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from icl_support import data, solvers

NAMES = ["momentum", "chebyshev", "conjugate_gradient", "bfgs", "lbfgs", "gd_plus_plus"]
every_solver = pytest.mark.parametrize("solver", [getattr(solvers, n) for n in NAMES], ids=NAMES)
PROMPTS = data.sample_prompts(3, 10, 5, noise=0.3, seed=1)


def ends(x):
    values = np.linalg.svd(x, compute_uv=False) ** 2
    return values.min(), values.max()


def plain_momentum(x, y, steps, lr=None, beta=None):
    low, high = ends(x)
    lr = 1 / high if lr is None else lr
    beta = (1 - np.sqrt(lr * low)) ** 2 if beta is None else beta
    w = velocity = np.zeros(x.shape[1])
    for _ in range(steps):
        velocity = beta * velocity - lr * x.T @ (x @ w - y)
        w = w + velocity
    return w


def plain_chebyshev(x, y, steps, condition=None):
    low, high = ends(x)
    low = low if condition is None else high / condition
    w = np.zeros(x.shape[1])
    # The same polynomial, as gradient steps whose sizes are the inverses of its roots.
    for j in range(steps):
        root = (high + low) / 2 + (high - low) / 2 * np.cos(np.pi * (j + 0.5) / steps)
        w = w - x.T @ (x @ w - y) / root
    return w


def plain_conjugate_gradient(x, y, steps):
    s, w = x.T @ x, np.zeros(x.shape[1])
    residual = direction = x.T @ y
    for _ in range(min(steps, *x.shape)):
        size = residual @ residual / (direction @ s @ direction)
        w, following = w + size * direction, residual - size * s @ direction
        direction = following + following @ following / (residual @ residual) * direction
        residual = following
    return w


def plain_bfgs(x, y, steps, wolfe=0.9, memory=None):
    s, b, eye = x.T @ x, x.T @ y, np.eye(x.shape[1])
    w, moves = np.zeros(x.shape[1]), []
    for _ in range(steps):
        gradient = s @ w - b
        if np.linalg.norm(gradient) < 1e-12 * np.linalg.norm(b):
            break
        h = eye / ends(x)[1]
        if memory and moves:
            h = eye * (moves[-1] @ s @ moves[-1]) / np.sum((s @ moves[-1]) ** 2)
        for move in moves[-memory:] if memory else moves:
            curvature = move @ s @ move
            left = eye - np.outer(move, s @ move) / curvature
            h = left @ h @ left.T + np.outer(move, move) / curvature
        move = -h @ gradient
        if abs((s @ (w + move) - b) @ move) > wolfe * abs(gradient @ move):
            move = -move * (gradient @ move) / (move @ s @ move)
        w = w + move
        moves.append(move)
    return w


def plain_lbfgs(x, y, steps, wolfe=0.9, memory=10):
    return plain_bfgs(x, y, steps, wolfe, memory)


def plain_gd_plus_plus(x, y, steps, lr=1.0, gamma=1 / 3):
    # Tokens as in the paper. Each unit vector is a query, so the answers are the weights.
    queries, answers = np.eye(x.shape[1]), np.zeros(x.shape[1])
    for _ in range(steps):
        s, high = x.T @ x, ends(x)[1]
        step = lr / high * x.T @ y
        y, answers = y - x @ step, answers + queries @ step
        x, queries = x - gamma / high * x @ s, queries - gamma / high * queries @ s
    return answers


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *((name, {}) for name in NAMES),
        ("momentum", {"lr": 0.02}),
        ("momentum", {"beta": 0.7}),
        ("momentum", {"lr": 0.05, "beta": 0.9}),
        ("chebyshev", {"condition": 1}),
        ("chebyshev", {"condition": 5}),
        ("chebyshev", {"condition": 1e4}),
        ("bfgs", {"wolfe": 0.3}),
        ("lbfgs", {"memory": 2}),
        ("gd_plus_plus", {"lr": 0.6, "gamma": 0.1}),
        ("gd_plus_plus", {"lr": 1.5, "gamma": 0.6}),
        ("gd_plus_plus", {"gamma": 0}),
    ],
)
def test_matches_a_plain_loop(name, settings):
    x, y, steps = PROMPTS.x, PROMPTS.y, [3, 0, 1, 11, 2, 3, 6]
    fast = getattr(solvers, name)(x, y, steps, **settings)
    assert fast.shape == (len(steps), *x.shape)
    assert not fast[:, :, 0].any()
    for i, c, t in np.ndindex(len(steps), len(x), x.shape[1] - 1):
        plain = globals()[f"plain_{name}"](x[c, : t + 1], y[c, : t + 1], steps[i], **settings)
        assert_allclose(fast[i, c, t + 1], plain, atol=1e-7, rtol=1e-7)


@pytest.mark.parametrize("solver", [solvers.bfgs, solvers.lbfgs])
def test_an_exact_line_search_gives_conjugate_gradient(solver):
    x, y = PROMPTS.x, PROMPTS.y
    expected = solvers.conjugate_gradient(x, y, range(7))
    assert_allclose(solver(x, y, range(7), wolfe=0), expected, atol=1e-6)
    assert np.abs(solver(x, y, range(7)) - expected).max() > 0.01


def test_conjugate_gradient_ends_with_the_distinct_eigenvalues():
    x = np.diag([1.0, 1, 1, 30, 30, 900, 0])[None, :, :6]
    before, after = solvers.conjugate_gradient(x, x.sum(-1), [2, 3])[:, 0, -1]
    assert np.abs(before - 1).max() > 0.5
    assert_allclose(after, 1, atol=1e-4)


@every_solver
@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_degenerate_prompts_end_at_the_minimum_norm_solution(solver, scale):
    prompts = data.sample_prompts(6, 9, 5, noise=0.3, seed=2)
    x, y = prompts.x * scale, prompts.y.copy()
    x[0, 1:4] = x[0, 0]
    x[1, [0, 1, 5]] = 0
    x[2] = 0
    y[3] = 0
    x[4, :, 3:] = x[4, :, :2]
    expected = solvers.least_squares(x, y) * scale
    for weights in solver(x, y, [10**6, 10**30, 10**400]):
        assert_allclose(weights * scale, expected, atol=1e-8, rtol=1e-8)


@every_solver
def test_an_ill_conditioned_prompt_converges(solver):
    prompts = data.sample_prompts(4, 13, 6, spectrum=np.geomspace(1, 1e-7, 6), seed=3)
    assert_allclose(solver(prompts.x, prompts.y, [10**12])[0, :, -1], prompts.w, atol=1e-5)


def test_lbfgs_ends_where_a_short_memory_would_stall():
    x = np.diag(np.geomspace(1, 1e-6, 11))[None, :, :10]
    stalled, final = solvers.lbfgs(x, x.sum(-1), [2000, 10**9], memory=1)[:, 0, -1]
    assert np.abs(stalled - 1).max() > 1e-3
    assert_allclose(final, 1, atol=1e-9)


@every_solver
@pytest.mark.parametrize("scale", [1e-100, 1e-6, 1e6, 1e100])
def test_defaults_do_not_depend_on_scale(solver, scale):
    x, y = PROMPTS.x, PROMPTS.y
    assert_allclose(solver(x * scale, y, [1, 4]) * scale, solver(x, y, [1, 4]), atol=1e-7)


@every_solver
def test_a_position_sees_only_its_own_prompt_and_past(solver):
    x, y = PROMPTS.x.copy(), PROMPTS.y.copy()
    x[:, 6:], y[:, 6:], x[1:] = 1, 2, 3
    expected = solver(PROMPTS.x, PROMPTS.y, [4])[0, 0, :7]
    assert_allclose(solver(x, y, [4])[0, 0, :7], expected, atol=1e-12)


@every_solver
def test_empty_requests(solver):
    x, y = PROMPTS.x, PROMPTS.y
    assert solver(x, y, []).shape == (0, 3, 10, 5)
    assert solver(x[:0], y[:0], [1]).shape == (1, 0, 10, 5)
    assert not solver(x[:, :1], y[:, :1], [1]).any()


@every_solver
def test_bad_prompts_and_steps(solver):
    with pytest.raises(ValueError, match="x contains NaN"):
        solver(PROMPTS.x * np.nan, PROMPTS.y, [1])
    with pytest.raises(ValueError, match="y must have shape"):
        solver(PROMPTS.x, PROMPTS.y[:, 1:], [1])
    with pytest.raises(ValueError, match="steps"):
        solver(PROMPTS.x, PROMPTS.y, [-1])


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("momentum", "lr", 1.0),
        ("momentum", "lr", 0),
        ("momentum", "beta", 1.0),
        ("momentum", "beta", -0.1),
        ("chebyshev", "condition", 0.5),
        ("bfgs", "wolfe", 1),
        ("lbfgs", "memory", 0),
        ("gd_plus_plus", "lr", 2),
        ("gd_plus_plus", "gamma", 1),
    ],
)
def test_bad_settings_are_named(name, key, value):
    with pytest.raises(ValueError, match=f"^{key} "):
        getattr(solvers, name)(PROMPTS.x, PROMPTS.y, [1], **{key: value})


def test_momentum_converges_up_to_its_limit():
    x, y = np.ones((1, 2, 1)), np.ones((1, 2))
    assert_allclose(solvers.momentum(x, y, [10**5], lr=2.99, beta=0.5)[0, 0, 1], 1)
    with pytest.raises(ValueError, match="diverges"):
        solvers.momentum(x, y, [1], lr=3, beta=0.5)


@pytest.mark.parametrize("solver", [solvers.momentum, solvers.gd_plus_plus])
def test_divergence_can_be_allowed(solver):
    assert np.abs(solver(PROMPTS.x, PROMPTS.y, [20], lr=5, allow_divergence=True)).max() > 1e6


def awkward(kind):
    rng = np.random.default_rng(1)
    z = rng.standard_normal((20, 14, 6))
    if kind == "intercept, year, income":
        return z[..., :3] * [0, 10, 2e4] + [1, 2000, 5e4]
    if kind == "scales":
        return z * np.geomspace(1, 1e-11, 6)
    return (rng.standard_normal((20, 14, 4)) @ rng.standard_normal((4, 6))).astype(np.float32)


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["intercept, year, income", "scales", "dependent, in float32"])
@pytest.mark.parametrize(
    "name",
    [
        "newton",
        "gradient_descent",
        "momentum",
        "chebyshev",
        "conjugate_gradient",
        "bfgs",
        "lbfgs",
        "gd_plus_plus",
    ],
)
def test_a_converged_solver_is_least_squares_on_awkward_columns(name, kind):
    x = awkward(kind)
    y = np.random.default_rng(2).standard_normal(x.shape[:2])
    found = solvers.predict(getattr(solvers, name)(x, y, [10**40])[0], x)
    wanted = solvers.predict(solvers.least_squares(x, y), x)
    np.testing.assert_allclose(found, wanted, rtol=1e-4, atol=1e-4)
