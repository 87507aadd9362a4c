"""One question in many disguises: the part of a learner that is symmetric, and its wobble."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from icl_support import _checks, _memory
from icl_support._types import Array, Seed
from icl_support.analysis.learner import Learner, Predict


def disguised_answers(
    predict: Predict, x: ArrayLike, y: ArrayLike, *, draws: int = 16, seed: Seed = 0
) -> Array:
    """Ask for each prompt's last label many times, in forms that a solver cannot tell apart.

    Each draw rotates the inputs, shuffles the examples, and gives each pair (x, y) a random sign.
    The query's sign is taken off the answer again. The mean over the draws estimates the learner's
    symmetric part, and their variance is its wobble.

    Args:
        predict: As for `identify`.
        x: Inputs, (count, points, dim). The last point is the query.
        y: Labels, (count, points).
        draws: Disguises for each prompt.
        seed: A non-negative integer, or a sequence of them.

    Returns:
        The answers, (draws, layers, count). A learner without layers has one.
    """
    learner, rng = Learner(predict), _checks.generator(seed)
    inputs, labels = _checks.prompts(x, y)
    if inputs.size == 0:
        raise ValueError(f"x must hold at least one prompt, with a query; got shape {inputs.shape}")
    draws = _checks.integer("draws", draws, 1)
    _memory.require(f"{draws} draws of {len(inputs)} prompts", 16 * draws * len(inputs))
    last = np.full(len(inputs), inputs.shape[1] - 1)
    return np.stack([disguised(learner, inputs, labels, last, rng) for _ in range(draws)])


def disguised(
    learner: Learner, x: Array, y: Array, at: NDArray[np.intp], rng: np.random.Generator
) -> Array:
    """Return the answers at the positions `at`, (count,), in one disguise: (layers, count)."""
    count, points, dim = x.shape
    q, r = np.linalg.qr(rng.standard_normal((count, dim, dim)))
    rotations = q * np.sign(r.diagonal(axis1=1, axis2=2))[:, None]  # QR alone is not uniform
    rows, places = np.arange(count), np.arange(points)
    order = np.where(places < at[:, None], -rng.random(y.shape), places).argsort(1)
    x, y, signs = x[rows[:, None], order], y[rows[:, None], order], rng.choice([-1, 1], y.shape)
    return (signs * learner(signs[..., None] * x @ rotations, signs * y))[:, rows, at]
