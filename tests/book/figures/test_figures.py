import json
import re
from base64 import b64decode

import altair as alt
import pandas as pd
import pytest

from icl_support import book
from icl_support.book.figures import live, sliders, stills

CONTROLS = {
    "slope": book.Slider("Slope <m>", [1, 2, 3], value=2),
    "name": book.Choice("Name", "ab"),
}


def draw(slope, name):
    frame = pd.DataFrame({"x": [0, 1], "y": [0, slope / 3], "name": f"</script>{name}"})
    return alt.Chart(frame).mark_line().encode(x="x", y="y")


def test_the_static_figure_holds_every_frame_and_one_specification():
    html = sliders.static_html(draw, CONTROLS, "a <caption>", 'an "alt"')
    stored = json.loads(re.search(r'json">(.*?)</script>', html)[1])
    assert len(stored["specs"]) == 1
    tables = [stored["tables"][frame[0][1]] for frame in stored["frames"]]
    assert [table["y"][1] for table in tables] == [0.33333, 0.33333, 0.66667, 0.66667, 1, 1]
    assert [table["name"][0] for table in tables[:2]] == ["</script>a", "</script>b"]
    assert not re.search('<m>|<caption>|"alt"', html)


@pytest.fixture
def shown(monkeypatch):
    """What a live notebook displays, with updates in the place of what they update."""
    outputs = []
    monkeypatch.setenv("ICL_MODE", "live")
    monkeypatch.setattr(live, "display", lambda thing, **_: outputs.append(thing))
    monkeypatch.setattr(live, "update_display", lambda thing, **_: outputs.__setitem__(1, thing))
    return outputs


@pytest.mark.slow
def test_the_live_figure_recomputes_and_its_saved_picture_follows(shown):
    book.interactive(caption="a < b", alt="", **CONTROLS)(draw)
    slider, _, picture = shown[0].children
    for index, slope in [(1, 2), (0, 1)]:
        slider.index = index
        svg = b64decode(re.search('base64,([^"]*)', picture.value)[1]).decode()
        top = re.search(
            r"Y-axis titled 'y' for a linear scale with values from \S+ to ([\d.]+)", svg
        )
        assert float(top[1]) == pytest.approx(slope / 3, abs=0.04)
        assert picture.value in shown[1].data
        assert f"Slope &lt;m&gt;: {slope}; Name: a." in shown[1].data
    assert "<figcaption>a &lt; b" in shown[1].data


def test_a_live_figure_that_breaks_shows_why_in_place_of_its_picture(shown):
    book.interactive(caption="", alt="", **CONTROLS)(
        lambda slope, name: draw(1 / (slope - 3), name)
    )
    slider, _, picture = shown[0].children
    slider.index = 2
    assert ("ZeroDivisionError" in picture.value, "<img" in picture.value) == (True, False)
    slider.index = 0
    assert "<img" in picture.value


@pytest.mark.parametrize(("mode", "styled"), [("live", True), ("build", False)])
def test_only_a_live_output_brings_its_own_styles(monkeypatch, mode, styled):
    outputs = []
    monkeypatch.setenv("ICL_MODE", mode)
    monkeypatch.setattr(stills, "display", outputs.append)
    book.show(*book.panels(1), caption="", alt="")
    book.table(pd.DataFrame({"a": [1]}), caption="")
    assert [output.data.startswith("<style>") for output in outputs] == [styled] * 2


@pytest.mark.parametrize("mode", ["build", "test"])
def test_a_figure_that_breaks_at_one_end_fails(monkeypatch, mode):
    monkeypatch.setenv("ICL_MODE", mode)
    with pytest.raises(ZeroDivisionError):
        book.interactive(caption="", alt="", **CONTROLS)(
            lambda slope, name: draw(1 / (slope - 3), name)
        )


def test_mistakes():
    with pytest.raises(ValueError, match="must be one of its values"):
        book.Slider("Slope", [1, 2], value=3)
    with pytest.raises(ValueError, match="must return an Altair Chart"):
        sliders.static_html(lambda **_: None, CONTROLS, "", "")
    with pytest.raises(ValueError, match="1000 frames"):
        sliders.static_html(draw, {"slope": book.Slider("Slope", range(1000))}, "", "")


def test_stills_and_tables_escape_their_text(monkeypatch):
    shown = []
    monkeypatch.setattr(stills, "display", lambda html: shown.append(html.data))
    book.show(*book.panels(1), caption="a < b", alt='the "line"')
    book.table(pd.DataFrame({"<i>": [1 / 3]}), caption="a < b")
    assert 'alt="the &quot;line&quot;"' in shown[0]
    assert "&lt;i&gt;" in shown[1]
    assert "<td>0.333</td>" in shown[1]
    assert all("a &lt; b" in html for html in shown)


def test_a_later_cell_that_changes_a_figure_is_caught(monkeypatch):
    monkeypatch.setenv("ICL_MODE", "test")
    monkeypatch.setattr(sliders, "_first_drawn", [])
    scale = [1]
    book.interactive(caption="", alt="", **CONTROLS)(lambda slope, name: draw(scale[0], name))
    sliders.check_unchanged()
    scale[0] = 2
    with pytest.raises(AssertionError, match="a later cell has changed"):
        sliders.check_unchanged()
