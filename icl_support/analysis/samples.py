"""What a real table says of the spectrum, the noise and the signal that the planner needs."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from icl_support import _checks, _tables
from icl_support._types import Array
from icl_support.analysis import columns

_MIXED = 10  # a ratio of two columns' standard deviations that suggests different units


def describe(inputs: ArrayLike, labels: ArrayLike | None, standardise: bool) -> dict[str, Any]:
    """Return the fields of a `Plan` that come from a sample."""
    x = _checks.array("inputs", inputs, ("count", "d"))
    count, dim = x.shape
    if not 0 < dim <= count:
        raise ValueError(
            f"inputs must have shape (count, d) with count ≥ d ≥ 1, got {x.shape}: fewer "
            "rows would hide directions. Pass more rows, or an estimate of the spectrum as h"
        )
    x, names = columns.steadied(x), np.array(_tables.labels(inputs, dim))
    varies = (spreads := columns.spreads(x)) > 0
    if standardise:
        x = (x - x.mean(0)) / np.where(varies, spreads, np.inf)
        notes = [f"Centred the {dim} columns, and scaled each to variance 1."]
        if not varies.all():
            notes.append(f"These never vary, and count as zero: {_tables.listed(names[~varies])}.")
    else:
        notes = [f"Took the {dim} columns as they are."]
        # A quarter of a standard deviation, beyond what chance gives a mean once in a million
        chance = -special.stdtrit(spare := max(count - 1, 1), 1e-6) / spare**0.5
        if (off := np.abs(x.mean(0)) > spreads * (0.25 + chance)).any():
            warnings.warn(
                f"inputs are not centred ({_tables.listed(names[off])}), so their mean counts as "
                "one very strong direction and distorts the plan; subtract it, or pass "
                "standardise=True",
                stacklevel=3,
            )
        if varies.any() and (ratio := spreads.max() / spreads[varies].min()) > _MIXED:
            notes.append(
                f"Their standard deviations differ {ratio:,.0f}-fold; if that is a matter of "
                "units, pass standardise=True."
            )
    spectrum = np.linalg.svdvals(x) ** 2 / count  # in xᵀx, a huge mean would drown the rest
    found: dict[str, Any] = {"spectrum": tuple(spectrum.tolist())}
    if labels is not None:
        noise, explained = _split(x, _checks.array("labels", labels, ("count",)))
        found |= {"noise": noise, "signal": (explained / (float(x.var(0) @ varies) or 1)) ** 0.5}
        notes.append(
            f"A linear fit with an intercept explains {explained / (explained + noise**2):.0%} of "
            f"the labels' variance, so noise = {noise:.3g} and signal = {found['signal']:.3g}."
        )
    return found | {"notes": " ".join(notes)}


def _split(x: Array, y: Array) -> tuple[float, float]:
    """Return σ, from the residuals of least squares, and the variance of y that is left over."""
    if len(y) != len(x):
        raise ValueError(f"labels must hold one number for each of {len(x)} rows, got {len(y)}")
    if not np.ptp(columns.steadied(y[:, None])):
        raise ValueError("labels are all equal, so they show neither signal nor noise")
    weights, rank = columns.linear_fit(x, y)
    if (spare := len(y) - rank - 1) < 1:
        raise ValueError(
            f"labels need over {rank + 1} rows to tell noise from signal, got {len(y)}"
        )
    noise = float(np.var(y - (x - x.mean(0)) @ weights) * len(y) / spare)
    return noise**0.5, max(float(y.var(ddof=1)) - noise, 0.0)
