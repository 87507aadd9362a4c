"""Properties of a learner that can be measured with no candidate algorithm in mind."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from icl_support._types import Array
from icl_support.analysis.estimates import Estimate, over_prompts
from icl_support.analysis.learner import Learner
from icl_support.data import Prompts

_EDGES = np.array([0, 1e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1])
_FEWEST_PROMPTS = 8  # a band that fewer prompts reach is fitted, but not reported


@dataclass(frozen=True)
class Band:
    """The share learned of the eigendirections with `low` < λ/λ_max ≤ `high`."""

    low: float
    high: float
    share: Estimate


@dataclass(frozen=True)
class Fingerprints:
    """How a learner responds to changes that least squares ignores or follows exactly.

    Each response is a root-mean-square departure over that of the predictions, so least squares
    scores 0. It is `None` if the learner raised `ValueError` or gave NaN on the changed prompts.

    Attributes:
        filter: The share learned in each band of eigenvalues, weakest first.
        nonlinearity: Of the answer to a sum of two sets of labels, from the sum of the answers.
        order: When the first examples are shuffled.
        input_scale: When every x is halved.
        label_scale: From half the answer, when every y is halved.
        noise: When the same prompts are asked again. The others cannot fall below this.
    """

    filter: tuple[Band, ...]
    nonlinearity: Estimate | None
    order: Estimate | None
    input_scale: Estimate | None
    label_scale: Estimate | None
    noise: Estimate


class BandRegression:
    """Regresses predictions on the parts of the least-squares prediction in each band."""

    def __init__(self, eigenvalues: Array, terms: Array) -> None:
        relative = eigenvalues / eigenvalues[..., -1:]
        band, logs = np.searchsorted(_EDGES[1:-1], relative), np.log(np.maximum(relative, 1e-16))
        members = [(band == b) & (relative > 0) for b in range(len(_EDGES) - 1)]
        levels = [(terms * inside).sum(-1) for inside in members]
        # A slope within each band, or the filter's rise there would count as noise in all others
        centres = [logs[inside].mean() if inside.any() else 0 for inside in members]
        slopes = [(terms * m * (logs - c)).sum(-1) for m, c in zip(members, centres, strict=True)]
        self._parts = np.stack(levels + slopes, -1)
        self._grams = self._parts.mT @ self._parts
        self._reported = np.flatnonzero([m.any((1, 2)).sum() >= _FEWEST_PROMPTS for m in members])

    def _shares(self, predictions: Array, weights: Array) -> Array:
        inverses = np.linalg.pinv(np.tensordot(weights, self._grams, 1), rtol=1e-10, hermitian=True)
        moments = weights @ np.einsum("cpb,cp->cb", self._parts, predictions)
        return np.einsum("...ab,...b->a...", inverses, moments)[self._reported]

    def shares(self, predictions: Array) -> tuple[float, ...]:
        """Return the share learned in each reported band."""
        return tuple(self._shares(predictions, np.ones(len(predictions))).tolist())

    def bands(self, predictions: Array, rng: np.random.Generator) -> tuple[Band, ...]:
        """Return the reported bands, with intervals."""
        shares = over_prompts(partial(self._shares, predictions), len(predictions), rng)
        return tuple(
            Band(float(_EDGES[b]), float(_EDGES[b + 1]), share)
            for b, share in zip(self._reported, shares, strict=True)
        )


def measure(
    learner: Learner,
    probe: Prompts,
    other_labels: Array,
    asked_twice: tuple[Array, Array],
    filters: list[tuple[Band, ...]],
    rng: np.random.Generator,
) -> list[Fingerprints]:
    """Return each layer's fingerprints. `other_labels` are of other tasks, on the same inputs."""
    x, y, (answers, again) = probe.x, probe.y, asked_twice
    count, points, dim = x.shape

    def ask(inputs: Array, labels: Array) -> Array:
        try:
            return learner(inputs, labels)
        except ValueError:  # such as a step size that diverges on the changed prompts alone
            return np.full_like(answers, np.nan)

    def size(change: Array, layer: int, first: int = 1) -> Estimate:
        def ratio(weights: Array) -> Array:
            moved, whole = (weights @ (a[layer, :, first:] ** 2).sum(1) for a in (change, answers))
            return np.sqrt(moved / np.where(whole > 0, whole, 1))

        return over_prompts(ratio, count, rng)[0]

    def response(change: Array, layer: int, first: int = 1) -> Estimate | None:
        return None if np.isnan(change).any() else size(change, layer, first)

    # Dividing by √2 keeps the summed labels in the distribution that the learner knows.
    mixed = ask(x, (y + other_labels) / 2**0.5) - (answers + ask(x, other_labels)) / 2**0.5
    shuffled = min(max(dim, 2), points - 1)
    order = np.r_[rng.permutation(shuffled), shuffled:points]
    if (order == np.arange(points)).all():
        order[:2] = 1, 0
    reordered = ask(x[:, order], y[:, order]) - answers
    # Halved and not doubled, since a fixed step size that converges then still does.
    inputs, labels = ask(x / 2, y) - answers, 2 * ask(x, y / 2) - answers
    return [
        Fingerprints(
            filter=bands,
            nonlinearity=response(mixed, layer),
            order=response(reordered, layer, shuffled),
            input_scale=response(inputs, layer),
            label_scale=response(labels, layer),
            noise=size((again - answers) / 2**0.5, layer),
        )
        for layer, bands in enumerate(filters)
    ]
