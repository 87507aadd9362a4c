import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, SGDRegressor
from sklearn.tree import DecisionTreeRegressor

from icl_support import analysis, solvers

RNG = np.random.default_rng(0)
X = RNG.uniform(0, 1, (400, 3))
Y = 10 * X[:, 0] + 0.1 * RNG.standard_normal(400)
TABLE = pd.DataFrame(X, columns=["a", "b", "c"], index=RNG.permutation(400))
FITTED = LinearRegression().fit(X, Y)


def test_a_tree_fails_at_the_ends_of_the_column_that_matters():
    found = analysis.hold_out_extremes(DecisionTreeRegressor(random_state=0), TABLE, Y)
    assert list(found) == [(name, end) for name in "abc" for end in ("low", "high")]
    for end in ("low", "high"):  # it goes flat, where the target rises by about 1
        assert found["a", end].error == pytest.approx(1 / 3**0.5, rel=0.4)
        assert found["a", end].over_linear.low > 3
        assert found["b", end].error == pytest.approx(found["b", end].inside, rel=0.5)
    assert "Clearly worse than linear: low a, high a" in repr(found)


@pytest.mark.parametrize("offset", [0, 1.7e9])
@pytest.mark.parametrize("noise", [0, 1])
def test_a_linear_model_ties_with_its_rival(offset, noise):
    x = 1e4 * X + offset
    found = analysis.hold_out_extremes(LinearRegression(), x, noise * Y + x[:, 1] / 1e4)
    assert [one.over_linear.value for one in found.values()] == pytest.approx([1] * 6, abs=1e-3)
    assert "linear: nowhere" in repr(found)


def test_no_fit_sees_a_row_that_scores_it_and_labels_follow_their_rows():
    def fit(x, y):
        np.testing.assert_array_equal(y, Y[[TABLE.index.get_loc(i) for i in x.index]])
        assert len(x) == 320
        return lambda rows: np.isin(rows["a"], x["a"]) * 1e6

    found = analysis.hold_out_extremes(fit, TABLE, pd.Series(Y, TABLE.index))
    top = Y[np.argsort(X[:, 0])[-40:]]
    assert found["a", "high"].error == pytest.approx(np.sqrt(np.mean(top**2)))
    assert max(one.inside for one in found.values()) < 10


def test_a_model_that_beats_a_poor_line_is_still_named_where_it_fails():
    tree = DecisionTreeRegressor(random_state=0)  # fitted in place, again and again
    text = repr(analysis.hold_out_extremes(lambda x, y: tree.fit(x, y), TABLE, X[:, 0] ** 4))
    assert "worse than linear: nowhere" in text
    assert "twice the error inside: high a" in text


def test_a_fitted_estimator_is_neither_reused_nor_changed():
    fitted = SGDRegressor(warm_start=True, random_state=0, tol=None, max_iter=2).fit(X, Y)
    before = fitted.coef_.copy()
    fresh = SGDRegressor(random_state=0, tol=None, max_iter=2)
    assert analysis.hold_out_extremes(fitted, X, Y) == analysis.hold_out_extremes(fresh, X, Y)
    np.testing.assert_array_equal(fitted.coef_, before)


def test_equal_values_stay_together_and_what_is_left_out_is_named():
    table = TABLE.assign(b=X[:, 1] > 0.5, c=X[:, 2] > 0.95)
    found = analysis.hold_out_extremes(LinearRegression(), table, Y)
    assert found["c", "high"].rows == table.c.sum()
    assert found.untested == ("low b", "high b", "low c")


@pytest.mark.parametrize(
    ("arguments", "share", "message"),
    [
        ((solvers.ntk_regression, X, Y[1:]), 0.1, "one label per row"),
        ((solvers.ntk_regression, X[:50], Y[:50]), 0.1, "at least 80 rows"),
        ((solvers.ntk_regression, X, Y), 0.5, "at most 0.25"),
        ((solvers.ntk_regression, TABLE.assign(b="text"), Y), 0.1, "do not: b"),
        ((solvers.ntk_regression, pd.concat([TABLE, TABLE.a], axis=1), Y), 0.1, "two columns .* a"),
        ((solvers.ntk_regression, TABLE, pd.Series(Y)), 0.1, "different indexes"),
        ((lambda x, y: FITTED, X, Y), 0.1, "the same model"),
        ((FITTED.predict, X, Y), 0.1, "must train a new model"),
        ((3, X, Y), 0.1, "must train a new model"),
        ((lambda x, y: None, X, Y), 0.1, "fit must return"),
    ],
)
def test_bad_input_names_its_cause(arguments, share, message):
    with pytest.raises(ValueError, match=message):
        analysis.hold_out_extremes(*arguments, share=share)


def test_the_linear_fit_sees_a_short_duration_between_two_times():
    rng = np.random.default_rng(0)
    start, duration = 1.7e9 + 3e7 * rng.random(100), 30 * rng.random(100)
    x = np.column_stack([start, start + duration])
    found = analysis.hold_out_extremes(lambda x, y: lambda new: 0 * new[:, 0], x, duration)
    assert max(one.linear for one in found.values()) < 1e-3
