"""Make Matplotlib's pictures fit for a PDF: a heat map's cells as shapes, and labels as text.

On the site they stay as they are. There a heat map is far lighter as pixels, and labels in outline
need no typeface.
"""

import re
from base64 import b64decode, b64encode
from io import BytesIO
from itertools import pairwise

import numpy as np
from bs4 import Tag
from matplotlib.colors import to_hex
from matplotlib.image import imread

_PREFIX = "data:image/svg+xml;base64,"
# Matplotlib puts each label in a comment before its outline, drawn upside down at a size of 100.
_LABEL = re.compile(r'<!-- ([^$\n]*?) -->\s*<g [^>]*?transform="[^"]*">')
# A PDF leaves out text that is wholly transparent.
_TEXT = '<text transform="scale(1 -1)" font-size="100" font-family="DejaVu Sans" opacity="0.004">'
_OVERLAP = 0.002  # of a map's side, by which cells overlap, or a viewer shows lines between them


def for_paper(article: Tag) -> Tag:
    """Redraw each picture of a page, and return the page."""
    for picture in article.select(f'img[src^="{_PREFIX}"]'):
        svg = b64decode(str(picture["src"]).removeprefix(_PREFIX)).decode()
        svg = re.sub(r"<image ([^>]*)/>", _cells, _LABEL.sub(rf"\g<0>{_TEXT}\1</text>", svg))
        picture["src"] = _PREFIX + b64encode(svg.encode()).decode()
    return article


def _cells(image: re.Match[str]) -> str:
    """Return an image as one rectangle for each block of equal pixels."""
    given = dict(re.findall(r'([\w:-]+)="([^"]*)"', image[1]))
    pixels = imread(BytesIO(b64decode(given["xlink:href"].partition(",")[2])))
    height, width = pixels.shape[:2]
    rows, columns = (
        np.r_[0, 1 + np.flatnonzero(np.diff(side, axis=0).any((1, 2))), len(side)]
        for side in (pixels, pixels.swapaxes(0, 1))
    )
    cells = (
        f'<rect x="{left}" y="{top}" width="{right - left + _OVERLAP * width:g}" '
        f'height="{bottom - top + _OVERLAP * height:g}" fill="{to_hex(pixels[top, left])}"/>'
        for top, bottom in pairwise(rows)
        for left, right in pairwise(columns)
        if pixels[top, left, 3]
    )
    place = f"{given.get('transform', '')} translate({given.get('x', 0)} {given.get('y', 0)})"
    size = f"scale({float(given['width']) / width} {float(given['height']) / height})"
    return f'<g transform="{place} {size}">{"".join(cells)}</g>'
