"""A picture looks the same on paper, with no pixels in it and with its labels as text."""

from base64 import b64decode
from io import BytesIO
from xml.etree import ElementTree

import numpy as np
import pytest
import vl_convert
from bs4 import BeautifulSoup
from icl_book import drawings
from matplotlib.image import imread

from icl_support.book.figures import stills

VALUES = np.random.default_rng(0).random((5, 8))
VALUES[1, 2] = np.nan
MAPS = {
    "resampled": lambda ax: ax.imshow(VALUES, aspect="auto"),
    "as it is": lambda ax: ax.imshow(VALUES, interpolation="none", origin="lower"),
    "uneven": lambda ax: ax.pcolormesh(np.arange(9) ** 2, np.arange(6), VALUES, rasterized=True),
}


def both(ax):
    page = BeautifulSoup(stills.panels_html([ax], "alt"), "html.parser")
    sources = page.img["src"], drawings.for_paper(page).img["src"]
    return [b64decode(source.partition(",")[2]).decode() for source in sources]


@pytest.mark.parametrize("kind", MAPS)
def test_a_heat_map_becomes_shapes_in_the_same_places(kind):
    (ax,) = stills.panels(1)
    ax.figure.colorbar(MAPS[kind](ax))
    before, after = both(ax)
    assert (before.count("<image"), after.count("<image")) == (2, 0)
    assert after.count("<rect") < VALUES.size + 300  # the cells, and the scale's 256 colours
    old, new = (imread(BytesIO(vl_convert.svg_to_png(svg))) for svg in (before, after))
    assert np.mean(abs(old - new).max(2) > 0.1) < 0.04  # they differ along the cells' edges


def test_a_label_becomes_text_and_a_formula_stays_a_drawing():
    (ax,) = stills.panels(1)
    ax.set(title="a < b\n& λ", xlabel="$x^2$", xticks=[], yticks=[])
    _, after = both(ax)
    found = ElementTree.fromstring(after).iter("{http://www.w3.org/2000/svg}text")
    assert [text.text for text in found] == ["a < b", "& λ"]
