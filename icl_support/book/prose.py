"""Measured numbers in a chapter's sentences, in the book and in a live notebook."""

import re
from html import escape

from IPython.display import HTML, Markdown, display

from icl_support.book import session

_SLOT = re.compile(r"«([^»]+)»")
_EXPONENT = re.compile(r"(?<![\w.])(\d+(?:\.\d+)?)e\+?(-?)0*(\d+)\b")
_MINUS = re.compile(r"(?<![^\s>(\[=])-(?=\d)")
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_HIDDEN = "application/papermill.record/"  # marks an output as a value for `glue:text`
_values: dict[str, str] = {}


def number(value: float, digits: int = 3) -> str:
    """Round to significant digits, but write a number below a million without an exponent."""
    text = f"{value:.{digits}g}"
    return f"{value:,.0f}" if "e+" in text and abs(value) < 1e6 else text


def typeset(text: str) -> str:
    """Write -2e-05 as −2×10⁻⁵, which a browser does not break over two lines."""

    def raised(match: re.Match[str]) -> str:
        factor = "" if match[1] == "1" else f"{match[1]}×"
        return f"{factor}10{(match[2] + match[3]).translate(_RAISED)}"

    return _EXPONENT.sub(raised, _MINUS.sub("−", text))


def glue(**values: object) -> None:
    """Hand results to the prose: to `glue:text` roles in the book, and to `say` in a notebook."""
    texts = {name: typeset(str(value)) for name, value in values.items()}
    _values.update(texts)
    if session.mode() == "live":
        lines = escape("\n".join(f"{name} = {text}" for name, text in texts.items()))
        html = f"<details><summary>Numbers for the text</summary><pre>{lines}</pre></details>"
        display(HTML(html))
        return
    for name, text in texts.items():  # as `myst_nb.glue` does, whose import would load Sphinx
        label = {"scrapbook": {"name": name, "mime_prefix": _HIDDEN}}
        display({f"{_HIDDEN}text/plain": repr(text)}, metadata=label, raw=True)


def say(text: str) -> None:
    """Show Markdown, with each `«name»` replaced by the value that `glue` was given for it."""
    for name in _SLOT.findall(text):
        if name not in _values:
            raise ValueError(f"the text needs {name}, which has no value yet; run the cells above")
    display(Markdown(_SLOT.sub(lambda slot: escape(_values[slot[1]]), text)))
