"""The neural tangent kernel of a two-layer ReLU network, and regression with it."""

import warnings
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from icl_support import _checks, _memory, _tables
from icl_support._types import Array
from icl_support.solvers.prefixes import EPS

_CHUNK = 2**20  # kernel entries held at a time while predicting
_SHORT_CHORD = 0.2  # a longer one loses at most five times the rounding error of its cosine


def ntk(x: ArrayLike, z: ArrayLike, *, bias: bool = False) -> Array:
    """Return k(x, z) = [x·z (π − θ) + ‖x‖‖z‖ (sin θ + (π − θ) cos θ)] / 2π for all pairs.

    Args:
        x: Points, (n, d).
        z: Points, (m, d). θ is the angle between x and z.
        bias: Append a constant 1 to every point, as a first-layer bias does.

    Returns:
        The kernel, (n, m).
    """
    left = _checks.array("x", x, ("n", "d"))
    left_norms, left_units = _polar(left, bias)
    right_norms, right_units = _polar(_like("z", z, left.shape[1], _tables.names(x)), bias)
    return left_norms[:, None] * _angular(left_units, right_units) * right_norms


def ntk_regression(
    x: ArrayLike, y: ArrayLike, *, bias: bool = False
) -> Callable[[ArrayLike], Array]:
    """Return what an infinitely wide network learns: the minimum-norm fit under `ntk`.

    Where no such network fits the labels, as for equal inputs with different labels, the result is
    the least-squares fit, with a warning.

    Args:
        x: Training inputs, (n, d).
        y: Their labels, (n,).
        bias: Give the first layer a bias.

    Returns:
        A function from points, (m, d), to predictions, (m,). If x and those points are both
        DataFrames, their columns are matched by name.
    """
    inputs, labels = _checks.examples(x, y)
    norms, units = _polar(inputs, bias)
    # A network without biases is zero at the origin, whatever the label says.
    live, names = norms > 0, _tables.names(x)
    units = units[live]
    coefficients = _fit(units, norms[live], labels[live]) if len(units) else np.zeros(0)

    def predictor(x_new: ArrayLike) -> Array:
        new_norms, new_units = _polar(_like("x_new", x_new, inputs.shape[1], names), bias)
        chunks = np.array_split(new_units, 1 + len(new_units) * len(units) // _CHUNK)
        return new_norms * np.concatenate([_angular(part, units) @ coefficients for part in chunks])

    _check_fit(inputs, labels, predictor(inputs), bias)
    if names:
        predictor.feature_names_in_ = names  # type: ignore[attr-defined]  # as in scikit-learn
    return predictor


def _check_fit(x: Array, y: Array, fitted: Array, bias: bool) -> None:
    miss, size = np.abs(fitted - y).max(), np.abs(y).max()
    if miss <= 1e-3 * np.ptp(y) + 1e-7 * size:
        return
    _, first, group = np.unique(x + 0.0, axis=0, return_index=True, return_inverse=True)
    if (y != y[first][group.ravel()]).any():
        cause = "equal inputs have different labels; average those labels"
    else:
        cause = "some inputs point almost the same way; centre and scale the columns of x"
        if not bias:
            cause += ", and pass bias=True, without which the fit is linear along each ray from 0"
    warnings.warn(
        f"the kernel misses a training label by {miss:.2g}, because {cause}", stacklevel=3
    )


def _fit(units: Array, norms: Array, labels: Array) -> Array:
    # The kernel of the directions alone has a constant diagonal, so points of very different
    # lengths cost no digits, and its rank can be read off safely.
    values, vectors = np.linalg.eigh(_angular(units, units))
    real = values > 4 * np.sqrt(len(values)) * EPS * values[-1]
    values, vectors = values[real], vectors[:, real]
    if real.all():
        fitted = vectors.T @ (labels / norms)
    else:
        fitted = np.linalg.lstsq(norms[:, None] * vectors, labels, rcond=EPS)[0]
    return vectors @ (fitted / values)


def _like(name: str, points: ArrayLike, dim: int, columns: tuple[str, ...] | None) -> Array:
    return _checks.points(name, _tables.aligned(name, points, columns), dim)


def _polar(points: Array, bias: bool) -> tuple[Array, Array]:
    if bias:
        points = np.column_stack([points, np.ones(len(points))])
    norms = np.hypot.reduce(points, axis=1, initial=0.0)
    return norms, points / np.where(norms > 0, norms, 1.0)[:, None]


def _angular(u: Array, v: Array) -> Array:
    _memory.require(f"a kernel matrix of {len(u)} × {len(v)} points", 5 * len(u) * len(v))
    cosines = u @ v.T
    # The squares of the chords ‖u − v‖ = 2 sin(θ/2) and ‖u + v‖ = 2 cos(θ/2)
    apart, together = 2 - 2 * cosines, 2 + 2 * cosines
    # A cosine loses half the digits of θ near 0 and π, which is where a point meets itself and its
    # negative. So there the shorter chord is measured.
    for squares, sign in ((apart, 1), (together, -1)):
        rows, columns = np.nonzero(squares < _SHORT_CHORD**2)
        pairs = zip(u.T, sign * v.T, strict=True)
        squares[rows, columns] = sum((left[rows] - right[columns]) ** 2 for left, right in pairs)
    apart, together = np.sqrt(apart), np.sqrt(together)
    return (4 * np.arctan2(together, apart) * cosines + apart * together / 2) / (2 * np.pi)
