"""How near a fit is to its linear target, far from the data."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from icl_support import _checks, data
from icl_support._types import Array, Seed


def far_error(
    predict: Callable[[Array], ArrayLike], w: ArrayLike, *, radius: float, seed: Seed = 0
) -> float:
    """Return the root-mean-square error of `predict` on y = w·x, over that of predicting zero.

    Args:
        predict: From points, (m, d), to predictions, (m,).
        w: The target's weights, (d,).
        radius: The test points are 500 draws from the sphere of this radius.
        seed: Seeds them.
    """
    weights = _checks.array("w", w, ("d",))
    if not weights.any():
        raise ValueError("w must have an entry that is not zero")
    far = data.sample_sphere(500, len(weights), radius=radius, seed=seed)
    labels = far @ weights
    answers = _checks.array("the result of predict", predict(far))
    if answers.shape != labels.shape:
        raise ValueError(f"the result of predict must have shape (500,), got {answers.shape}")
    return float(np.linalg.norm(answers - labels) / np.linalg.norm(labels))
