import numpy as np
import pytest

from icl_support import book
from icl_support.book.figures import live, playgrounds


@pytest.fixture(params=["live", "build"])
def shown(request, monkeypatch):
    outputs = []
    monkeypatch.setenv("ICL_MODE", request.param)
    for module in (playgrounds, live):
        monkeypatch.setattr(module, "display", lambda thing, **_: outputs.append(thing))
    return outputs


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("prompt", {"points": np.array([[0.5, 1], [0, -2]]), "layer": np.int64(3)}),
        ("prompt", {"points": []}),
        ("spectrum", {"dim": 2, "spectrum": np.ones(16), "lr": 5}),
        ("data", {"plane": [], "line": [], "bias": True}),
    ],
)
def test_a_playground_starts_where_it_is_told_to(shown, name, start):
    toy = book.playground(name, **start)
    assert {key: getattr(toy, key) for key in start} == {
        key: np.asarray(value).tolist() for key, value in start.items()
    }
    assert shown[-1].data.count("<li>") == 3


@pytest.mark.parametrize(
    ("name", "key", "value", "message"),
    [
        ("prompt", "points", np.zeros((17, 2)), "points must be at most 16 pairs"),
        ("prompt", "points", [0.5, 1], "points must be at most 16 pairs"),
        ("prompt", "points", [[1.5, 0]], r"points must lie between \(0, -30\) and \(1, 30\)"),
        ("prompt", "points", [[0.5, np.nan]], "points.*NaN"),
        ("prompt", "layer", 2.5, "layer must be a whole number"),
        ("prompt", "layer", "</script>", "layer must"),
        ("spectrum", "spectrum", [1, 0.5], "spectrum must be 16 numbers"),
        ("spectrum", "tasks", 0, "tasks must lie between 1 and 1500"),
        ("data", "reach", [2, 3], "reach must be one number"),
    ],
)
def test_a_value_that_the_page_could_not_draw_is_refused(name, key, value, message):
    with pytest.raises(ValueError, match=message):
        book.playground(name, **{key: value})
    widget = playgrounds.live_widget(name, playgrounds.described(name).state({}))
    before = getattr(widget, key)
    with pytest.raises(ValueError, match=message):
        setattr(widget, key, value)
    assert getattr(widget, key) == before


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(ValueError, match=r"prompt.*spectrum.*data"):
        book.playground("fields")
    with pytest.raises(ValueError, match="layers is not one of this playground's points, layer"):
        book.playground("prompt", layers=2)


@pytest.mark.slow
@pytest.mark.parametrize("name", playgrounds.NAMES)
def test_the_page_and_the_notebook_share_one_module(name):
    state = playgrounds.described(name).state({})
    source = playgrounds.live_widget(name, state)._esm
    assert "\nimport " not in source
    assert "</script" not in source
    assert source in playgrounds.static_html(name, state)
