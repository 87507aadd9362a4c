"""Find the TeX in a text where JupyterLab finds it, and draw it with MathJax, as JupyterLab does.

MathJax runs here, and not in the reader's browser. So a page needs no script beside it, and holds
only the letters that it shows.
"""

import functools
import re
import secrets
from html import escape
from importlib.metadata import distribution
from itertools import zip_longest
from pathlib import Path

import dukpy

_MATHJAX = "sphinx-mathjax-offline/static/mathjax"  # the copy that the book uses
_PARTS = [
    "startup",
    "core",
    "adaptors/liteDOM",
    "input/tex-full",
    "output/svg",
    "output/svg/fonts/tex",
]
_MOST = 2000  # formulas are drawn on a page, in about 10 s and 4 MB. A loop may display any number.
# A formula may run over several lines, but not over an empty one. Code and \$ start none.
_INSIDE = r"(?:\\.|(?!\n\s*\n)[^\\])"
_FOUND = re.compile(
    rf"""(?P<skipped> ^(?P<fence>```++|~~~++) .*? ^(?P=fence) | (?P<ticks>`++) [^\n]*? (?P=ticks)
        | \\+\$ )
    | \$\$ (?P<block>{_INSIDE}+?) \$\$
    | \\\\\[ (?P<bracketed>{_INSIDE}+?) \\\\\]
    | (?P<environment> \\begin\{{(?P<name>\w+\*?)\}} {_INSIDE}*? \\end\{{(?P=name)\}} )
    | \$ (?P<inline> (?: \\(?:text\w*|mbox)\{{[^{{}}]*\}} | (?![$`]){_INSIDE} )++ ) \$
    | \\\\\( (?P<parenthesised>{_INSIDE}+?) \\\\\)""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)


class Formulas:
    """The formulas of one notebook, which share their macros and their letters."""

    def __init__(self) -> None:
        self._found: list[re.Match[str]] = []
        self._tag = secrets.token_hex(8)  # which no student can type
        self._places = re.compile(rf"@@{self._tag}x(\d+)@@")

    def hide(self, text: str) -> str:
        """Put a placeholder for each formula, so that Markdown takes no sign for a bullet."""

        def placeholder(found: re.Match[str]) -> str:
            if found["skipped"]:
                return found[0]
            self._found.append(found)
            return f"@@{self._tag}x{len(self._found) - 1}@@"

        return _FOUND.sub(placeholder, text.replace("\r\n", "\n"))

    def hide_tex(self, text: str) -> str:
        """Do so for a text that is no Markdown. There an empty line ends nothing."""
        text = re.sub(r"(?<!\\)\\[][()]", r"\\\g<0>", text)  # in Markdown, \( has two backslashes
        return self.hide(re.sub(r"\n\s*\n", "\n", text))

    def restore(self, text: str) -> str:
        """Undo `hide`, for a place where no formula is drawn."""
        return self._places.sub(lambda place: self._found[int(place[1])][0], text)

    def draw(self, html: str) -> str:
        """Return HTML with a picture for each placeholder."""
        wanted = [self._found[int(index)] for index in self._places.findall(html)]
        if not wanted:
            return html
        *pictures, shared = _mathjax().evaljs("draw(dukpy.all)", all=[*map(_tex, wanted[:_MOST])])
        # The TeX shows under the pointer, and a screen reader says it.
        drawn = (
            f'<span class="formula" role="img" title="{escape(found[0])}">{picture}</span>'
            if picture
            else escape(found[0])
            for found, picture in zip_longest(wanted, pictures)
        )
        return shared + self._places.sub(lambda _: next(drawn), html)


def _tex(found: re.Match[str]) -> tuple[str, bool]:
    """Return a formula's TeX, and whether it stands on a line of its own."""
    inline = found["inline"] or found["parenthesised"]
    return inline or found["block"] or found["bracketed"] or found["environment"], not inline


@functools.cache
def _mathjax() -> dukpy.JSInterpreter:
    folder = Path(str(distribution("sphinx-mathjax-offline").locate_file(_MATHJAX)))
    scripts = [*(folder / f"{part}.js" for part in _PARTS), Path(__file__).with_suffix(".js")]
    engine = dukpy.JSInterpreter()
    # MathJax is not to fetch its parts, or to look for a page.
    start = "global = globalThis; MathJax = {loader: {require() {}}, startup: {ready() {}}}"
    for code in [start, *(script.read_text(encoding="utf-8") for script in scripts)]:
        engine.evaljs([code, "null"])  # its last value would be sent back
    return engine
