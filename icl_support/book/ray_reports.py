"""The figure of a report from `probe_rays`."""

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
    stills.show(
        *stills.drawn(_panels(report), width=3.2),
        caption="What does the predictor do beyond its data, and where has it seen none? Slopes on "
        "the diagonal continue the affine function that is nearest to it on the data.",
        alt="Outputs along rays, a histogram of the rays' angles to the data, and far slopes "
        f"against those of an affine fit. {report.uncovered_share:.0%} of the rays are uncovered.",
    )


def save_rays(report: RayReport, path: str | PathLike[str]) -> None:
    """Write the figure of `show_rays` to a file, in the format that its suffix names."""
    stills.save(_panels(report), path)


def _panels(report: RayReport) -> list[stills.Draw]:
    if not isinstance(report, RayReport):
        raise ValueError(f"report must come from probe_rays, got {type(report).__name__}")
    cover, steps = report.coverage, report.distances / report.radius
    kinds = [
        ("Covered", ~cover.uncovered, COLORS["network"], "-", "o"),
        ("Uncovered", cover.uncovered, COLORS["reference"], "--", "x"),
    ]
    groups = [kind for kind in kinds if kind[1].any()]

    def outputs(ax: Axes) -> None:
        near = steps <= _NEAR
        for name, rays, color, dashes, _ in groups:
            some = report.outputs[rays][:_DRAWN, near].T
            ax.plot(steps[near], some, dashes, color=color, linewidth=1)[0].set_label(name)
        ax.axvspan(0, 1, color=COLORS["reference"], alpha=0.15, linewidth=0)
        ax.set(title="Along rays", xlabel="Distance over the data's radius", ylabel="Output")
        ax.legend()

    def angles(ax: Axes) -> None:
        bins = np.linspace(0, 1.1 * max(cover.hole, cover.gaps.max()), 31).tolist()
        for name, rays, color, *_ in groups:
            ax.hist(
                cover.gaps[rays & ~report.through_data], bins, color=color, alpha=0.6, label=name
            )
        ax.axvline(cover.hole, color="black", linestyle=":", label="Start of a hole")
        ax.set_ymargin(0.5)  # room for the legend
        ax.set(title="Directions", xlabel="Degrees to the nearest input", ylabel="Uniform rays")
        ax.legend()

    def slopes(ax: Axes) -> None:
        expected = report.directions @ report.weights * report.stretch
        found = report.slopes * report.stretch
        for name, rays, color, _, marker in groups:
            ax.plot(expected[rays], found[rays], marker, color=color, ms=3.5, label=name)
        ax.axline((0, 0), slope=1, color="black", linewidth=1)
        ax.set(
            title="Slopes", xlabel="Slope of the affine fit on the data", ylabel="Slope far away"
        )
        ax.legend()

    return [outputs, angles, slopes]
