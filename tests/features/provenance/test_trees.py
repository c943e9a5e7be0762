import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path

from scorecheck.features.provenance.lineage import trees


def paths(edges, leaves):
    one, other, length = zip(*edges, strict=True)
    size = max(one + other) + 1
    graph = coo_array((np.add(length, 1e-12), (one, other)), (size, size))
    return shortest_path(graph.tocsr(), directed=False)[:leaves, :leaves]


def random_tree(leaves, rng):
    open_, edges = list(range(leaves)), []
    for fork in range(leaves, 2 * leaves - 1):
        edges += [(open_.pop(rng.integers(len(open_))), fork, rng.uniform(0.1, 1)) for _ in "ab"]
        open_.append(fork)
    return paths(edges, leaves)


@pytest.mark.parametrize("leaves", [3, 4, 7, 20])
def test_a_trees_own_distances_give_it_back(leaves):
    distances = random_tree(leaves, np.random.default_rng(leaves))
    edges = trees.joined(distances)
    assert paths(edges, leaves) == pytest.approx(distances)
    root = trees.rooted(edges, trees.support(edges, [distances]))
    drawn = [node for node, _ in root.walk()]
    assert sorted(n.leaf for n in drawn if n.leaf is not None) == list(range(leaves))
    assert sum(n.length for n in drawn) == pytest.approx(sum(edge[2] for edge in edges))
    assert {n.support for n in drawn} <= {None, 1.0}


def test_support_counts_trees_that_have_the_split():
    one = np.array([[0, 2, 3, 3], [2, 0, 3, 3], [3, 3, 0, 2], [3, 3, 2, 0]], float)
    other = one[[0, 2, 1, 3]][:, [0, 2, 1, 3]]
    edges = trees.joined(one)
    root = trees.rooted(edges, trees.support(edges, [one, one, one, other]))
    newick = root.newick(["a", "b's (2)", "c_d", "e"]).replace(".000000", "")
    assert newick == "(e:1,'c_d':1,(a:1,'b''s (2)':1)75:1):0"


def test_nothing_pulls_on_a_tree():
    distances = random_tree(8, np.random.default_rng(1))
    assert max(trees.pull(distances, 0, 1, other) for other in range(2, 8)) < 1e-9


def test_excess_ignores_how_odd_each_model_is():
    twigs = np.arange(1.0, 7)
    distances = (twigs + twigs[:, None]) * (1 - np.eye(6))
    assert trees.excess(distances)[np.triu_indices(6, 1)] == pytest.approx(0)
    distances[[0, 1], [1, 0]] -= 0.8
    assert trees.excess(distances)[0, 1] == pytest.approx(0.8)
