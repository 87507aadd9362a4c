"""How a way of fitting a table does on rows beyond those that it was fitted to."""

from collections.abc import Callable
from dataclasses import dataclass
from textwrap import fill
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from icl_support import _checks, _tables
from icl_support._types import Array, Seed
from icl_support.analysis import columns
from icl_support.analysis.estimates import Estimate, resample
from icl_support.analysis.printing import WIDTH, aligned, bracketed
from icl_support.analysis.rays.probe import answers, as_function

_FEWEST = 8  # rows in a test; fewer give no useful interval


@dataclass(frozen=True)
class Extreme:
    """One end of one column, held out. Errors are root mean squares, in the labels' units.

    Attributes:
        rows: How many rows lie there.
        error: The model's error on them.
        inside: Its error on as many random rows from the rest, which were held out too.
        linear: The error on the extreme rows of a linear fit with an intercept.
        over_linear: `error` over `linear`. The interval covers the rows, and not the training.
    """

    rows: int
    error: float
    inside: float
    linear: float
    over_linear: Estimate


class Extremes(dict[tuple[str, str], Extreme]):
    """What `hold_out_extremes` found, by a column's name and "low" or "high". Print it."""

    untested: tuple[str, ...] = ()

    def __repr__(self) -> str:
        rows = [["Held out", "Rows", "Error", "Inside", "Linear", "Over linear"]]
        for (name, end), one in self.items():
            errors = (f"{value:.3g}" for value in (one.error, one.inside, one.linear))
            rows.append(
                [f"{end} {name}", str(one.rows), *errors, bracketed(one.over_linear, ".3g")]
            )
        ends = {f"{end} {name}": one for (name, end), one in self.items()}
        worse = [name for name, one in ends.items() if one.over_linear.low > 1]
        beyond = [name for name, one in ends.items() if one.error > 2 * one.inside]
        notes = [f"Clearly worse than linear: {', '.join(worse) or 'nowhere'}."]
        notes.append(f"Over twice the error inside: {', '.join(beyond) or 'nowhere'}.")
        if self.untested:
            notes.append(
                f"Not tested, since equal values leave under {_FEWEST} rows within the share: "
                f"{', '.join(self.untested)}. A larger share may reach them."
            )
        table = aligned("Root mean square error, and a 95% interval for the ratio", rows)
        return "\n".join([table, *(fill(note, WIDTH) for note in notes)])


def hold_out_extremes(
    fit: Any, x: ArrayLike, y: ArrayLike, *, share: float = 0.1, seed: Seed = 0
) -> Extremes:
    """Test where a model is safe: fit it without one end of a column, and score it there.

    It does so for both ends of every column, which takes 2d fits. Rows with equal values stay
    together, so an end that leaves fewer than 8 rows is not tested.

    Args:
        fit: A function that takes some rows of x and y, and trains a new model on them, and returns
            it: a function of rows, an object with `predict`, or a torch module. Or a scikit-learn
            estimator, of which new copies are fitted.
        x: The inputs, (n, d). If they are a DataFrame, `fit` gets DataFrames.
        y: Their labels, (n,), in the order of the rows.
        share: The largest share of the rows that counts as one end, at most 0.25.
        seed: A non-negative integer, or a sequence of them.

    Returns:
        A dictionary that prints as a table, with an `Extreme` under each key such as
        `("age", "low")`. Its `untested` names the ends that were left out.
    """
    inputs, labels = _checks.examples(x, y)
    if (share := _checks.number("share", share, positive=True)) > 0.25:
        raise ValueError(f"share must be at most 0.25, got {share:g}")
    if (most := int(share * len(labels))) < _FEWEST:
        raise ValueError(f"x must have at least {np.ceil(_FEWEST / share):.0f} rows at this share")
    names = _tables.labels(x, inputs.shape[1])
    if twice := {name for name in names if names.count(name) > 1}:
        raise ValueError(f"x has two columns called {_tables.listed(sorted(twice))}; rename one")
    train, rng, found = _trainer(fit), _checks.generator(seed), Extremes()
    table: Any = x
    if _tables.is_frame(x) and hasattr(y, "iloc") and not table.index.equals(cast(Any, y).index):
        raise ValueError("x and y have different indexes; align them, or pass y.to_numpy()")
    fits: list[tuple[object, bytes]] = []  # each model, and its answers on the same few rows

    def test(beyond: NDArray[np.intp], rest: NDArray[np.intp]) -> Extreme:
        inside, kept = np.split(rng.permutation(rest), [len(beyond)])
        kept.sort()  # a fit may depend on the order
        given = table.iloc[kept] if _tables.is_frame(x) else inputs[kept]
        if (model := train(given, labels[kept])) is None:
            raise ValueError("fit must return the predictor that it has fitted, but gave None")
        predict = as_function(model, x)
        fits.append((model, answers(predict, inputs[:_FEWEST], "on x").tobytes()))
        own, near = (
            (answers(predict, inputs[rows], "on held-out rows") - labels[rows]) ** 2
            for rows in (beyond, inside)
        )
        slopes, _ = columns.linear_fit(steady[kept], labels[kept])
        line = labels[kept].mean() + (steady[beyond] - steady[kept].mean(0)) @ slopes
        linear = (line - labels[beyond]) ** 2
        floor = (1e-7 * np.abs(labels).max()) ** 2 or 1.0  # errors of rounding count as equal
        (ratio,) = resample(
            lambda at: np.sqrt((own[at].mean() + floor) / (linear[at].mean() + floor)),
            len(own),
            rng,
        )
        error, within, fitted = (float(e.mean() ** 0.5) for e in (own, near, linear))
        return Extreme(len(own), error, within, fitted, ratio)

    steady = columns.steadied(inputs)
    for name, column in zip(names, steady.T, strict=True):
        for end, values in (("low", column), ("high", -column)):
            beyond = values < np.sort(values)[most]
            if beyond.sum() < _FEWEST:
                found.untested += (f"{end} {name}",)
            else:
                found[name, end] = test(np.flatnonzero(beyond), np.flatnonzero(~beyond))
    if fits[1:] and all(model is fits[0][0] and said == fits[0][1] for model, said in fits):
        raise ValueError("fit returns the same model whatever its rows, so none are held out")
    return found


def _trainer(fit: Any) -> Callable[[Any, Array], Any]:
    if hasattr(fit, "fit"):
        from sklearn.base import clone  # a copy would carry on from a warm start

        return lambda x, y: clone(fit).fit(x, y)
    if not callable(fit) or hasattr(fit, "predict") or getattr(fit, "__name__", "") == "predict":
        raise ValueError(
            "fit must train a new model: pass a function of (x, y) that returns a predictor, or "
            f"a scikit-learn estimator; got {type(fit).__name__}"
        )
    return fit
