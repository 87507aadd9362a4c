from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import torch

from icl_support.data.graph_tasks import sample_graphs
from icl_support.models.gnn import GNN
from tests.chapters.code import definitions

max_degree_task = definitions("extrapolation/graphs").max_degree_task
shortest_path_task = definitions("extrapolation/shortest_paths").shortest_path_task
bodies = definitions("extrapolation/three_bodies")
GRAPHS = [*sample_graphs(3, (5, 8)), nx.empty_graph(2)]
DEGREES, PATHS = max_degree_task(GRAPHS, spread=5), shortest_path_task(GRAPHS)
CASES = [
    (DEGREES, "sum", "max"),
    (DEGREES, "max", "sum"),
    (DEGREES, "min", "min"),
    (PATHS, "min", None),
    (PATHS, "sum", None),
    (bodies.gravity_task(bodies.sample_systems(2), features="pull"), "sum", None),
]


@torch.no_grad()
def plain(network, graphs):
    def pool(rows, how, typical):
        if not rows:
            return torch.zeros(8, dtype=torch.float64)
        rows = torch.stack(rows)
        return {"sum": rows.sum(0) / typical, "max": rows.amax(0), "min": rows.amin(0)}[how]

    state = features = torch.tensor(graphs.nodes / network.node_scale)
    extras = torch.tensor(graphs.edge_features / network.edge_scale)
    for message in network.messages:
        inbox = [[] for _ in features]
        for (v, u), extra in zip(graphs.edges, extras, strict=True):
            inbox[u].append(message(torch.cat([state[u], state[v], extra])))
        state = [pool(rows, network.aggregate, network.mean_degree) for rows in inbox]
    ends = [network.node(torch.cat(pair)) for pair in zip(features, state, strict=True)]
    if network.readout is None:
        outputs = [ends[u] for u in graphs.targets]
    else:
        groups = [[ends[u] for u in np.flatnonzero(graphs.owners == k)] for k in range(len(graphs))]
        outputs = [network.head(pool(rows, network.readout, network.mean_size)) for rows in groups]
    return network.label_scale * torch.stack(outputs).numpy().reshape(graphs.labels.shape)


@pytest.mark.parametrize(("graphs", "aggregate", "readout"), CASES)
def test_matches_a_plain_loop(graphs, aggregate, readout):
    network = GNN(graphs, aggregate=aggregate, readout=readout, layers=2, width=8).double()
    np.testing.assert_allclose(network.predict(graphs), plain(network, graphs), rtol=1e-10)


@pytest.mark.parametrize(("graphs", "aggregate", "readout"), CASES)
def test_numbering_of_nodes_and_edges_does_not_matter(graphs, aggregate, readout):
    network = GNN(graphs, aggregate=aggregate, readout=readout, layers=2, width=8).double()
    rng = np.random.default_rng(0)
    old = np.argsort(graphs.owners + rng.random(len(graphs.nodes)))  # shuffles within each graph
    new = np.argsort(old)
    edges = np.argsort(graphs.owners[graphs.edges[:, 0]] + rng.random(len(graphs.edges)))
    shuffled = replace(
        graphs,
        nodes=graphs.nodes[old],
        edges=new[graphs.edges[edges]],
        edge_features=graphs.edge_features[edges],
        targets=None if readout else np.sort(new[graphs.targets]),
    )
    rows = slice(None) if readout else np.argsort(new[graphs.targets])
    np.testing.assert_allclose(network.predict(shuffled), network.predict(graphs)[rows])


def test_predictions_depend_neither_on_other_graphs_nor_on_labels():
    graphs = shortest_path_task(sample_graphs(8, (55, 60), family="complete"))  # over one chunk
    network = GNN(PATHS, aggregate="min", width=8).double()
    alone = np.concatenate([network.predict(part) for part in graphs.batches(1)])
    np.testing.assert_allclose(network.predict(replace(graphs, labels=0 * graphs.labels)), alone)


def test_with_identical_features_one_layer_sees_only_degrees():
    graph = sample_graphs(1, (12, 12), seed=3)[0]
    twin = nx.havel_hakimi_graph([degree for _, degree in graph.degree])
    assert not nx.is_isomorphic(graph, twin)
    task = max_degree_task([graph, twin, nx.path_graph(12)])
    first, second, other = GNN(task, readout="sum").double().predict(task)
    assert first == pytest.approx(second, abs=1e-12)
    assert first != pytest.approx(other, abs=1e-6)


def test_seed_sets_the_weights_and_leaves_global_state_alone():
    before = torch.get_rng_state()
    first, same, other = (GNN(PATHS, seed=seed).predict(PATHS) for seed in [1, 1, 2])
    np.testing.assert_array_equal(first, same)
    assert not np.allclose(first, other)
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: GNN(GRAPHS), "must be a Graphs"),
        (lambda: GNN(PATHS, aggregate="mean"), "aggregate must be one of"),
        (lambda: GNN(DEGREES), "readout must be one of"),
        (lambda: GNN(PATHS, readout="max"), "readout must be None"),
        (lambda: GNN(PATHS, layers=0), "layers"),
        (lambda: GNN(PATHS).predict(GRAPHS), "must be a Graphs"),
        (lambda: GNN(PATHS).predict(DEGREES), "node and edge features"),
        (lambda: GNN(PATHS).predict(replace(PATHS, targets=None, labels=[1] * 4)), "on nodes"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
