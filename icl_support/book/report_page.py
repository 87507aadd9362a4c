"""One page on a model, with everything inside it, to send to a colleague."""

from html import escape
from os import PathLike
from pathlib import Path

from icl_support import __version__, _files
from icl_support.analysis import Report, Shifts, printing, shifted
from icl_support.analysis.identification.report import headline, html
from icl_support.book import session
from icl_support.book.figures import identification, stills

_STYLE = "body{font:16px/1.5 sans-serif;max-width:64rem;margin:auto;padding:1rem}"
_STYLE += "h1{overflow-wrap:anywhere}td,th{padding:.15rem .7rem;text-align:left}"


def save_page(report: Report, shifts: Shifts, path: str | PathLike[str], *, name: str) -> None:
    """Write what `icl report` writes: a model's staircase, verdict and shifts, as one HTML file.

    Args:
        report: From `analysis.identify`.
        shifts: From `analysis.shifts`.
        path: The file.
        name: What the page calls the model.
    """
    draws = identification.panels(report)
    if not isinstance(shifts, Shifts):
        raise ValueError(f"shifts must come from analysis.shifts, got {type(shifts).__name__}")
    if unlike := [key for key in ("dim", "points") if shifts.prompts[key] != report.prompts[key]]:
        raise ValueError(f"report and shifts must be of one model, but differ in {unlike[0]}")
    axes = stills.drawn(draws, height=3.5)
    stairs = (
        "How many steps of a solver is each layer worth? Lighter is more alike, and markers show "
        "the best match. The last panel sets the climb beside exact solvers at one step a layer."
    )
    closest = (
        "Which solver makes the model's predictions? One fits if it lies left of the dashed line. "
        "The filter is the share learned of each direction of the inputs. Bars are 95% intervals."
    )

    def figure(some: slice, caption: str) -> str:
        return stills.figure_html(stills.panels_html(axes[some], caption), caption)

    notes = "".join(f"<p><small>{escape(note)}</small></p>" for note in shifts.notes())
    sections = {
        "In short": "".join(f"<p>{escape(line)}</p>" for line in headline(report)),
        "The staircase": figure(slice(2, None), stairs) if report.staircase else "",
        "Outside its training data": printing.html_table(shifted.TITLE, shifts.rows()) + notes,
        "Which solver?": figure(slice(2), closest) + html(report, lead=False),
    }
    body = "".join(f"<h2>{title}</h2>{part}" for title, part in sections.items() if part)
    page = (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width,initial-scale=1">'
        f"<title>{escape(name)}</title><style>{session.stylesheet(['book'])}{_STYLE}</style>"
        f"<main><h1>{escape(name)}</h1><p>How this model does linear regression in context, as "
        f"tested by icl {__version__}.</p>{body}</main></html>"
    )
    _files.replace(Path(path), page.encode())
