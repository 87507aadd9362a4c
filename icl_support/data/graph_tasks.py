"""Families of networkx graphs, from which the chapters make their tasks."""

import random
from collections.abc import Callable
from itertools import chain

import networkx as nx
import numpy as np

from icl_support import _checks
from icl_support._types import Seed
from icl_support.data.graphs import Indices


def _connected_random(size: int, rng: random.Random) -> nx.Graph:
    density = rng.uniform(0.1, 0.9)
    while not nx.is_connected(graph := nx.gnp_random_graph(size, density, seed=rng)):
        pass
    return graph


_FAMILIES: dict[str, Callable[[int, random.Random], nx.Graph]] = {
    "path": lambda size, _: nx.path_graph(size),
    "cycle": lambda size, _: nx.cycle_graph(size),
    "ladder": lambda size, _: nx.ladder_graph(size // 2),
    "regular": lambda size, rng: nx.random_regular_graph(4, size, seed=rng),
    "complete": lambda size, _: nx.complete_graph(size),
    "star": lambda size, _: nx.star_graph(size - 1),
    "tree": lambda size, rng: nx.random_labeled_tree(size, seed=rng),
    "random": _connected_random,
}
GRAPH_FAMILIES = tuple(_FAMILIES)


def sample_graphs(
    count: int, sizes: tuple[int, int], *, family: str = "random", seed: Seed = 0
) -> list[nx.Graph]:
    """Draw networkx graphs of one family.

    Args:
        count: How many.
        sizes: The fewest nodes, at least 5, and the most. A ladder rounds down to an even number.
        family: One of `GRAPH_FAMILIES`. A "regular" graph has degree 4. A "random" graph is
            connected, and has each edge with a probability that it draws from 0.1 to 0.9.
        seed: A non-negative integer, or a sequence of them.
    """
    if family not in GRAPH_FAMILIES:
        raise ValueError(f"family must be one of {', '.join(GRAPH_FAMILIES)}, got {family!r}")
    if np.shape(sizes) != (2,):
        raise ValueError(f"sizes must be a pair (fewest nodes, most nodes), got {sizes!r}")
    low = _checks.integer("the first of sizes", sizes[0], 5)
    high = _checks.integer("the second of sizes", sizes[1], low)
    # networkx draws one number at a time, which Python's generator does faster than NumPy's.
    rng = random.Random(int(_checks.generator(seed).integers(2**63)))
    count = _checks.integer("count", count)
    return [_FAMILIES[family](rng.randint(low, high), rng) for _ in range(count)]


def edge_pairs(graph: nx.Graph) -> Indices:
    """Return each edge once, (edges, 2), with the nodes numbered in the graph's own order."""
    if graph.is_directed() or graph.is_multigraph() or nx.number_of_selfloops(graph):
        raise ValueError("graph must be undirected, with no parallel edges and no self-loops")
    numbers = {node: number for number, node in enumerate(graph)}
    ends = map(numbers.__getitem__, chain.from_iterable(graph.edges))
    return np.fromiter(ends, np.int64).reshape(-1, 2)
