import altair as alt
import numpy as np
import pandas as pd
import pytest

from icl_support import book
from icl_support.book.figures import cuts, sliders, stills

DRAWS = {
    "line": lambda ax, y: ax.plot([0, 1], [1, y]),
    "dots": lambda ax, y: ax.scatter([0, 1], [1, y]),
    "bars": lambda ax, y: ax.bar([0, 1], [1, y]),
    "band": lambda ax, y: ax.fill_between([0, 1], [1, 1], [2, y]),
    "error bars": lambda ax, y: ax.errorbar([0], [1.5], yerr=[[0], [y - 1.5]]),
}


@pytest.fixture(autouse=True)
def shown(monkeypatch):
    monkeypatch.setenv("ICL_MODE", "build")
    monkeypatch.delenv("ICL_SEED", raising=False)
    pages = []
    for module in (stills, sliders):
        monkeypatch.setattr(module, "display", lambda html: pages.append(html.data))
    return pages


def still(kind, y, scale="linear"):
    (ax,) = book.panels(1)
    DRAWS[kind](ax, y)
    ax.set(yscale=scale, ylim=(0.5 if scale == "log" else 0, 10), ylabel="Height")
    return ax


@pytest.mark.parametrize("scale", ["linear", "log"])
@pytest.mark.parametrize("kind", DRAWS)
def test_a_still_must_hold_its_data(kind, scale):
    assert list(cuts.in_axes(still(kind, 10, scale))) == []
    with pytest.raises(ValueError, match=r"'Height'.*such as 11"):
        book.show(still(kind, 11, scale), caption="", alt="")


@pytest.mark.parametrize("kind", ["line", "dots"])
@pytest.mark.parametrize("value", [np.inf, np.nan, 0, -1])
def test_what_a_log_axis_cannot_draw_is_lost(kind, value):
    assert "'Height'" in "".join(cuts.in_axes(still(kind, value, "log")))


def test_a_reversed_axis_holds_its_data():
    ax = still("line", 5)
    ax.invert_yaxis()
    assert list(cuts.in_axes(ax)) == []


def test_the_caption_says_what_is_cut(shown, monkeypatch):
    book.show(still("line", 11), caption="Why?", alt="", cut="One point is above 10.")
    monkeypatch.setenv("ICL_SEED", "1")
    book.show(still("line", 11), caption="Why?", alt="")
    monkeypatch.delenv("ICL_SEED")
    monkeypatch.delenv("ICL_MODE")
    book.show(still("line", 11), caption="Why?", alt="")
    book.show(still("line", 9), caption="Why?", alt="")
    endings = ["One point is above 10.", *["Some values lie outside the axes."] * 2, "Why?"]
    assert all(f"{end}</figcaption>" in html for end, html in zip(endings, shown, strict=True))


@pytest.mark.slow
@pytest.mark.parametrize("value", [11, 0, np.inf])
@pytest.mark.parametrize("channel", ["y", "y2"])
def test_every_frame_of_a_slider_is_checked_against_the_axis_that_its_layers_share(value, channel):
    def draw(top):
        axis = alt.Y("a").scale(type="log", domain=[1, 10])
        base = alt.Chart(pd.DataFrame({"a": [2.0]})).mark_point().encode(axis)
        other = alt.Chart(pd.DataFrame({"a": [2.0], "b": [float(top)]})).mark_rule()
        return base + other.encode(**{"y": "a", channel: "b:Q"})

    book.interactive(top=book.Slider("Top", [2, 10]), caption="", alt="")(draw)
    control = book.Slider("Top", [2, value, 10])
    with pytest.raises(ValueError, match="loses values"):
        book.interactive(top=control, caption="", alt="")(draw)
    book.interactive(top=control, caption="", alt="", cut="The middle one is cut.")(draw)


def test_a_sketch_is_a_schematic_and_its_arrows_stop_at_its_boxes(shown):
    sketch = book.Sketch(4)
    sketch.arrow(sketch.box((2, 2), "$x$", size=(2, 1)), sketch.node((8, 2), radius=0.5), heads=0)
    book.show(sketch, caption="", alt="")
    assert 'class="icl-figure icl-diagram' in shown[0]
    ends = sketch.ax.patches[-1].get_path().vertices[[0, -1]]
    np.testing.assert_allclose(ends, [[3, 2], [7.5, 2]], atol=0.05)
