import numpy as np
import pytest

from icl_support import analysis, data, solvers


def running(solver, *steps):
    return lambda x, y: solvers.predict(solver(x, y, *steps), x)


@pytest.mark.parametrize(("points", "dim"), [(1, 3), (2, 1), (4, 6), (9, 3)])
@pytest.mark.parametrize("count", [1, 5])
def test_a_solver_sees_through_every_disguise(points, dim, count):
    p, newton = data.sample_prompts(count, points, dim, noise=0.3), running(solvers.newton, [1, 4])
    found = analysis.disguised_answers(newton, p.x, p.y, draws=3)
    assert found.shape == (3, 2, count)
    np.testing.assert_allclose(found, [newton(p.x, p.y)[..., -1]] * 3, atol=1e-9)


@pytest.mark.slow
def test_each_symmetry_is_used_evenly():
    def first(x, y):  # has a symmetric part only through the shuffle
        return np.vecdot(x, x[:, :1]) * y[:, :1]

    def one_axis(x, y):  # only through the rotation
        return x[..., 0] * (x[:, :-1, :1] * y[:, :-1, None]).sum(1)

    p = data.sample_prompts(2, 4, 3)
    whole = np.einsum("cd,ctd,ct->c", p.x[:, -1], p.x[:, :-1], p.y[:, :-1])
    for predict, mean in [(first, whole / 3), (one_axis, whole / 3), (lambda x, y: 0 * y + 1, 0)]:
        draws = analysis.disguised_answers(predict, p.x, p.y, draws=1500)[:, 0]
        assert draws.std(0).min() > 0.01
        assert (np.abs(draws.mean(0) - mean) < 4 * draws.std(0) / 1500**0.5).all()


def test_mistakes():
    p = data.sample_prompts(2, 4, 3)
    with pytest.raises(ValueError, match="draws"):
        analysis.disguised_answers(lambda x, y: y, p.x, p.y, draws=0)
    with pytest.raises(ValueError, match="at least one prompt"):
        analysis.disguised_answers(lambda x, y: y, p.x[:0], p.y[:0])
