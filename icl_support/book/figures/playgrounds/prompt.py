"""Be the prompt: a trained transformer draws a curve through the reader's points."""

from dataclasses import asdict

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from icl_support import models, solvers
from icl_support._types import Array
from icl_support.book.figures import stills
from icl_support.book.figures.playgrounds.fields import Field, Playground, State, packed
from icl_support.book.figures.style import COLORS
from icl_support.data.curves import cosines
from icl_support.training import RECIPES

MODEL = "transformer-curves"
GRID = np.linspace(0, 1, 41)
_SIZES, _RIDGE = RECIPES[MODEL].architecture, RECIPES[MODEL].noise ** 2


def _on_the_curve(p: ArrayLike, scale: float = 1.0) -> list[list[float]]:
    """Return points on the one curve that all presets share, with the noise of training."""
    x = cosines(p, _SIZES.dim)
    noise = np.random.default_rng(0).normal(0, RECIPES[MODEL].noise, len(x))
    y = x @ [0.3, -0.9, 0.8, 1.2, -1.1, 1.0] + noise
    return np.column_stack([p, scale * y]).round(3).tolist()


PRESETS = {
    "Spread": _on_the_curve(np.linspace(0.05, 0.95, 10)),
    "Clump": _on_the_curve(np.linspace(0.1, 0.4, 12)),
    "Huge labels": _on_the_curve(np.linspace(0.05, 0.95, 10), scale=7),
    "Empty": [],
}


def curves(points: ArrayLike, places: ArrayLike = GRID) -> dict[str, Array]:
    """Return ridge's curve, (places,), and those of the three learners, (layers, places)."""
    p, y = np.reshape(points, (-1, 2)).T
    x, queries = cosines(p, _SIZES.dim), cosines(places, _SIZES.dim)
    prompts = np.stack([np.vstack([x, query]) for query in queries])
    labels = np.tile(np.append(y, 0), (len(queries), 1))
    # Ridge is least squares with d more examples, whose labels are zero.
    padded = np.vstack([_RIDGE**0.5 * np.eye(_SIZES.dim), prompts[0]])[None]
    problem = padded, np.append(np.zeros(_SIZES.dim), labels[0])[None]
    steps = range(1, _SIZES.layers + 1)
    # In float64, as in the page: the first layer's readout magnifies rounding a thousandfold.
    model = models.load(MODEL).double()
    return {
        "ridge": queries @ solvers.least_squares(*problem)[0, -1],
        "transformer": model.predict_layers(prompts, labels)[..., -1],
        "newton": solvers.newton(*problem, steps, start="identity")[:, 0, -1] @ queries.T,
        "gradient_descent": solvers.gradient_descent(*problem, steps)[:, 0, -1] @ queries.T,
    }


def _constants() -> State:
    shared = {"sizes": asdict(_SIZES), "ridge": _RIDGE, "grid": GRID.tolist()}
    return {**shared, "presets": PRESETS, "weights": packed(models.load(MODEL).state_dict())}


def _still(state: State) -> list[Axes]:
    found, layer = curves(state["points"]), state["layer"]
    goal = found.pop("ridge")
    fit, race = stills.panels(2)
    fit.plot(GRID, goal, color=COLORS["reference"], lw=6, alpha=0.35, label="Ridge: the goal")
    for (name, guesses), dashes in zip(found.items(), ["-", "--", ":"], strict=True):
        pen: State = {
            "color": COLORS[name],
            "ls": dashes,
            "label": name.replace("_", " ").capitalize(),
        }
        fit.plot(GRID, guesses[layer - 1], **pen)
        if goal.any():
            gaps = ((guesses - goal) ** 2).sum(1) / (goal @ goal)
            race.semilogy(range(1, len(gaps) + 1), gaps, **pen)
    fit.plot(*np.reshape(state["points"], (-1, 2)).T, "o", color=COLORS["label"], mec="k", ms=6)
    fit.set(xlabel="Input p", ylabel="Label y", title=f"The curves at depth {layer}")
    race.set(xlabel="Layers, or steps", ylabel="Relative error", title="How far from the goal?")
    race.legend(*fit.get_legend_handles_labels())
    return [fit, race]


PLAYGROUND = Playground(
    fields={
        "points": Field(
            _on_the_curve([0.06, 0.12, 0.18, 0.24, 0.3, 0.36, 0.42, 0.62, 0.95]),
            low=(0, -30),
            high=(1, 30),
            most=_SIZES.points - 1,
        ),
        "layer": Field(_SIZES.layers, 1, _SIZES.layers),
        "query": Field(0.52),
    },
    constants=_constants,
    still=_still,
    caption="What does a transformer make of your examples? Nothing is trained here: the points "
    "are its input, and the purple curve is its answer. The second panel gives each learner's "
    "squared distance from ridge's curve, over that of guessing zero. In the live view it stops "
    "at 10⁻⁴, and a triangle marks a value above its top.",
    alt="Points with four curves through them, beside each learner's distance from ridge's curve "
    "by depth.",
    things_to_try=[
        "Drag a point, click or tap to add one, and double-click to remove one. Then choose "
        "layer 4 and move the query: the halos show which examples it attends to.",
        "Press Spread, and then Clump. Gradient descent beats the transformer on evenly spread "
        "points, and stalls on a clump. Press Play to watch the transformer close in on both.",
        "Press Huge labels. The solvers do not mind, but the transformer never met such numbers, "
        "and fails.",
    ],
)
