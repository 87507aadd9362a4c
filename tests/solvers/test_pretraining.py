import re

import numpy as np
import pytest

from icl_support import analysis, data, solvers

H = np.array([1.0, 0.5, 0.1])


def plain_sgd(gamma, summaries, queries, labels, sizes):
    for z, x, y, size in zip(summaries, queries, labels, sizes, strict=True):
        gamma = gamma - size * (x @ gamma @ z - y) * np.outer(x, z)
    return gamma


def test_a_block_is_the_plain_loop():
    rng = np.random.default_rng(0)
    arguments = *rng.standard_normal((2, 50, 4)), rng.standard_normal(50), rng.uniform(0, 0.05, 50)
    start = rng.standard_normal((4, 4))
    np.testing.assert_allclose(solvers.sgd_block(start, *arguments), plain_sgd(start, *arguments))


@pytest.mark.parametrize("size", [1e-9, 0.3, 2.0])
def test_a_block_is_the_plain_loop_at_any_step_size(size):
    rng = np.random.default_rng(2)
    arguments = *rng.standard_normal((2, 128, 3)), rng.standard_normal(128), np.full(128, size)
    wanted = plain_sgd(np.eye(3), *arguments)
    found = solvers.sgd_block(np.eye(3), *arguments)
    np.testing.assert_allclose(found, wanted, rtol=0, atol=1e-9 * np.abs(wanted).max())


def test_blocks_on_whole_prompts_are_the_plain_loop():
    rng = np.random.default_rng(1)
    x = rng.standard_normal((300, 6, 3)) @ rng.standard_normal((3, 3)) / 2
    y = np.vecdot(x, rng.standard_normal((300, 1, 3))) + rng.standard_normal((300, 6))
    sizes, plain, fast = solvers.halving_schedule(300, lr=0.01), np.zeros((3, 3)), np.zeros((3, 3))
    for inputs, labels, size in zip(x, y, sizes, strict=True):
        summary = inputs[:-1].T @ labels[:-1] / 5
        plain -= size * (inputs[-1] @ plain @ summary - labels[-1]) * np.outer(inputs[-1], summary)
    parts = (x[:, :-1] * y[:, :-1, None]).mean(1), x[:, -1], y[:, -1], sizes
    for block in (slice(0, 1), slice(1, 1), slice(1, 130), slice(130, 300)):
        fast = solvers.sgd_block(fast, *(part[block] for part in parts))
    np.testing.assert_allclose(fast, plain, atol=1e-12)


def test_schedule_halves_every_effective_number_of_tasks():
    assert solvers.halving_schedule(16, lr=8).tolist() == [8] * 4 + [4] * 4 + [2] * 4 + [1] * 4
    assert solvers.halving_schedule(1).tolist() == [0.1]
    assert solvers.halving_schedule(5, lr=4, period=2).tolist() == [4, 4, 2, 2, 1]


def test_pretraining_matches_plain_sgd_on_whole_prompts():
    rng, runs, tasks, context = np.random.default_rng(0), 150, 300, 4
    sizes, plain = solvers.halving_schedule(tasks, lr=0.02), []
    for _ in range(runs):
        x = rng.standard_normal((tasks, context + 1, 3)) * np.sqrt(H)
        y = np.vecdot(x, rng.standard_normal((tasks, 1, 3))) + rng.standard_normal(x.shape[:2])
        summaries = (x[:, :-1] * y[:, :-1, None]).mean(1)
        plain.append(plain_sgd(np.zeros((3, 3)), summaries, x[:, -1], y[:, -1], sizes))
    fast = [solvers.pretrain_gamma(H, context, tasks, lr=0.02, seed=run) for run in range(runs)]
    for power in (1, 2):
        a, b = np.array(plain) ** power, np.array(fast) ** power
        assert (np.abs(a.mean(0) - b.mean(0)) < 4.5 * np.sqrt((a.var(0) + b.var(0)) / runs)).all()


def test_pretraining_finds_the_optimum_of_a_rotated_covariance():
    basis = np.linalg.qr(np.random.default_rng(0).standard_normal((3, 3))).Q
    h = basis * H @ basis.T
    gamma = solvers.pretrain_gamma(h, 10, 50_000, lr=0.03)
    assert analysis.excess_risk(gamma, h, 10) < 0.01 * analysis.excess_risk(0 * gamma, h, 10)


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_scaled_inputs_give_the_scaled_answer(scale):
    scaled = solvers.pretrain_gamma(H * scale**2, 5, 300, lr=0.02 / scale**6, noise=scale)
    np.testing.assert_allclose(scaled * scale**2, solvers.pretrain_gamma(H, 5, 300, lr=0.02))


def test_degenerate_problems():
    assert not solvers.pretrain_gamma(H, 5, 0).any()
    assert not solvers.pretrain_gamma([0, 0], 5, 10, noise=0).any()
    gamma = solvers.pretrain_gamma([1, 0], 1, 200_000, lr=0.001, noise=0)
    np.testing.assert_allclose(gamma, [[1 / 3, 0], [0, 0]], atol=0.04)


@pytest.mark.parametrize("tasks", [3, 5000])
def test_divergence_is_named(tasks):
    h = data.exponential_spectrum(10)
    with pytest.raises(ValueError, match=r"lr = 1000 diverges .* take a smaller one"):
        solvers.pretrain_gamma(h, 20, tasks, lr=1000)
    gamma = solvers.pretrain_gamma(h, 20, tasks, lr=1000, allow_divergence=True)
    assert not (np.abs(gamma) < 10).all()


def test_the_step_size_that_the_error_offers_works_in_the_hardest_case():
    with pytest.raises(ValueError, match="diverges") as caught:
        solvers.pretrain_gamma([1], 1, 20_000, lr=10, noise=0)
    offered = float(re.search(r"\) = (\S+),", str(caught.value))[1])
    gamma = solvers.pretrain_gamma([1], 1, 20_000, lr=offered, noise=0)
    assert gamma.item() == pytest.approx(1 / 3, abs=0.1)


def test_a_far_start_is_forgotten_except_where_no_input_comes():
    start = np.full((2, 2), 500.0)
    gamma = solvers.pretrain_gamma([1, 0], 20, 20_000, lr=0.02, start=start)
    np.testing.assert_allclose(gamma, [[20 / 23, 500], [500, 500]], atol=0.1)
    assert (start == 500).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tasks": -1}, "tasks must be an integer of at least 0"),
        ({"h": [[1, 1], [0, 1]]}, r"symmetric.*try \(h \+ h.T\) / 2"),
        ({"h": [[1, 2], [2, 1]]}, "positive semi-definite.*pass a covariance"),
        ({"start": np.eye(2)}, r"start must have shape \(3, 3\)"),
        ({"period": 0}, "period must be at least 1"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(ValueError, match=message):
        solvers.pretrain_gamma(**{"h": H, "context": 5, "tasks": 10} | change)
