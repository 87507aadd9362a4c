"""The loss curves of training runs."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np

from icl_support._types import Array
from icl_support.book.figures import stills
from icl_support.training import outputs

_MOST_POINTS = 300


def show_losses(runs: Any) -> None:
    """Show the training loss of a run against its steps.

    Args:
        runs: A trained model, a shipped model's name, or the `out` of a run, which may still be
            going. For several runs, give a dictionary of them by name.
    """
    named = dict(runs) if isinstance(runs, Mapping) else {"": runs}
    if not named:
        raise ValueError("runs must hold at least one run")
    curves = {name: _curve(run) for name, run in named.items()}
    size = -(-max(map(len, curves.values())) // _MOST_POINTS)
    (ax,) = stills.panels(1, width=5.5)
    for name, losses in curves.items():
        (known,) = np.nonzero(~np.isnan(losses))
        groups = np.split(known, range(size, len(known), size))
        steps, means = np.array([(rows.mean() + 1, losses[rows].mean()) for rows in groups]).T
        ax.plot(steps, means, marker="o" * (len(steps) == 1), label=str(name).replace("$", r"\$"))
    ax.set(xlabel="Training steps", ylabel="Relative squared error")
    ax.set_ylim(bottom=0)
    if len(named) > 1:
        ax.legend()
    averaged = f" Each point is the mean of {size} steps." if size > 1 else ""
    stills.show(
        ax,
        caption=f"How does the training loss fall?{averaged} It covers every position of a prompt, "
        "so it cannot reach zero: the first few examples do not determine the answer.",
        alt="The training loss against the number of steps.",
    )


def _curve(run: Any) -> Array:
    losses = (
        outputs.losses(run) if isinstance(run, str | PathLike) else getattr(run, "losses", None)
    )
    if not isinstance(losses, np.ndarray):
        raise ValueError(f"a run must be a model, a name or a path, got {type(run).__name__}")
    if np.isnan(losses).all():
        which = run if isinstance(run, str | PathLike) else "this model"
        raise ValueError(f"{which} has no record of its losses; training.train keeps one")
    return losses
