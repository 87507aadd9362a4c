from itertools import combinations

import networkx as nx
import numpy as np
import pytest

from icl_support import data
from tests.chapters.code import definitions

distance_to_perfect = definitions("extrapolation/directions").distance_to_perfect


def search(x, free, pairs):
    if pairs == 0:
        return 0.0
    return min(
        (
            np.linalg.norm(x[i] + x[j])
            + search(x, [k for k in free if k > i and k != j], pairs - 1)
            for i, j in combinations(free, 2)
        ),
        default=np.inf,
    )


KINDS = {
    "cube": lambda x: x,
    "orthant": np.abs,
    "ties": lambda x: np.round(1.4 * x),
    "hub": lambda x: np.vstack([-np.ones(x.shape[1]), 1 + x[1:] / 9]),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("count", "dim"), [(2, 1), (9, 1), (4, 2), (13, 2), (6, 3), (11, 3)])
def test_distance_is_that_of_a_full_search(kind, count, dim):
    for seed in range(3):
        x = KINDS[kind](data.sample_cube(count, dim, seed=seed))
        assert distance_to_perfect(x) == pytest.approx(search(x, range(count), dim), abs=1e-12)


@pytest.mark.parametrize("kind", KINDS)
def test_the_shortlist_loses_nothing_against_a_matching_of_all_pairs(kind):
    x, graph = KINDS[kind](data.sample_cube(30, 4)), nx.complete_graph(30)
    for i, j in graph.edges:
        graph[i][j]["weight"] = np.linalg.norm(x[i] + x[j])
    graph.add_edges_from([(i, spare) for i in range(30) for spare in range(30, 52)], weight=0)
    expected = sum(graph[i][j]["weight"] for i, j in nx.min_weight_matching(graph))
    assert distance_to_perfect(x) == pytest.approx(expected, abs=1e-12)


def test_distance_in_known_cases_and_at_any_scale():
    basis, x = data.sample_sphere(5, 5), data.sample_cube(200, 3)
    assert distance_to_perfect(np.vstack([basis, data.sample_cube(40, 5), -basis])) == 0
    assert distance_to_perfect(np.zeros((50, 2))) == 0
    assert distance_to_perfect(np.ones((50, 4))) == pytest.approx(4 * 4)
    assert distance_to_perfect(basis) == np.inf
    for scale in (1e-200, 1e200):
        assert distance_to_perfect(scale * x) / scale == pytest.approx(distance_to_perfect(x))
