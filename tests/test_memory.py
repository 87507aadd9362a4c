"""Work goes in chunks, which change no result, and what cannot fit is refused with its size."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from icl_support import _memory, analysis, data, models, solvers, training

SOLVERS = {
    "least_squares": solvers.least_squares,
    "newton": lambda x, y: solvers.newton(x, y, [2, 9]),
    "gradient_descent": lambda x, y: solvers.gradient_descent(x, y, [2, 9]),
    "spectral_terms": lambda x, y: np.array(solvers.spectral_terms(x, y)),
}


@pytest.mark.parametrize("spectrum", [None, [4.0, 1.0, 0.5]])
def test_chunked_prompts_are_the_plain_draw_bit_for_bit(monkeypatch, spectrum):
    monkeypatch.setattr(_memory, "CHUNK_FLOATS", 50)
    rng = np.random.default_rng([8])
    w, x, errors = (rng.standard_normal(shape) for shape in [(7, 3), (7, 5, 3), (7, 5)])
    if spectrum:
        x = (x * np.sqrt(spectrum)) @ np.linalg.qr(rng.standard_normal((7, 3, 3))).Q.mT
    p = data.sample_prompts(7, 5, 3, noise=0.3, spectrum=spectrum, seed=8)
    np.testing.assert_array_equal(p.x, x)
    np.testing.assert_array_equal(p.y, np.einsum("cpd,cd->cp", x, w) + 0.3 * errors)


@pytest.mark.parametrize("name", SOLVERS)
def test_chunks_change_no_result(monkeypatch, name):
    p = data.sample_prompts(7, 9, 3, noise=0.1)
    whole = SOLVERS[name](p.x, p.y)
    monkeypatch.setattr(_memory, "CHUNK_FLOATS", 30)
    np.testing.assert_allclose(SOLVERS[name](p.x, p.y), whole, rtol=1e-10)


def test_step_sizes_follow_their_prompts_across_chunks(monkeypatch):
    p = data.sample_prompts(7, 9, 3)
    lr = np.linspace(1e-3, 1e-2, 63).reshape(7, 9)
    whole = solvers.gradient_descent(p.x, p.y, [3], lr=lr)
    monkeypatch.setattr(_memory, "CHUNK_FLOATS", 30)
    np.testing.assert_allclose(solvers.gradient_descent(p.x, p.y, [3], lr=lr), whole, rtol=1e-10)
    lr[5, 6] = 40
    with pytest.raises(ValueError, match="lr = 40 diverges on prompt 5 at position 6"):
        solvers.gradient_descent(p.x, p.y, [3], lr=lr)


@pytest.mark.parametrize("dead", [False, True])
def test_running_sums_hold_over_long_prompts(dead):
    p = data.sample_prompts(2, 600, 4, noise=1.0)
    x = p.x.copy()
    if dead:
        x[..., 3] = x[..., 0] - 0.3 * x[..., 1]
    fits = solvers.least_squares(x, p.y), solvers.newton(x, p.y, [200])[0]
    for c, t in [(0, 9), (1, 333), (1, 599)]:
        for fit in fits:
            np.testing.assert_allclose(
                fit[c, t], np.linalg.lstsq(x[c, :t], p.y[c, :t])[0], atol=1e-11
            )


@pytest.mark.parametrize("name", ["least_squares", "newton", "gradient_descent"])
def test_working_memory_is_small_beside_the_result(monkeypatch, name):
    monkeypatch.setattr(_memory, "CHUNK_FLOATS", 2**11)
    p = data.sample_prompts(1000, 8, 6)
    tracemalloc.start()
    try:
        size = SOLVERS[name](p.x, p.y).nbytes
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1.75 * size


def test_what_cannot_fit_is_refused_with_its_size(monkeypatch):
    model = models.build(models.Architecture(1, 50, layers=12, width=2, heads=1, mlp_width=2))
    model.readouts += 1
    monkeypatch.setattr(_memory, "_container_limits", lambda: [10**8])
    x, y = np.broadcast_to(1.0, (40_000, 50, 1)), np.broadcast_to(1.0, (40_000, 50))
    huge = np.broadcast_to(np.float32(1), (10**9, 50, 1))
    refusals = {
        r"prompts of 41 × 20 would take 7\.4 GB": lambda: data.sample_prompts(1e6, 41, 20),
        r"1 × 10000 would take 3\.2 GB": lambda: data.sample_prompts(
            1, 1, 1e4, spectrum=[1] * 10**4
        ),
        r"\(24, 40000, 50, 1\) would take 0\.4 GB": lambda: solvers.newton(x, y, range(24)),
        r"\(12, 40000, 50\) would take 0\.2 GB": lambda: model.predict_layers(x, y),
        r"x of shape .* would take 400\.0 GB": lambda: model.predict(huge, huge[..., 0]),
        r"x of shape .* 400\.0 GB, and this machine has 0\.1": lambda: solvers.least_squares(
            huge, y
        ),
    }
    for message, call in refusals.items():
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize(
    ("groups", "files", "limits"),
    [
        ("0::/", {"memory.max": "2048\n"}, [2048]),
        ("0::/job/step", {"job/step/memory.max": "max\n", "job/memory.max": "99\n"}, [99]),
        ("5:cpu:/a\n4:memory:/a", {"memory/memory.limit_in_bytes": "7\n"}, [7]),
        (None, {}, []),
    ],
)
def test_a_containers_limit_is_found(tmp_path, groups, files, limits):
    texts = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (texts | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert _memory._container_limits(tmp_path) == limits


HUGE, ONE = 10**13, (np.ones((1, 2, 1)), np.ones((1, 2)))
TOO_MUCH = {
    "range of Newton steps": lambda: solvers.newton(*ONE, range(HUGE)),
    "range beyond len": lambda: solvers.gradient_descent(*ONE, range(10**30)),
    "falling range": lambda: solvers.momentum(*ONE, range(HUGE, 0, -1)),
    "short range, large x": lambda: solvers.bfgs(
        np.ones((1, 999, 999)), np.ones((1, 999)), range(10**7)
    ),
    "two levels": lambda: data.two_level_spectrum(HUGE, 2),
    "exponential": lambda: data.exponential_spectrum(HUGE),
    "power": lambda: data.power_spectrum(HUGE, 2),
    "flat": lambda: data.flat_spectrum(HUGE),
    "sphere": lambda: data.sample_sphere(HUGE, 2),
    "cube": lambda: data.sample_cube(2, HUGE),
    "build": lambda: models.build(models.Architecture(3, 7, 1, 10**7, 2, 8)),
    "deep": lambda: models.Transformer(models.Architecture(3, 7, HUGE, 8, 2, 8)),
    "long": lambda: models.Transformer(models.Architecture(3, HUGE, 1, 8, 2, 8)),
    "LSTM": lambda: models.LSTM(models.LSTMArchitecture(3, 7, 1, 10**7)),
    "MLP": lambda: models.MLP(3, width=10**7, depth=2),
    "activations": lambda: training.fit_mlp(np.ones((10**6, 1)), np.ones(10**6), width=10**7),
    "batch": lambda: training.train(
        replace(training.RECIPES["transformer"], batch=10**7, curriculum_steps=0)
    ),
    "rays": lambda: analysis.probe_rays(lambda x: x[:, 0], np.eye(2, 10**6), rays=1),
    "best Γ": lambda: analysis.optimal_gamma(np.ones(10**7), 3),
    "resamples": lambda: analysis.bootstrap(np.mean, [1, 2], resamples=HUGE),
    "staircase": lambda: analysis.staircase(lambda x, y: 0 * y, dim=10**7),
}


@pytest.mark.parametrize("name", TOO_MUCH)
def test_a_request_that_cannot_fit_is_refused_before_it_allocates(name):
    with pytest.raises(ValueError, match="would take"):
        TOO_MUCH[name]()
