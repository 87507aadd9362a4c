"""The figure of a report from `probe_rays`."""

from collections.abc import Sequence
from os import PathLike

import numpy as np
from matplotlib.axes import Axes

from icl_support.analysis.rays.report import RayReport
from icl_support.book.figures import stills
from icl_support.book.figures.style import COLORS

_DRAWN = 10  # rays of each group in the first panel
_NEAR = 4  # radii shown there


def show_rays(report: RayReport) -> None:
    """Show a report's rays, their angles to the data, and their slopes far away."""
    axes = stills.panels(3, width=3.2)
    _draw(report, axes)
    stills.show(
        *axes,
        caption="What does the predictor do beyond its data, and where has it seen none? Slopes on "
        "the diagonal continue the affine function that is nearest to it on the data.",
        alt="Outputs along rays, a histogram of the rays' angles to the data, and far slopes "
        f"against those of an affine fit. {report.uncovered_share:.0%} of the rays are uncovered.",
    )


def save_rays(report: RayReport, path: str | PathLike[str]) -> None:
    """Write the figure of `show_rays` to a file, in the format that its suffix names."""
    with stills.saved(3, path) as axes:
        _draw(report, axes)


def _draw(report: RayReport, axes: Sequence[Axes]) -> None:
    if not isinstance(report, RayReport):
        raise ValueError(f"report must come from probe_rays, got {type(report).__name__}")
    outputs, angles, slopes = axes
    cover, steps = report.coverage, report.distances / report.radius
    near, expected = steps <= _NEAR, report.directions @ report.weights * report.stretch
    found = report.slopes * report.stretch
    bins = np.linspace(0, 1.1 * max(cover.hole, cover.gaps.max()), 31).tolist()
    for name, rays, color, dashes, marker in [
        ("Covered", ~cover.uncovered, COLORS["network"], "-", "o"),
        ("Uncovered", cover.uncovered, COLORS["reference"], "--", "x"),
    ]:
        if not rays.any():
            continue
        some = report.outputs[rays][:_DRAWN, near].T
        outputs.plot(steps[near], some, dashes, color=color, linewidth=1)[0].set_label(name)
        gaps = cover.gaps[rays & ~report.through_data]
        angles.hist(gaps, bins, color=color, alpha=0.6, label=name)
        slopes.plot(expected[rays], found[rays], marker, color=color, ms=3.5, label=name)
    outputs.axvspan(0, 1, color=COLORS["reference"], alpha=0.15, linewidth=0)
    outputs.set(title="Along rays", xlabel="Distance over the data's radius", ylabel="Output")
    angles.axvline(cover.hole, color="black", linestyle=":", label="Start of a hole")
    angles.set_ymargin(0.5)  # room for the legend
    angles.set(title="Directions", xlabel="Degrees to the nearest input", ylabel="Uniform rays")
    slopes.axline((0, 0), slope=1, color="black", linewidth=1)
    slopes.set(
        title="Slopes", xlabel="Slope of the affine fit on the data", ylabel="Slope far away"
    )
    for ax in axes:
        ax.legend()
