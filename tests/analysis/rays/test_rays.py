import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

from icl_support import data, solvers
from icl_support.analysis.rays import probe_rays
from icl_support.book.ray_reports import save_rays

W = np.array([1.0, -2.0, 0.5])
CUBE = data.sample_cube(300, 3)


def total(x):
    return x.sum(1)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_an_affine_function_keeps_its_slopes(scale):
    report = probe_rays(lambda x: x @ W + 3 * scale, scale * CUBE)
    np.testing.assert_allclose(report.weights, W)
    np.testing.assert_allclose(report.slopes, report.directions @ W)
    assert report.departures.max() < 1e-9
    assert report.inside_r2 == pytest.approx(1)
    assert "curved" not in report.shapes
    assert report.uncovered_share == 0


@pytest.mark.parametrize(
    ("predict", "shape"),
    [
        (lambda x: np.abs(x).sum(1) + 1e6, "line"),
        (solvers.ntk_regression(CUBE[:40], (CUBE[:40] ** 2).sum(1), bias=True), "line"),
        (lambda x: (x**2).sum(1), "curved"),
        (lambda x: np.sqrt(np.abs(x)).sum(1), "curved"),
        (lambda x: np.cos(np.pi * x).sum(1), "curved"),
        (lambda x: np.tanh((x**2).sum(1)), "flat"),
        (lambda x: np.full(len(x), 0.1), "flat"),
    ],
)
def test_shapes(predict, shape):
    report = probe_rays(predict, CUBE, rays=40)
    assert set(report.shapes) == {shape}
    assert np.isfinite(report.departures).all()


@pytest.mark.slow
@pytest.mark.parametrize("dim", [2, 8, 40])
def test_a_half_space_is_found_in_any_dimension(dim):
    x = data.sample_cube(1000, dim)
    assert probe_rays(total, x, rays=40).uncovered_share == 0
    x[:, 1] = np.abs(x[:, 1])
    report = probe_rays(total, x, rays=40)
    cover, heights = report.coverage, report.directions[:, 1]
    assert cover.uncovered[heights < -0.03].all()
    assert not cover.uncovered[heights > 0.15].any()
    assert not cover.uncovered[report.through_data].any()
    assert (cover.never_negative, cover.never_positive) == ((1,), ())
    assert cover.widest_gap >= 90
    assert (x @ cover.emptiest).max() <= 0
    assert "Never negative: x[1]." in " ".join(repr(report).split())


def test_a_hole_inside_the_cone_is_found():
    angles = np.radians(np.linspace(45, 315, 500))
    x = np.column_stack([np.cos(angles), np.sin(angles)])
    # One more point on that arc, at a length that gives both columns the same root mean square
    x = np.vstack([x, [[-(((x**2).sum(0) @ [-1, 1]) ** 0.5), 0]]])
    report = probe_rays(total, x)
    off_axis = np.degrees(np.arccos(report.directions[:, 0]))
    assert not report.coverage.outside_cone.any()
    np.testing.assert_array_equal(report.coverage.uncovered, off_axis < 45 - report.coverage.hole)
    np.testing.assert_allclose(report.coverage.emptiest, [1, 0], atol=1e-9)
    assert report.coverage.widest_gap == pytest.approx(45)


def test_the_start_of_a_hole_agrees_with_monte_carlo():
    hole = probe_rays(total, data.sample_sphere(100, 5), rays=1).coverage.hole
    share = np.mean(data.sample_sphere(200_000, 5, seed=1)[:, 0] > np.cos(np.radians(hole)))
    assert 100 * np.log10(1 - share) == pytest.approx(-6, abs=0.15)


def test_rounding_does_not_fill_a_missing_dimension():
    x = (data.sample_cube(300, 2) @ data.sample_sphere(2, 3, seed=1)).astype(np.float32)
    report = probe_rays(total, x)
    assert report.coverage.outside_cone[~report.through_data].mean() > 0.95
    assert "span only 2 of 3" in report._repr_html_()


def test_one_dimension_zeros_and_duplicates():
    report = probe_rays(lambda x: x.clip(0), [[0], [2], [2], [1]])
    assert report.shapes.tolist() == ["line", "flat", "line"]
    assert report.coverage.uncovered.tolist() == [False, True, False]
    assert (report.uncovered_share, report.radius) == (0.5, 2)


def test_a_torch_module_is_evaluated_and_left_as_it_was():
    module = torch.nn.Sequential(torch.nn.BatchNorm1d(3), torch.nn.Dropout(), torch.nn.Linear(3, 1))
    module[2].eval()
    report = probe_rays(module, torch.tensor(CUBE))
    np.testing.assert_allclose(report.weights, module[2].weight.detach()[0], atol=1e-4)
    assert [part.training for part in module] == [True, True, False]
    assert not module[0].running_mean.any()


def test_a_predictor_may_be_an_object_and_may_overwrite_its_input():
    def predict(x):
        x *= W
        return x.sum(1).tolist()

    x = CUBE.copy()
    np.testing.assert_allclose(probe_rays(SimpleNamespace(predict=predict), x).weights, W)
    np.testing.assert_array_equal(x, CUBE)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"predict": 3}, "predict must be a function"),
        ({"predict": torch.nn.ReLU()}, "no weights"),
        ({"predict": lambda x: x}, "one number a point"),
        ({"predict": lambda x: None}, "must hold real numbers"),
        ({"predict": lambda x: np.where(x[:, 0] > 9, np.nan, 0)}, "smaller reach.* NaN"),
        ({"predict": lambda x: np.exp(2 * x[:, 0])}, "smaller reach.* exceeds"),
        ({"x": [1, 2]}, r"x must have shape \(n, d\)"),
        ({"x": np.zeros((4, 3))}, "other than the origin"),
        ({"x": np.zeros((0, 3))}, "other than the origin"),
        ({"rays": 0}, "rays must be an integer"),
        ({"rays": 10**12}, "would take .* GB"),
        ({"reach": 2}, "reach must be at least 16"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(ValueError, match=message):
        probe_rays(**{"predict": total, "x": CUBE, **change})


def test_the_manual_runs_and_saves_its_figure(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[3] / "docs" / "rays.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(re.search(r"```python\n(.*?)```", manual, re.S)[1], names)
    assert names["report"].coverage.never_negative == (0,)
    assert (tmp_path / "rays.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(ValueError, match="must come from probe_rays"):
        save_rays("a report", "rays.png")


@pytest.mark.parametrize("seed", range(3))
def test_the_units_of_the_columns_change_no_verdict(seed):
    units = 10.0 ** np.random.default_rng(seed).uniform(-6, 6, 3)
    x = CUBE + np.array([0.9, 0, 0.5])
    network = solvers.ntk_regression(x[:40], x[:40] @ W, bias=True)
    plain = probe_rays(network, x, rays=40)
    other = probe_rays(lambda points: network(points / units), x * units, rays=40)
    assert 0 < other.uncovered_share == plain.uncovered_share < 1
    assert (other.coverage.rank, other.shapes.tolist()) == (3, plain.shapes.tolist())
    assert other.inside_r2 == pytest.approx(plain.inside_r2)
    np.testing.assert_allclose(other.departures, plain.departures, atol=1e-7)
    np.testing.assert_allclose(other.weights * units, plain.weights)
    places = other.stretch[0] * other.distances[:, None] * other.directions[0]
    np.testing.assert_allclose(other.outputs[0], network(places / units))


FRAME = pd.DataFrame(CUBE + np.array([2, 0, 0]), columns=["<b>age", "dose", "weight"])
PICKS = make_column_transformer(("passthrough", ["weight", "dose", "<b>age"]))
PIPELINE = make_pipeline(PICKS, LinearRegression()).fit(FRAME, FRAME @ W)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "predict",
    [
        PIPELINE,
        PIPELINE.predict,
        LinearRegression().fit(FRAME, FRAME @ W),
        LinearRegression().fit(FRAME.to_numpy(), FRAME @ W),
        lambda rows: rows["<b>age"] - 2 * rows.dose + rows["weight"] / 2,
        lambda rows: rows[:, :] @ W,
    ],
)
def test_a_table_keeps_its_columns_for_whatever_needs_them(predict):
    report = probe_rays(predict, FRAME, rays=20)
    np.testing.assert_allclose(report.weights, W)
    assert report.columns == tuple(FRAME)
    assert "Never negative: &lt;b&gt;age." in report._repr_html_()
