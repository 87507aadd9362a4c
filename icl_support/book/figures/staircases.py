"""The figure of `analysis.staircase`."""

from collections.abc import Mapping
from functools import partial
from itertools import chain, cycle, repeat
from os import PathLike

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.ticker import MaxNLocator

from icl_support.analysis import Climb, Staircase
from icl_support.analysis.paces import CONTROLS
from icl_support.book.figures import stills
from icl_support.book.figures.style import COLORS

_TITLES = {"newton": "Newton", "gradient_descent": "Gradient descent"}
_STYLES, _DASHES = ["o-", "s--", "^:", "D-."], [":", "-.", "--", "-"]
_CLOSEST = 0.003  # 1 − similarity at the white end of the scale


def show_staircase(stairs: Staircase | Mapping[str, Staircase]) -> None:
    """Show each layer's similarity to Newton and to GD, and its pace beside the controls'.

    Args:
        stairs: From `analysis.staircase`. For several models, give a dictionary by name: the heat
            maps and controls are those of the first, and each gets a line of best matches.
    """
    several = isinstance(stairs, Mapping) and len(stairs) > 1
    whose = f" The shading is that of {next(iter(_named(stairs)))}." if several else ""
    stills.show(
        *stills.drawn(panels(stairs), height=3.7),
        caption="Which step count is most like each layer? Lighter is more alike, and the markers "
        f"show the best match.{whose} Newton's axis is linear and gradient descent's is "
        "logarithmic, so a straight ridge means steps that add up in one, and multiply in the "
        "other. The last panel sets the climb beside exact solvers at one step a layer.",
        alt="Two heat maps of similarity by layer and step count, with a line through the best "
        "match of each layer, and the model's matching GD steps beside those of four solvers.",
        cut="Counts far above the best matches are left out.",
    )


def save_staircase(stairs: Staircase | Mapping[str, Staircase], path: str | PathLike[str]) -> None:
    """Write the figure of `show_staircase` to a file, in the format that its suffix names."""
    stills.save(panels(stairs), path)


def panels(stairs: Staircase | Mapping[str, Staircase]) -> list[stills.Draw]:
    """Return what draws each panel."""
    named = _named(stairs)
    return [*(partial(_heat_map, solver, named) for solver in _TITLES), partial(_pace, named)]


def _named(stairs: Staircase | Mapping[str, Staircase]) -> dict[str, Staircase]:
    named = dict(stairs) if isinstance(stairs, Mapping) else {"Model": stairs}
    if not named or not all(isinstance(value, Staircase) for value in named.values()):
        raise ValueError("stairs must come from analysis.staircase, or be a dictionary of such")
    return named


def _pace(named: Mapping[str, Staircase], ax: Axes) -> None:
    def draw(climb: Climb, style: str, color: str, label: str) -> None:
        steps = [climb.steps[layer - 1] for layer in climb.under_way]
        ax.plot(climb.under_way, steps, style, color=color, ms=4, label=label)

    paces = [stairs.pace for stairs in named.values() if stairs.pace]
    for pace in paces[:1]:
        for (name, control), dashes in zip(pace.controls.items(), _DASHES, strict=True):
            draw(control, dashes, COLORS[name], CONTROLS[name][0])
    for pace, style, label in zip(paces, cycle(_STYLES), chain(["Model"], repeat(""))):
        draw(pace.runs[0], style, COLORS["transformer"], label)
    title = f"Pace: {paces[0].verdict}" if len(paces) == 1 else "Pace"
    ax.set(title=title, xlabel="Layer", ylabel="Matching GD steps", yscale="log")
    ax.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
    ax.legend(loc="upper left", fontsize="small")


def _heat_map(solver: str, named: Mapping[str, Staircase], ax: Axes) -> None:
    """Draw the first model's similarity to one solver, and every model's best matches."""

    def height(steps: np.ndarray) -> np.ndarray:  # for GD, 0 steps sit one doubling below 1
        return steps if solver == "newton" else np.log2(np.maximum(steps, 0.5))

    first = next(iter(named.values()))
    rows, layers = height(first.grids[solver]), np.arange(1, len(first.steps[solver]) + 1)
    # A log scale on 1 − similarity, since all that matters happens close to 1.
    gaps = np.clip(1 - first.similarity[solver].T, _CLOSEST, 1)
    edges = np.r_[rows[0] - 0.5, (rows[1:] + rows[:-1]) / 2, rows[-1] + 0.5]
    image = ax.pcolormesh(
        np.r_[0, layers] + 0.5,
        edges,
        gaps,
        cmap="Greys",
        norm=LogNorm(_CLOSEST, 1),
        rasterized=True,
    )
    for (name, stairs), style in zip(named.items(), cycle(_STYLES)):
        steps = height(stairs.steps[solver])
        label = str(name).replace("$", r"\$")
        ax.plot(
            range(1, len(steps) + 1),
            steps,
            style,
            color=COLORS[solver],
            mec="white",
            ms=6,
            label=label,
        )
    top = min(max(height(s.steps[solver]).max() for s in named.values()) + 3, rows[-1])
    ax.set(title=_TITLES[solver], xlabel="Layer", ylabel="Steps", ylim=(edges[0], top + 0.5))
    ax.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
    if solver == "newton":
        ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    else:
        powers = range(0, int(top) + 1, 2)
        ax.set_yticks([-1, *powers], ["0", *(f"{2**power:,}" for power in powers)])
    if len(named) > 1:
        ax.legend(loc="upper left", frameon=True, framealpha=0.9)
    bar = ax.figure.colorbar(image, label="Similarity", ticks=[1, 0.1, 0.01])
    bar.ax.set_yticklabels(["0", "0.9", "0.99"])
    bar.ax.invert_yaxis()
