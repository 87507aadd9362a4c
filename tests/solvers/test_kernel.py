import numpy as np
import pandas as pd
import pytest
import torch

from icl_support import data, solvers

pytestmark = pytest.mark.filterwarnings("ignore:the kernel misses")


@pytest.mark.parametrize("bias", [False, True])
def test_kernel_is_that_of_a_wide_network(bias):
    x, width = data.sample_cube(4, 3), 200_000
    x = np.vstack([x, -x[0], x[1] / 2, np.zeros(3)])
    inputs = torch.tensor(np.column_stack([x, np.ones(len(x))]) if bias else x)
    generator = torch.Generator().manual_seed(0)
    weights = [
        torch.randn(shape, generator=generator, dtype=torch.float64, requires_grad=True)
        for shape in [(inputs.shape[1], width), (width,)]
    ]
    rows = []
    for point in inputs:
        output = (point @ weights[0]).relu() @ weights[1] / width**0.5
        rows.append(torch.cat([part.flatten() for part in torch.autograd.grad(output, weights)]))
    gradients = torch.stack(rows).numpy()
    np.testing.assert_allclose(solvers.ntk(x, x, bias=bias), gradients @ gradients.T, atol=0.03)


def test_kernel_is_exact_at_equal_opposite_and_zero_vectors():
    x = data.sample_cube(20, 5)
    np.testing.assert_allclose(np.diag(solvers.ntk(x, x)), np.vecdot(x, x), rtol=1e-14)
    np.testing.assert_allclose(np.diag(solvers.ntk(x, -x)), 0, atol=1e-15)
    np.testing.assert_allclose(solvers.ntk(x, x) - solvers.ntk(x, -x), x @ x.T, atol=1e-14)
    assert not solvers.ntk(x, np.zeros((1, 5))).any()


@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_regression_is_the_pseudo_inverse_even_where_labels_conflict(bias, seed):
    x = data.sample_cube(8, 3, seed=seed)
    x = np.vstack([x, x[0], 2 * x[1], -x[2], np.zeros(3)])
    y, new = data.sample_cube(12, 1, seed=seed + 9)[:, 0], data.sample_cube(6, 3, radius=9, seed=20)
    coefficients = np.linalg.pinv(solvers.ntk(x, x, bias=bias), rcond=1e-12) @ y
    expected = solvers.ntk(new, x, bias=bias) @ coefficients
    np.testing.assert_allclose(solvers.ntk_regression(x, y, bias=bias)(new), expected, atol=1e-8)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6, np.geomspace(1e-6, 1e6, 32)[:, None]])
def test_a_basis_and_its_negatives_give_a_linear_target(scale):
    basis, w = scale * data.sample_sphere(32, 32), data.sample_sphere(1, 32, seed=1)[0]
    x, far = np.vstack([basis, -basis]), data.sample_sphere(50, 32, radius=1000, seed=2)
    np.testing.assert_allclose(solvers.ntk_regression(x, x @ w)(far), far @ w, atol=1e-9 * 1000)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_a_dense_grid_is_interpolated(scale):
    grid = np.linspace(-10 * np.pi, 10 * np.pi, 100)[:, None]
    fit = solvers.ntk_regression(scale * grid, np.sin(grid[:, 0]), bias=True)
    np.testing.assert_allclose(fit(scale * grid), np.sin(grid[:, 0]), atol=1e-4)


def test_a_dense_grid_is_continued_as_high_precision_does():
    grid, new = np.linspace(-10 * np.pi, 10 * np.pi, 100), np.array([-1e3, -40, 0, 0.1, 31, 1e3])

    def kernel(x, z):  # with a bias, one input is the plane's vector (x, 1), at a known angle
        x, z = x.astype(np.longdouble)[:, None], z.astype(np.longdouble)
        angle = np.abs(np.arctan(x) - np.arctan(z))
        return (2 * (x * z + 1) * (np.pi - angle) + np.abs(x - z)) / (2 * np.pi)

    gram, coefficients = kernel(grid, grid), np.zeros(100, np.longdouble)
    for _ in range(3):  # iterative refinement
        residual = np.sin(grid) - gram @ coefficients
        coefficients += np.linalg.solve(gram.astype(float), residual.astype(float))
    fit = solvers.ntk_regression(grid[:, None], np.sin(grid), bias=True)
    np.testing.assert_allclose(fit(grid[:, None]), np.sin(grid), atol=1e-8)
    np.testing.assert_allclose(fit(new[:, None]), kernel(new, grid) @ coefficients, 1e-7, 1e-8)


@pytest.mark.parametrize("direction", [[1.0], [0.6, -0.8, 0.0]])
def test_collinear_points_give_each_half_line_its_least_squares_slope(direction):
    t = np.linspace(-10 * np.pi, 10 * np.pi, 100)
    y = np.sin(t) + np.abs(t) + t / 3
    fit = solvers.ntk_regression(np.outer(t, direction), y)
    slopes = [t[side] @ y[side] / (t[side] @ t[side]) for side in (t < 0, t > 0)]
    np.testing.assert_allclose(fit(np.outer([-99, 99], direction)), np.multiply([-99, 99], slopes))
    with_bias = solvers.ntk_regression(np.outer(t, direction), y, bias=True)
    np.testing.assert_allclose(with_bias(np.outer(t, direction)), y, atol=1e-7)


@pytest.mark.parametrize("bias", [False, True])
def test_equal_inputs_get_the_mean_of_their_labels(bias):
    fit = solvers.ntk_regression(
        [[1, 2]] * 3 + [[-1, -2], [0, 0], [0, 0]], [1, 2, 6, 5, 7, 9], bias=bias
    )
    np.testing.assert_allclose(fit([[1, 2], [-1, -2], [0, 0]]), [3, 5, 8 * bias], atol=1e-12)


def test_integers_zeros_and_no_queries():
    fit = solvers.ntk_regression([[1], [1], [0]], [1, 3, 7])
    np.testing.assert_allclose(fit([[2], [0], [-1]]), [4, 0, 0], atol=1e-14)
    assert fit(np.zeros((0, 1))).shape == (0,)
    assert solvers.ntk_regression([[0, 0]], [1])([[1, 2]]).tolist() == [0]


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([[np.nan]], [1], "x contains NaN"),
        ([1, 2], [1, 2], r"x must have shape \(n, dim\)"),
        ([[1], [2]], [1], "y must hold one label per row"),
        (np.zeros((0, 2)), [], "at least one point"),
        (np.ones((10**6, 1)), np.ones(10**6), "1000000 × 1000000 points would take .* GB"),
    ],
)
def test_bad_input(x, y, message):
    with pytest.raises(ValueError, match=message):
        solvers.ntk_regression(x, y)


def test_queries_of_another_dimension():
    with pytest.raises(ValueError, match="x_new must have 2 columns"):
        solvers.ntk_regression([[1, 2]], [1])([[1, 2, 3]])


def test_a_table_is_matched_by_name_and_may_hold_flags():
    x = pd.get_dummies(pd.DataFrame({"size": [1.0, 2, 3, 5], "kind": list("abab")}))
    x["count"] = pd.array([4, 1, 2, 2], dtype="Int64")
    fit = solvers.ntk_regression(x, [1, 2, 3, 4], bias=True)
    for same in (x, x[x.columns[::-1]].assign(note="text"), x.to_numpy(float)):
        np.testing.assert_allclose(fit(same), [1, 2, 3, 4])
    np.testing.assert_allclose(solvers.ntk(x, x[x.columns[::-1]]), solvers.ntk(x, x))
    for other, message in [
        (x.drop(columns="size"), "lacks size"),
        (x.assign(size="large"), "these columns do not: size"),
        (x.assign(count=pd.array([1, None, 2, 3], dtype="Int64")), "NaN, in these columns: count"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit(other)


@pytest.mark.parametrize(
    ("x", "bias", "cause"),
    [
        ([[1, 2], [1, 2], [0, 1]], True, "equal inputs have different labels"),
        ([[1, 2], [2, 4], [0, 0]], False, "pass bias=True"),
        ([[1e17], [2e17], [3e17]], True, "centre and scale the columns of x$"),
    ],
)
def test_a_fit_that_misses_its_data_says_why(x, bias, cause):
    with pytest.warns(UserWarning, match=cause):
        solvers.ntk_regression(x, [1, 5, 2], bias=bias)
