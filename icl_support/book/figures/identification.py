"""The figure of a report from `analysis.identify`."""

from collections.abc import Mapping, Sequence
from functools import partial
from os import PathLike

import numpy as np
from matplotlib.axes import Axes

from icl_support.analysis import Estimate, Report
from icl_support.analysis.identification.report import headline
from icl_support.analysis.identification.verdict import FITS
from icl_support.book.figures import staircases, stills
from icl_support.book.figures.style import COLORS

_LEAST, _MOST = 1e-4, 10  # the range of the share unexplained that is drawn


def show_report(report: Report) -> None:
    """Show a report's ranking, its last layer's filter and, for several layers, its staircase."""
    stills.show(
        *stills.drawn(panels(report)),
        caption="Which algorithm is closest to the model, and is it close enough? Bars are 95% "
        "intervals. A candidate fits if it lies left of the dashed line.",
        cut="Points on an edge of the ranking lie beyond it, and the heat maps, if any, leave out "
        "counts far above the best matches.",
        alt="The share that each candidate leaves unexplained, and the model's filter beside those "
        f"of the two leaders. {report.reason}",
    )


def save_report(report: Report | Mapping[str, Report], path: str | PathLike[str]) -> None:
    """Write the figure of `show_report` to a file, in the format that its suffix names.

    For several models, give a dictionary by name. Each gets a row: ranking, GD steps and pace.
    """
    if not isinstance(report, Mapping):
        stills.save(panels(report), path, "\n".join(headline(report)))
        return
    if not report:
        raise ValueError("report must hold at least one report")
    draws: list[stills.Draw] = []
    for name, one in report.items():
        _, filter_, *others = panels(one)
        draws.append(partial(_ranking, one, title=str(name)))
        draws += others[-2:] or [filter_, Axes.set_axis_off]
    stills.save(draws, path)


def panels(report: Report) -> list[stills.Draw]:
    """Return what draws each panel: the ranking, the filter, and those of any staircase."""
    if not isinstance(report, Report):
        raise ValueError(f"report must come from analysis.identify, got {type(report).__name__}")
    stairs = staircases.panels(report.staircase) if report.staircase else []
    return [partial(_ranking, report), partial(_filter, report), *stairs]


def _label(name: str) -> str:
    short = name.replace("online_gradient_descent", "online GD").replace("gd_plus_plus", "GD++")
    return short[0].upper() + short[1:].replace("_", " ")


def _bars(values: Sequence[Estimate], low: float, high: float) -> tuple[np.ndarray, np.ndarray]:
    ends = np.clip(np.reshape([(v.low, v.value, v.high) for v in values], (-1, 3)).T, low, high)
    return ends[1], np.diff(ends, axis=0)


def _ranking(report: Report, ax: Axes, title: str = "Ranking") -> None:
    for place, entry in enumerate(report.ranking):
        value, bars = _bars([entry.unexplained], _LEAST, _MOST)
        ax.errorbar(value, place, xerr=bars, fmt="o", color=COLORS[entry.name], clip_on=False)
    ax.axvline(FITS, color=COLORS["reference"], linestyle="--", linewidth=1)
    ax.set_yticks(range(len(report.ranking)), [_label(entry.name) for entry in report.ranking])
    ax.set_title(title, parse_math=False)
    ax.set(xscale="log", xlim=(_LEAST, _MOST), xlabel="Share unexplained")
    ax.set_xticks([1e-4, 1e-2, 1], ["0.01%", "1%", "100%"])
    ax.invert_yaxis()


def _filter(report: Report, ax: Axes) -> None:
    layer = report.layers[-1]
    bands = layer.fingerprints.filter
    centres = [np.sqrt(max(band.low, band.high / 10) * band.high) for band in bands]
    for match, dashes in zip(layer.matches, ("-", "--"), strict=False):
        ax.plot(centres, match.filter, dashes, color=COLORS[match.name], label=_label(match.name))
    shares, bars = _bars([band.share for band in bands], -np.inf, np.inf)
    ax.errorbar(centres, shares, yerr=bars, fmt="o", color="black", label="Model")
    ax.set(
        title="Filter" if len(report.layers) == 1 else "Filter of the last layer",
        xscale="log",
        xlabel="Eigenvalue over the largest",
        ylabel="Share learned",
    )
    ax.set_ylim(min(-0.1, ax.get_ylim()[0]), max(1.2, ax.get_ylim()[1]))
    ax.legend()
