"""How the matching steps of gradient descent grow with depth: their rate, and their bend."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from icl_support import _checks
from icl_support._types import Array, Seed
from icl_support.analysis.estimates import Estimate, over_prompts, student

# GD's step counts: zero, and then six to a doubling, or every one if fewer
WHOLE = np.unique(np.r_[0, np.exp2(np.arange(121) / 6)].round().astype(int))
# Below 8 those are too coarse for a bend. A count of 2.5 is two steps, and one of half the size.
FINE = np.union1d(WHOLE, np.exp2(np.arange(-3, 18) / 6))
IS_WHOLE = np.isin(FINE, WHOLE)
FEWEST_LAYERS = 4  # a bend takes three numbers to fit, and a fourth to judge the fit
LEAST_SIMILARITY = 0.8  # under it a best match means little: momentum that oscillates jumps about

_LEAD = 1e-3  # in similarity, over both ends of the grid, that shows a layer to be under way
_LEVEL = 0.25  # doublings within which layers count as one stair
_ROUNDING = 1.96 / 12**0.5  # the 95% bound on an error that is uniform over a cell of width 1
_SPACING = 0.02
_BENDS = np.arange(-2 + _SPACING / 2, 3, _SPACING)  # none is 0, where the formula is a limit


@dataclass(frozen=True)
class Climb:
    """The matching GD steps of one stack of layers.

    Attributes:
        steps: The best match of each layer.
        under_way: The layers that have started, and have not converged or stalled, counted from 1.
        rate: As in `Staircase`.
        bend: The power b for which steps^b is a straight line in the layer: 1 if the steps grow in
            proportion to depth, ½ if as its square, and 0 if exponentially. Steps a layer, step
            size and a late start do not change it. `None` unless four layers climb twofold.
        similarity: The lowest similarity of a layer under way to its match.
    """

    steps: tuple[int, ...]
    under_way: tuple[int, ...]
    rate: Estimate | None
    bend: Estimate | None
    similarity: float


def measure(cosines: Array, seed: Seed) -> Climb:
    """Sum up each layer's similarity to each count of `FINE`, given as (layers, counts, count)."""
    count, means = cosines.shape[-1], cosines.mean(-1)
    steps, climbing = WHOLE[means[:, IS_WHOLE].argmax(1)], _under_way(means[:, IS_WHOLE])

    def shape(weights: Array) -> Array:
        """Return the rate and the bend, (2, ...), for one weighting of the prompts or for many."""
        alike = np.tensordot(weights, cosines[climbing], (-1, -1))
        heights = np.log2(np.maximum(WHOLE[alike[..., IS_WHOLE].argmax(-1)], 1))
        misfits = _misfits(climbing, FINE[alike.argmax(-1)])
        return np.stack([heights @ _slope(climbing), _BENDS[misfits.argmin(-1)]])

    rate = bend = None
    if len(climbing) > 1:
        rate, bend = over_prompts(shape, count, _checks.generator(seed))
        rate = cover_grid(rate, climbing, steps[climbing])
        bend = _cover_misfit(bend, climbing, FINE[means[climbing].argmax(1)])
    lowest = float(means[climbing].max(1).min(initial=1))
    return Climb(tuple(steps.tolist()), tuple((climbing + 1).tolist()), rate, bend, lowest)


def cover_grid(rate: Estimate, layers: NDArray[np.intp], steps: NDArray[np.intp]) -> Estimate:
    """Widen a rate's interval, since each true match is anywhere in its cell of the grid."""
    edges = np.log2(np.r_[0.5, (WHOLE[1:-1] + WHOLE[2:]) / 2, WHOLE[-1] + 1])
    cells = np.diff(edges)[np.searchsorted(WHOLE[1:], steps)]
    half = _ROUNDING * float(np.linalg.norm(_slope(layers) * cells))
    return _widened(rate, half, half)


def _cover_misfit(bend: Estimate, layers: NDArray[np.intp], steps: Array) -> Estimate | None:
    """Widen a bend's interval to those that fit, given the stairs' scatter and the grid's cells."""
    if len(layers) < FEWEST_LAYERS or steps[-1] < 2 * steps[0]:
        return None
    misfits, spare = _misfits(layers, steps), len(layers) - 3
    allowed = max(student(spare) ** 2 * misfits.min() / spare, (_ROUNDING / 6) ** 2)
    fitting = _BENDS[misfits <= misfits.min() + allowed]
    return _widened(bend, bend.value - fitting[0] + _SPACING, fitting[-1] - bend.value + _SPACING)


def _widened(estimate: Estimate, below: float, above: float) -> Estimate:
    value = estimate.value
    low, high = np.hypot([value - estimate.low, estimate.high - value], [below, above]).tolist()
    return Estimate(value, value - low, value + high)


def _slope(layers: NDArray[np.intp]) -> Array:
    """Return the weights that turn heights into the slope of their least-squares line."""
    centred = layers - layers.mean()
    return centred / (centred @ centred)


def _misfits(layers: NDArray[np.intp], steps: Array) -> Array:
    """Return each bend's squared error in doublings, (..., bends), for steps (..., layers)."""
    # A line through steps^b, with errors relative to each point: fit 1 by (a + c · layer)/steps^b.
    level = np.maximum(steps, FINE[1])[..., None, :] ** -_BENDS[:, None]
    rise = level * layers
    rise = rise - level * (np.vecdot(rise, level) / np.vecdot(level, level))[..., None]
    fit = sum(part * (part.sum(-1) / np.vecdot(part, part))[..., None] for part in (level, rise))
    return ((np.log2(np.maximum(fit, 1e-9)) / _BENDS[:, None]) ** 2).sum(-1)


def _under_way(similarity: Array) -> NDArray[np.intp]:
    """Return the indices of the layers that have started, and have not converged or stalled."""
    moving = np.flatnonzero(similarity.max(1) > similarity[:, [0, -1]].max(1) + _LEAD)
    heights = np.log2(np.maximum(WHOLE[similarity[moving].argmax(1)], 1))
    if len(moving) < 2 or np.ptp(heights) <= _LEVEL:
        return moving
    first = np.argmax(np.abs(heights - heights[0]) > _LEVEL) - 1
    last = len(moving) - np.argmax(np.abs(heights - heights[-1])[::-1] > _LEVEL)
    return moving[first : last + 1] if 0 <= first < last < len(moving) else moving
