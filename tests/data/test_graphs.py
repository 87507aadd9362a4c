from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from icl_support.data.graph_tasks import GRAPH_FAMILIES, sample_graphs
from tests.chapters.code import definitions

degree_profiles = definitions("extrapolation/graphs").degree_profiles
max_degree_task = definitions("extrapolation/graphs").max_degree_task
shortest_path_task = definitions("extrapolation/shortest_paths").shortest_path_task


def as_networkx(graphs):
    graph = nx.empty_graph(len(graphs.nodes), create_using=nx.DiGraph)
    for (sender, receiver), features in zip(graphs.edges, graphs.edge_features, strict=True):
        graph.add_edge(sender, receiver, weight=features.sum())
    return graph


@pytest.mark.parametrize("family", GRAPH_FAMILIES)
def test_families_are_seeded_and_have_the_rank_of_their_closed_forms(family):
    graphs = sample_graphs(40, (10, 16), family=family, seed=(1, 2))
    again = sample_graphs(40, (10, 16), family=family, seed=(1, 2))
    assert all(nx.utils.graphs_equal(*pair) for pair in zip(graphs, again, strict=True))
    assert {min(map(len, graphs)), max(map(len, graphs))} == {10, 16}
    assert all(map(nx.is_connected, graphs))
    closed = {
        "path": lambda n: [2, 1, 2 * (n - 2), 2],
        "cycle": lambda n: [2, 2, 2 * n, 2 * n],
        "ladder": lambda n: [3, 2, 3 * (n - 4), 8],
        "regular": lambda n: [4, 4, 4 * n, 4 * n],
        "complete": lambda n: [n - 1, n - 1, n * (n - 1), n * (n - 1)],
        "star": lambda n: [n - 1, 1, n - 1, n - 1],
    }
    profiles = degree_profiles(graphs)
    assert np.linalg.matrix_rank(profiles) == (2 if family in closed else 4)
    if family in closed:
        np.testing.assert_array_equal(profiles, [closed[family](len(g)) for g in graphs])


def test_max_degree_task_keeps_the_degrees_of_networkx():
    odd = [nx.grid_2d_graph(3, 4), nx.empty_graph(1), nx.Graph([("b", "a"), ("c", "b")])]
    graphs = sample_graphs(5, (5, 12)) + odd
    task = max_degree_task(graphs, spread=5)
    degrees = [degree for graph in graphs for _, degree in graph.degree]
    for column in task.edges.T:
        np.testing.assert_array_equal(np.bincount(column, minlength=len(task.nodes)), degrees)
    np.testing.assert_array_equal(task.labels, [len(nx.degree_histogram(g)) - 1 for g in graphs])
    assert task.nodes.shape[1] == 3
    assert 4 < np.abs(task.nodes).max() <= 5
    assert (max_degree_task(graphs).nodes == 1).all()


@pytest.mark.parametrize("hops", [1, 3])
def test_shortest_path_labels_agree_with_bellman_ford_on_the_stored_edges(hops):
    graphs = [*sample_graphs(6, (8, 15), seed=hops), nx.path_graph(9), nx.empty_graph(2)]
    task = shortest_path_task(graphs, heaviest=10, hops=hops, seed=hops)
    sources = np.flatnonzero(task.nodes[:, 0])
    np.testing.assert_array_equal(task.owners[sources], np.arange(len(graphs)))
    expected, whole = {}, as_networkx(task)
    for source in sources:
        distances, paths = nx.single_source_bellman_ford(whole, source)
        expected |= {u: distances[u] for u in paths if 1 < len(paths[u]) <= hops + 1}
    assert dict(zip(task.targets, task.labels, strict=True)) == pytest.approx(expected)
    loops = task.edges[:, 0] == task.edges[:, 1]
    assert loops.sum() == len(task.nodes)
    assert (task.edge_features[loops] == 0).all()
    assert 1 <= task.edge_features[~loops].min() < task.edge_features.max() <= 10
    assert not any(nx.get_edge_attributes(graph, "weight") for graph in graphs)


@pytest.mark.parametrize("make", [max_degree_task, shortest_path_task])
def test_batches_hold_everything_once(make):
    task = make([*sample_graphs(6, (5, 9)), nx.empty_graph(3)])
    parts = list(task.batches(3))
    assert [len(part) for part in parts] == [3, 3, 1]
    for name in ["sizes", "nodes", "edge_features", "labels"]:
        joined = np.concatenate([getattr(part, name) for part in parts])
        np.testing.assert_array_equal(joined, getattr(task, name))
    starts = np.cumsum([0] + [len(part.nodes) for part in parts[:-1]])
    for name in ["edges"] if task.targets is None else ["edges", "targets"]:
        moved = [getattr(part, name) + start for part, start in zip(parts, starts, strict=True)]
        np.testing.assert_array_equal(np.concatenate(moved), getattr(task, name))


TWO = max_degree_task([nx.path_graph(2), nx.path_graph(2)])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sample_graphs(1, (5, 9), family="wheel"), "family must be one of path"),
        (lambda: sample_graphs(1, 9), "sizes must be a pair"),
        (lambda: sample_graphs(1, (9, 5)), "second of sizes"),
        (lambda: sample_graphs(-1, (5, 9)), "count"),
        (lambda: max_degree_task([nx.DiGraph([(0, 1)])]), "undirected"),
        (lambda: max_degree_task([nx.Graph([(0, 0)])]), "self-loops"),
        (lambda: max_degree_task([nx.path_graph(3)], spread=np.nan), "nodes contains NaN"),
        (lambda: replace(TWO, labels=[1]), "one row per graph"),
        (lambda: replace(TWO, sizes=[2, 1]), "add up"),
        (lambda: replace(TWO, edges=TWO.edges + 1), "edges must hold whole numbers"),
        (lambda: replace(TWO, edges=TWO.edges[:1]), "edges must have shape"),
        (lambda: replace(TWO, edges=TWO.edges[::-1]), "graph by graph"),
        (lambda: replace(TWO, targets=[1, 0]), "rising"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
