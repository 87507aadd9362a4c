"""What can be said of any learner, whether or not a candidate fits it."""

from dataclasses import replace

import numpy as np

from icl_support import data, solvers
from icl_support._types import Array
from icl_support.analysis.estimates import Estimate, over_prompts
from icl_support.analysis.identification.report import Report
from icl_support.analysis.identification.verdict import Trial, telling
from icl_support.analysis.learner import Learner
from icl_support.analysis.staircases import Staircase
from icl_support.analysis.symmetry import disguised

_LEAST_GAIN = 0.1  # of what least squares gains over zero
_DOUBLING = 0.1  # how near to 1 the rate of a twin is
_FEWEST_DOUBLED = 3  # layers: from one step to two, plain GD doubles as well
_NO_STEPS = 1e-9  # stands for none, which has no logarithm
_READOUT_FACTOR, _READOUT_SLACK = 2, 0.02  # a last readout this far behind the output has failed
_WOBBLE_POSITIONS = 8  # for each prompt


def with_errors(
    report: Report, p: data.Prompts, output: Array, learner: Learner, rng: np.random.Generator
) -> Report:
    """Add the errors of the last layer's `output`, and whether the model has learned."""
    truth = np.vecdot(p.x, p.w[:, None])
    exact, own = solvers.predict(solvers.least_squares(p.x, p.y), p.x), learner.own_output(p.x, p.y)
    squares = (np.stack([output, exact, output if own is None else own, 0 * truth]) - truth) ** 2

    def relative(errors: Array) -> list[Estimate]:
        return over_prompts(lambda w: errors[:3] @ w.T / (errors[3] @ w.T), len(truth), rng)

    last, whole = relative(squares[..., -1]), relative(squares.sum(-1))
    # With noise, even least squares can be worse than zero over the whole prompt.
    learned = any(
        model.high < 1 and 1 - model.value >= _LEAST_GAIN * (1 - best.value)
        for _, best, model in (last, whole)
    )
    error, best, model = last
    hidden = error.low > _READOUT_FACTOR * model.high + _READOUT_SLACK
    return replace(
        report,
        error=error,
        least_squares_error=best,
        learned=learned,
        output_error=model if hidden else None,
    )


def with_pace(report: Report, stairs: Staircase) -> Report:
    """Add the staircase, and Newton's method as the twin of a GD whose steps keep doubling."""
    doubles = (
        stairs.pace is not None
        and stairs.pace.verdict == "exponential"
        and stairs.rate is not None
        and abs(stairs.rate.value - 1) <= _DOUBLING
    )
    if report.best == "gradient_descent":  # it fits, so its own steps are known
        fits = [report.layers[number - 1].match(report.best) for number in stairs.under_way]
        reach = np.log2([max(fit.steps or 0, _NO_STEPS) * fit.settings["lr"] for fit in fits])
        doubles = len(reach) >= _FEWEST_DOUBLED and np.allclose(np.diff(reach), 1, atol=_DOUBLING)
    twin = "newton_from_identity" if doubles and report.nearest == "gradient_descent" else None
    return replace(report, staircase=stairs, rate=stairs.rate, pace=stairs.pace, twin=twin)


def with_wobble(
    report: Report,
    learner: Learner,
    p: data.Prompts,
    answers: Array,
    trials: list[Trial],
    rng: np.random.Generator,
) -> Report:
    """Add the wobble on the scoring prompts `p`, to which the learner gave `answers`."""
    count, points = p.y.shape
    rows, moves = np.arange(count), np.zeros((len(answers), count, points - 1))
    asked = min(_WOBBLE_POSITIONS, points - 1)
    for draw in range(asked):  # evenly spread, and shifted from prompt to prompt
        at = 1 + (rows + draw * (points - 1) // asked) % (points - 1)
        try:
            moves[:, rows, at - 1] = disguised(learner, p.x, p.y, at, rng) - answers[:, rows, at]
        except ValueError:  # it failed on the changed prompts alone
            return report
    moves *= np.sqrt((points - 1) / asked / 2)  # two answers differ by twice the variance
    counted = [(t, move) for t, move in zip(trials, moves, strict=True) if t in telling(trials)]
    (wobble,) = over_prompts(
        lambda w: np.mean([t.wobble(move, w) for t, move in counted], axis=0)[None], count, rng
    )
    return replace(report, wobble=wobble)
