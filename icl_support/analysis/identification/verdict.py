"""The rules that decide between the candidates, on each layer and on the whole stack.

Distances are sums of squares, one for each prompt. Every solver starts at zero and ends at least
squares, so near either end they all look alike. What tells them apart is a layer's *behaviour*: its
distance from the nearer of those two. A candidate's distance is judged as a share of that.
"""

from dataclasses import dataclass

import numpy as np

from icl_support import _tables
from icl_support._types import Array
from icl_support.analysis.estimates import Estimate, over_prompts
from icl_support.analysis.identification.candidates import Variant
from icl_support.analysis.identification.findings import Candidate, Layer, Match, Status
from icl_support.analysis.identification.fingerprints import BandRegression, Fingerprints
from icl_support.analysis.identification.problems import Problems
from icl_support.analysis.identification.report import Report
from icl_support.analysis.identification.search import Fit, first_good, squares
from icl_support.analysis.similarity import error_similarity

# The share of the behaviour that a fit may leave. More would name solvers that are only alike, and
# less would reject a true one for a slightly unusual step size.
FITS = 0.02
_EXACT = 1e-5  # and an exact one: less is beyond the search, and more names solvers off the list
_SAME = 1e-3  # a rival this close ties even an exact fit: GD++ can copy the proximal method to 1e-7
_LEAD = 10  # times the leader's own miss: a smaller lead may come from having more settings to fit
_STANDARD_ERRORS = 3.0  # the lead that beats a rival: more gives ties, and fewer wrong names
# Two distances, as shares of the predictions' mean square
_NEGLIGIBLE = 1e-4  # not held against a candidate: more excuses real gaps, less blames rounding
ROUNDING = 1e-8  # cannot tell two candidates apart: just above what float32 does to a prediction
_NOISE_MARGIN = 1.25  # times the measured noise is excused: less rejects true fits by chance
_NOISE_LEAD = 0.03  # of the noise: a smaller lead may come from fitting more settings to it
_FAINT = 0.01  # of the squares of least squares: more would call layers idle that have begun
_NEAR = 1.1  # a special case this near the leader is named instead: more hides real differences
_MOST_PROMPTS = 0.9  # must be at least squares in a converged layer: all would wait for the worst
_LEAST_SCALE = 1e-12  # of the squares of least squares, so that a layer of zeros can be divided by
_DIVERGED = 1e6  # times the largest prediction: far beyond any fit, yet its square is finite
_SETTLE = " A larger count, or other layers, may separate them."
_OFF_THE_LIST = " None is exact, so the model may be a solver that is not on the list."


@dataclass(frozen=True)
class _Entry:
    """An algorithm's best setting, with its predictions and distances on the scoring prompts."""

    fit: Fit
    contains: tuple[str, ...]
    default: Fit | None
    predictions: Array  # (count, points - 1), weighted
    distances: Array  # (count,)
    similarities: Array  # (count,)


class Trial:
    """Every algorithm's attempt to imitate one layer.

    Attributes:
        observed: The layer's weighted predictions on the scoring prompts, (count, points - 1).
        idle: It cannot be told from a predictor of zeros, or is close to one and nothing fits it.
        shrunk: It cannot be told from a fixed multiple of least squares, other than 1.
        exact: The closest algorithm leaves only noise and rounding. If not, the layer may be a
            solver off the list, and a closer fit says little about which is right.
        plausible: If the closest algorithm fits, it and those that it does not beat.
        fitting: Those, and all others that fit.
        alike: The algorithms that compute nearly the layer's function.
        converged: Least squares is plausible, and is known to be close.
    """

    def __init__(
        self, problems: Problems, known: list[Variant], answers: Array, again: Array
    ) -> None:
        self._problems, self._count = problems, len(answers) // 2
        rows = problems.rows(answers)
        self.observed = self._scoring(rows)
        self._answers = answers[self._count :]
        self._size = squares(self.observed)
        self._noise = squares(self.observed - self._scoring(problems.rows(again))) / 2
        self._scale = max(self._size.mean(), _LEAST_SCALE * squares(problems.exact) / len(answers))
        self.entries = {
            name: self._enter([v for v in known if v.name == name], rows[: problems.half])
            for name in dict.fromkeys(variant.name for variant in known)
        }
        departure = self.entries["least_squares"].distances
        self._behaviour = min(departure, self._size, key=np.mean)
        leader = min((entry.distances for entry in self.entries.values()), key=np.mean)
        faint = self._size.sum() <= _FAINT * squares(problems.exact[problems.half :])
        self.idle = not self._beats(leader, self._size, margin=False) or bool(
            faint and not self._fits(leader)
        )
        slack = _EXACT * self._behaviour.mean() + ROUNDING * self._scale
        self.exact = bool(self._excess(leader) <= slack)
        self.plausible = {
            name
            for name, entry in self.entries.items()
            if self._fits(leader) and not self._beats(leader, entry.distances)
        }
        self.converged = self._converged(departure)
        if self.converged:
            self.plausible.add("least_squares")
        # Some settings shrink every direction alike, but that is no sign of their algorithm.
        exact, target = problems.exact[: problems.half], rows[: problems.half]
        multiple = self._scoring(problems.exact) * (exact @ target / (exact @ exact))
        self.shrunk = (
            "least_squares" not in self.plausible
            and not self._beats(leader, squares(multiple - self.observed), margin=False)
            and self._fits(squares(multiple - self.observed))
        )
        if self.idle or self.shrunk:
            self.plausible.clear()
            self.converged = False
        fits = {name for name, entry in self.entries.items() if self._fits(entry.distances)}
        self.fitting = self.plausible | fits if self.plausible else set()
        same = _SAME * self._excess(self._behaviour)
        self.alike = {name for name in fits if self._excess(self.entries[name].distances) <= same}

    def _converged(self, departure: Array) -> bool:
        # One nearly singular prefix can keep any solver busy for ever, but only those are excused.
        gaps = self.observed - self.entries["least_squares"].predictions
        ordinary = squares(gaps * self._scoring(self._problems.ordinary))
        if max(np.quantile(departure, _MOST_PROMPTS), ordinary.mean()) <= _NEGLIGIBLE * self._scale:
            return True
        # Under heavy noise nothing beats least squares, which does not show that it is close.
        gap = departure - self._noise
        most = gap.mean() + _STANDARD_ERRORS * gap.std(ddof=1) / np.sqrt(len(gap))
        close = most <= FITS * np.mean(self._size - self._noise)
        return bool(close and "least_squares" in self.plausible)

    def _scoring(self, rows: Array) -> Array:
        return rows[self._problems.half :].reshape(self._count, -1)

    def _enter(self, options: list[Variant], target: Array) -> _Entry:
        problems = self._problems
        fits = [variant.search(target) for variant in options]
        plainest = first_good(fits, target)
        fit = fits[plainest]
        # A setting can diverge on the scoring prompts alone.
        limit = _DIVERGED * (np.abs(problems.exact).max() + np.abs(target).max())
        rows = np.clip(np.nan_to_num(fit.predictions, nan=limit), -limit, limit)
        plain = np.pad(self._scoring(rows / problems.weights), ((0, 0), (1, 0)))
        return _Entry(
            fit,
            options[plainest].contains,
            fits[0] if options[0].default else None,
            self._scoring(rows),
            squares(self._scoring(rows) - self.observed),
            error_similarity(self._answers, plain, problems.y[self._count :]),
        )

    def _excess(self, distances: Array) -> float:
        return float(distances.mean() - _NOISE_MARGIN * self._noise.mean())

    def _fits(self, distances: Array) -> bool:
        allowed = FITS * max(self._excess(self._behaviour), 0) + _NEGLIGIBLE * self._scale
        return bool(self._excess(distances) <= allowed)

    def _beats(self, near: Array, far: Array, *, margin: bool = True) -> bool:
        """Say whether `near` is reliably smaller and, with `margin`, by the factor `_LEAD`."""
        least = ROUNDING * self._scale + _NOISE_LEAD * self._noise.mean()
        if np.mean(far - near) <= max(margin * (_LEAD - 1) * self._excess(near), least):
            return False
        # Bounded for each prompt, since the distances themselves have heavy tails
        leads = (far - near) / (far + near + ROUNDING * self._scale)
        return bool(leads.mean() * np.sqrt(len(leads)) > _STANDARD_ERRORS * leads.std(ddof=1))

    def _divisor(self, weights: Array) -> Array:
        return np.maximum(weights @ (self._behaviour - self._noise), 0) + _NEGLIGIBLE * self._scale

    def wobble(self, moves: Array, weights: Array) -> Array:
        """Return the squares of `moves`, (count, points - 1), less noise, over the behaviour."""
        moved = squares(moves * self._scoring(self._problems.weights))
        return np.maximum(weights @ (moved - self._noise), 0) / self._divisor(weights)

    def scores(self, weights: Array) -> Array:
        """Return each algorithm's share unexplained and similarity, (algorithms, 2, ...)."""
        whole = self._divisor(weights)
        return np.array(
            [
                (
                    np.maximum(weights @ (entry.distances - self._noise) / whole, float(self.idle)),
                    weights @ entry.similarities,
                )
                for entry in self.entries.values()
            ]
        )

    def layer(
        self, regression: BandRegression, prints: Fingerprints, rng: np.random.Generator
    ) -> Layer:
        """Return the verdict on this layer alone."""
        best, status = _outcome(_winners([self]))
        scores = _mean_scores([self], rng)
        matches = [
            Match(
                name=name,
                steps=entry.fit.steps,
                default_steps=entry.default.steps if entry.default else None,
                settings=entry.fit.settings,
                description=entry.fit.description,
                unexplained=scores[name][0],
                similarity=scores[name][1],
                filter=regression.shares(entry.predictions),
                at_limit=entry.fit.at_limit,
                default_at_limit=bool(entry.default and entry.default.at_limit),
            )
            for name, entry in self.entries.items()
        ]
        matches.sort(key=lambda m: (m.name != best, self.entries[m.name].distances.mean()))
        return Layer(best, status, tuple(matches), prints, self.idle)


def _mean_scores(
    trials: list[Trial], rng: np.random.Generator
) -> dict[str, tuple[Estimate, Estimate]]:
    """Return each algorithm's share unexplained and similarity, averaged over the trials."""

    def mean(weights: Array) -> Array:
        return np.concatenate(np.mean([trial.scores(weights) for trial in trials], axis=0))

    found = over_prompts(mean, len(trials[0].observed), rng)
    return {name: (found[2 * i], found[2 * i + 1]) for i, name in enumerate(trials[0].entries)}


def _winners(trials: list[Trial]) -> set[str]:
    """Return the algorithms that every layer leaves open."""
    exact = all(trial.exact for trial in trials)
    names = set.intersection(*(trial.plausible if exact else trial.fitting for trial in trials))
    if names and all(trial.converged for trial in trials):
        return {"least_squares"}
    if not names or not exact:  # a lead, or a special case, may then be an accident
        return names

    def simplest(among: set[str]) -> set[str]:
        return {n for n in among if not any(among & {*t.entries[n].contains} for t in trials)}

    return simplest(names) | simplest(names | set.intersection(*(trial.alike for trial in trials)))


def _outcome(winners: set[str]) -> tuple[str | None, Status]:
    """Return the best algorithm, if there is one, and the status."""
    if len(winners) == 1:
        return min(winners), "identified"
    return None, "tie" if winners else "nothing_fits"


def telling(trials: list[Trial]) -> list[Trial]:
    """Return the layers that count. One that has not started, or has finished, fits any solver."""
    active = [trial for trial in trials if not trial.idle]
    return [trial for trial in active if not trial.converged] or active or trials


def _nearest(ranking: list[Candidate], trials: list[Trial]) -> str:
    leader = ranking[0]
    inside = {name for trial in trials for name in trial.entries[leader.name].contains}
    near = (c.name for c in ranking if c.unexplained.value <= _NEAR * leader.unexplained.value)
    return next((name for name in near if name in inside), leader.name)


def conclude(
    trials: list[Trial],
    layers: tuple[Layer, ...],
    prompts: dict[str, object],
    rng: np.random.Generator,
) -> Report:
    """Return the verdict on the layers as a whole."""
    counted = telling(trials)
    winners = _winners(counted)
    best, status = _outcome(winners)
    scores = _mean_scores(counted, rng)
    ranking = [
        Candidate(name, *scores[name], tuple(trial.entries[name].fit.steps for trial in trials))
        for name in (match.name for match in layers[-1].matches)
    ]
    ranking.sort(key=lambda entry: (entry.name not in winners, entry.unexplained.value))
    if all(trial.idle for trial in trials):
        reason = "Nothing fits: no candidate explains the predictions much better than zeros do."
    elif all(trial.shrunk for trial in counted):
        reason = "Nothing fits better than a fixed multiple of the least-squares predictions."
    else:
        richer = set.intersection(*(trial.plausible for trial in counted)) - winners
        reason = _reason(ranking, winners, richer, len(trials) > 1)
        if status == "tie":
            reason += _SETTLE if all(trial.exact for trial in counted) else _OFF_THE_LIST
    nearest = best or _nearest(ranking, counted)
    if status == "nothing_fits" and nearest != ranking[0].name:
        reason += f" A special case of {ranking[0].name}, {nearest}, does about as well."
    return Report(best, status, reason, tuple(ranking), layers, prompts, nearest=nearest)


def _reason(ranking: list[Candidate], winners: set[str], richer: set[str], stack: bool) -> str:
    left = f"{ranking[0].unexplained.value:.1%} unexplained"
    if not winners and stack:
        return (
            f"Nothing fits the layers as a whole. The closest, {ranking[0].name}, leaves {left} on "
            f"average. A fit leaves at most {FITS:.0%} of each layer, with no rival clearly closer."
        )
    if not winners:
        return (
            f"Nothing fits. The closest, {ranking[0].name}, leaves {left}, and a fit may leave "
            f"{FITS:.0%}."
        )
    if len(winners) > 1:
        names = _tables.joined((entry.name for entry in ranking[: len(winners)]), "and")
        return f"The leaders cannot be told apart: {names} make nearly the same predictions."
    if winners == {"least_squares"}:
        return (
            "The predictions are those of least squares, up to noise and a few nearly singular "
            "prefixes. Every sound solver ends there, so this does not say how they were computed."
        )
    if not richer:
        return f"It leaves {left}, and no other candidate does as well."
    return (
        f"It leaves {left}. The only candidates that do as well contain it as a special case: "
        f"{', '.join(sorted(richer))}."
    )
