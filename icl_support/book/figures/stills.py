"""Still figures and tables, with a caption, that read alike in Jupyter and in the book."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from html import escape
from io import BytesIO
from itertools import chain
from os import PathLike
from pathlib import Path
from textwrap import fill
from typing import Protocol

import matplotlib
import pandas as pd
from IPython.display import display
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from icl_support import _checks, _files
from icl_support.book import prose, session
from icl_support.book.figures import cuts, style

Draw = Callable[[Axes], object]

_LETTERS = 50  # of a title, over one panel


class Drawing(Protocol):
    """A panel of a schematic, such as a `Sketch`."""

    ax: Axes


def panels(count: int, *, width: float = 4.0, height: float = 3.1) -> list[Axes]:
    """Return `count` axes, in inches. Each is a figure of its own, so that they stack on phones."""
    matplotlib.rcParams.update(style.MATPLOTLIB)
    return [
        Figure(figsize=(width, height), layout="constrained").add_subplot()
        for _ in range(_checks.integer("count", count, 1))
    ]


def show(*axes: Axes | Drawing, caption: str, alt: str, cut: str = "") -> None:
    """Show panels side by side as one figure.

    Args:
        axes: From `panels`, or for a schematic each a `Sketch`.
        caption: The question that the figure answers, as plain text.
        alt: What it shows, for a reader who cannot see it.
        cut: A sentence for the caption, on any data that the axes leave out.
    """
    plots = [panel for panel in axes if isinstance(panel, Axes)]
    caption = cuts.caption(caption, cut, chain.from_iterable(map(cuts.in_axes, plots)))
    figure = figure_html(panels_html(axes, alt), caption, diagram=len(plots) < len(axes))
    display(session.html(figure))


def panels_html(axes: Sequence[Axes | Drawing], alt: str) -> str:
    """Return panels as a row of images."""
    images = []
    for panel in (one if isinstance(one, Axes) else one.ax for one in axes):
        figure, svg = panel.get_figure(root=True), BytesIO()
        assert figure is not None
        figure.savefig(svg, format="svg", facecolor="white", metadata={"Date": None}, dpi=200)
        name = panel.get_title() or f"{panel.get_ylabel()} against {panel.get_xlabel()}"
        images.append((svg.getvalue(), name))
    return images_html(images, alt)


def images_html(images: Sequence[tuple[bytes, str]], alt: str) -> str:
    """Return SVG files, each with its name, as a row of images."""
    row = "".join(
        f'<img class="dark-light" src="data:image/svg+xml;base64,{b64encode(svg).decode()}" '
        f'alt="{escape(alt if len(images) == 1 else f"Panel: {name}")}">'
        for svg, name in images
    )
    return f'<div class="icl-panels" role="group" aria-label="{escape(alt)}">{row}</div>'


def drawn(draws: Sequence[Draw], **size: float) -> list[Axes]:
    """Return one of `panels` for each function, which has drawn on it."""
    axes = panels(len(draws), **size)
    for draw, ax in zip(draws, axes, strict=True):
        draw(ax)
    return axes


def save(draws: Sequence[Draw], path: str | PathLike[str], title: str = "") -> None:
    """Draw the same as one figure, in rows of three, and write it to a file."""
    with matplotlib.rc_context(style.MATPLOTLIB):
        rows, columns = -(-len(draws) // 3), min(len(draws), 3)
        figure = Figure(figsize=(4.2 * columns, 3.5 * rows), layout="constrained")
        for place, draw in enumerate(draws, 1):
            draw(figure.add_subplot(rows, columns, place))
        if lines := [fill(line, _LETTERS * columns) for line in title.splitlines()]:
            figure.suptitle("\n".join(lines), x=0.01, ha="left", fontsize=10)
        file, image = Path(path), BytesIO()
        figure.savefig(image, format=file.suffix[1:], dpi=150, facecolor="white")
    _files.replace(file, image.getvalue())


def table(frame: pd.DataFrame, *, caption: str, digits: int = 3) -> None:
    """Show a data frame with its index, rounding floats to `digits` significant digits."""
    body = frame.to_html(
        float_format=lambda value: prose.number(value, digits),
        border=0,
        na_rep="–",
        justify="left",
    )
    body = f'<div class="icl-table" tabindex="0">{prose.typeset(body)}</div>'
    display(session.html(figure_html(body, caption)))


def figure_html(body: str, caption: str, *, diagram: bool = False) -> str:
    """Wrap HTML in a captioned figure."""
    caption = prose.typeset(caption)
    return (
        f'<figure class="icl-figure{" icl-diagram" * diagram} mathjax_ignore">{body}'
        f"<figcaption>{escape(caption)}</figcaption></figure>"
    )
