"""Telling a column's own variation from its offset and from rounding."""

import numpy as np

from icl_support._types import Array

# A standard deviation of up to this many epsilons is rounding. Float32 has few digits to spare:
# Unix times that span 40 minutes vary by little over three.
_SLACK: dict[type[np.floating], int] = {np.float32: 2, np.float64: 256}
_RESIDUE = 1e-4  # the most that is left where numbers of everyday size cancel in float32


def steadied(x: Array) -> Array:
    """Return x, (n, d), with each column that is constant but for rounding made exactly so."""
    return np.column_stack([_steadied(column) for column in x.T])


def _steadied(column: Array) -> Array:
    middle, size = np.median(column), np.abs(column).max()
    # What cancels, as in centring, leaves a few binary digits. Data in tiny units have many.
    digits = np.frexp(column[column != middle] - middle)[0]
    near_zero = size < min(_RESIDUE, 2 * np.ptp(column))
    if near_zero and np.mean(digits * 2**12 % 1 == 0) > 0.9:
        return np.zeros_like(column)
    for kind, slack in _SLACK.items():
        spare = 1 / float(np.finfo(kind).eps)
        counts = size < 2 * spare and not (column % 1).any()  # whole numbers, held exactly
        if counts or spreads(column) * spare > slack * size or size > float(np.finfo(kind).max):
            continue
        # The values tell their precision: the dtype is lost when columns are joined, or printed.
        narrow = (values := np.unique(column)).astype(kind)
        if ((narrow == values) | (narrow.astype(str).astype(float) == values)).all():
            return np.full_like(column, middle)
    return column


def spreads(x: Array) -> Array:
    """Return each column's standard deviation, which is exactly zero for a constant one."""
    shifted = x - x[0]
    return np.hypot.reduce(shifted - shifted.mean(0), axis=0, initial=0.0) / len(x) ** 0.5


def linear_fit(x: Array, y: Array, cutoff: float = 1e-7) -> tuple[Array, int]:
    """Return the slopes of least squares with an intercept, in any units, and the columns' rank.

    Standardised columns that differ by less than `cutoff` count as copies.
    """
    sizes = spreads(x)
    sizes[sizes == 0] = np.inf
    weights, _, rank, _ = np.linalg.lstsq((x - x.mean(0)) / sizes, y - y.mean(), rcond=cutoff)
    return weights / sizes, int(rank)
