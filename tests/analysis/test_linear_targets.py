import numpy as np
import pytest

from icl_support.analysis.linear_targets import far_error


def test_far_error_is_relative():
    w = np.array([1.0, -2.0])
    assert far_error(lambda x: 0.75 * x @ w, w, radius=9) == pytest.approx(0.25)
    assert far_error(lambda x: x @ w + 1, w, radius=10) == pytest.approx(0.4**0.5 / 10, rel=0.1)


def test_bad_input():
    with pytest.raises(ValueError, match="w must have an entry"):
        far_error(np.sum, [0, 0], radius=1)
    with pytest.raises(ValueError, match=r"must have shape \(500,\)"):
        far_error(lambda x: x, [1], radius=1)
