"""Measurements with their uncertainty."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from icl_support import _checks, _memory
from icl_support._types import Array, Seed

_RESAMPLES = 200


@dataclass(frozen=True)
class Estimate:
    """A measured value, and the ends of an interval about it.

    Attributes:
        kind: What the interval is, in a few words.
    """

    value: float
    low: float
    high: float
    kind: str = "95% interval"

    def __format__(self, spec: str) -> str:
        spec = spec or ".3g"
        return f"{self.value:{spec}} ({self.kind} {self.low:{spec}} to {self.high:{spec}})"

    def __str__(self) -> str:
        return format(self)


def mean_estimate(samples: ArrayLike) -> Estimate:
    """Return the mean of independent samples, (n,), with Student's 95% interval."""
    from scipy.special import stdtrit

    values = _checks.array("samples", samples, ("n",))
    if len(values) < 2:
        raise ValueError(f"samples must hold at least 2 values, got {len(values)}")
    mean = float(values.mean())
    half = float(stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values)))
    return Estimate(mean, mean - half, mean + half)


def student(degrees: int) -> float:
    """Return the 97.5% point of Student's t, within 1%, since SciPy is not in the core."""
    if degrees <= 2:  # these have closed forms
        return math.tan(0.475 * math.pi) if degrees == 1 else 0.95 * math.sqrt(2 / (1 - 0.95**2))
    return 1.96 + 2.37 / degrees + 2.82 / degrees**2 + 2.56 / degrees**3


def range_estimate(samples: ArrayLike) -> Estimate:
    """Return the median of some runs with their whole range, for claims about every run."""
    values = _checks.array("samples", samples)
    if values.size == 0:
        raise ValueError("samples must hold at least one value")
    return Estimate(float(np.median(values)), float(values.min()), float(values.max()), "range")


def bootstrap(
    statistic: Callable[..., float],
    *samples: ArrayLike,
    resamples: int = _RESAMPLES,
    seed: Seed = 0,
) -> Estimate:
    """Return `statistic(*samples)` with a 95% percentile interval.

    Args:
        statistic: Takes the arrays and returns a number.
        samples: Arrays whose last axis runs over the same independent draws, such as prompts.
            They are resampled together.
        resamples: How many times.
        seed: A non-negative integer, or a sequence of them.
    """
    arrays = [np.atleast_1d(_checks.array("samples", sample)) for sample in samples]
    sizes = {array.shape[-1] for array in arrays}
    if len(sizes) != 1 or min(sizes) < 2:
        raise ValueError(f"samples must share a last axis of at least 2 draws, got {sorted(sizes)}")
    resamples = _checks.integer("resamples", resamples, 2)
    _memory.require(f"{resamples} resamples", 2 * resamples)
    (estimate,) = resample(
        lambda picks: statistic(*(array[..., picks] for array in arrays)),
        sizes.pop(),
        _checks.generator(seed),
        resamples,
    )
    return estimate


def resample(
    statistic: Callable[[NDArray[np.intp]], ArrayLike],
    size: int,
    rng: np.random.Generator,
    resamples: int = _RESAMPLES,
) -> list[Estimate]:
    """Return each entry of a statistic of `size` draws, with a 95% percentile interval.

    The statistic takes the indices of the draws, (size,), and returns a number or (k,) of them.
    """
    values = [statistic(picks) for picks in rng.integers(size, size=(resamples, size))]
    return _intervals(statistic(np.arange(size)), np.stack(values, -1))


def over_prompts(
    statistic: Callable[[Array], ArrayLike], count: int, rng: np.random.Generator
) -> list[Estimate]:
    """Do as `resample` in one call, for a statistic of each prompt's weight in a mean.

    It takes (count,) and returns a number or (k,). Given (resamples, count), it adds a last axis.
    """
    picks = rng.integers(count, size=(_RESAMPLES, count))
    weights = np.apply_along_axis(np.bincount, -1, picks, minlength=count) / count
    return _intervals(statistic(np.full(count, 1 / count)), statistic(weights))


def _intervals(whole: ArrayLike, resampled: ArrayLike) -> list[Estimate]:
    ends = [_quantile(np.asarray(resampled, float), level) for level in (0.025, 0.975)]
    rows = np.column_stack([whole, *ends]).astype(float).tolist()
    return [Estimate(value, min(low, value), max(high, value)) for value, low, high in rows]


def _quantile(values: Array, level: float) -> Array:
    """Interpolate along the last axis. NumPy's own gives NaN beside an infinite value."""
    below, above = (np.quantile(values, level, axis=-1, method=way) for way in ("lower", "higher"))
    part = level * (values.shape[-1] - 1) % 1
    return (1 - part) * below + part * above if part else below
