"""Neighbour-joining trees (Saitou and Nei), and where distances fit none."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from scorecheck.stats import Floats

Edge = tuple[int, int, float]  # the leaves are the first nodes


def joined(distances: Floats) -> list[Edge]:
    """The unrooted tree, as (child, parent, length) with children first. No length is negative."""
    left, nodes, edges = distances.astype(float), list(range(len(distances))), list[Edge]()
    for new in range(len(nodes), 2 * len(nodes) - 2):
        size = len(nodes)
        apart = left.sum(axis=1) / (size - 2)
        merit = left - apart - apart[:, None]
        merit.flat[:: size + 1] = np.inf
        i, j = sorted(divmod(int(merit.argmin()), size))
        gap = left[i, j]
        own = min(max((gap + apart[i] - apart[j]) / 2, 0.0), max(gap, 0.0))
        edges += [(nodes[i], new, own), (nodes[j], new, max(gap - own, 0.0))]
        left[i] = left[:, i] = (left[i] + left[j] - gap) / 2
        left[j] = left[:, j] = left[-1].copy()
        left[i, i] = left[j, j] = 0
        nodes[i], nodes[j] = new, nodes[-1]
        left, nodes = left[:-1, :-1], nodes[:-1]
    return [*edges, (min(nodes), max(nodes), max(left[0, 1], 0.0))]


def splits(edges: Sequence[Edge]) -> list[int]:
    """For each edge, the leaves on the side away from leaf 0, as bits."""
    leaves = (len(edges) + 3) // 2
    below = {leaf: 1 << leaf for leaf in range(leaves)}
    found = []
    for child, parent, _ in edges:
        side = below[child]
        found.append(side ^ (2**leaves - 1) if side & 1 else side)
        below[parent] = below.get(parent, 0) | side
    return found


def support(edges: Sequence[Edge], replicates: Iterable[Floats]) -> Floats:
    """The share of the replicates' trees that have each edge."""
    own = splits(edges)
    others = (set(splits(joined(each))) for each in replicates)
    return np.asarray(np.mean([[side in other for side in own] for other in others], axis=0))


@dataclass
class Node:
    leaf: int | None
    length: float
    support: float | None
    children: list["Node"] = field(default_factory=list)

    def walk(self, parent: "Node | None" = None) -> Iterator[tuple["Node", "Node | None"]]:
        yield self, parent
        for child in self.children:
            yield from child.walk(self)

    def newick(self, names: Sequence[str]) -> str:
        """The tree in Newick, less the semicolon. An inner label is its support, in percent."""
        if self.leaf is not None:
            name = " ".join(names[self.leaf].split())
            bare = all(c.isascii() and (c.isalnum() or c in "-./") for c in name)
            label = name if bare else "'" + name.replace("'", "''") + "'"
        else:
            label = f"({','.join(child.newick(names) for child in self.children)})"
            label += "" if self.support is None else f"{100 * self.support:.0f}"
        return f"{label}:{self.length:.6f}"


def rooted(edges: Sequence[Edge], supports: Floats) -> Node:
    """The tree, hung from its most central fork for drawing. That says nothing of who was first."""
    leaves = (len(edges) + 3) // 2
    around: dict[int, list[tuple[int, float, float]]] = {}
    for (one, other, length), share in zip(edges, supports, strict=True):
        around.setdefault(one, []).append((other, length, share))
        around.setdefault(other, []).append((one, length, share))
    sizes = dict.fromkeys(range(leaves), 1)
    for child, parent, _ in edges:
        sizes[parent] = sizes.get(parent, 0) + sizes[child]
    centre = min((n for n in sizes if n >= leaves and 2 * sizes[n] > leaves), key=sizes.__getitem__)

    def grown(node: int, parent: int, length: float, share: float | None) -> Node:
        if node < leaves:
            return Node(node, length, None)
        children = [grown(to, node, far, sure) for to, far, sure in around[node] if to != parent]
        children.sort(key=lambda child: sum(1 for _ in child.walk()))
        return Node(None, length, share, children)

    return grown(centre, -1, 0.0, None)


def excess(distances: Floats) -> Floats:
    """How much nearer each pair is than their distances to the others, and among those, imply."""
    rest = distances.shape[-1] - 2
    if rest < 2:
        return np.zeros_like(distances)
    totals = distances.sum(axis=-1, keepdims=True)
    outward = totals + totals.mT - 2 * distances
    among = totals.sum(axis=-2, keepdims=True) - 2 * outward - 2 * distances
    return np.asarray(outward / rest - among / (rest * (rest - 1)) - distances)


def pull(distances: Floats, model: int, one: int, other: int) -> Floats:
    """How much more path ``model`` shares with each of two others than they share with each other.

    On a tree that is never above zero, from whichever fourth model the paths start (the four-point
    condition). This is the median over those.
    """
    rest = [i for i in range(distances.shape[-1]) if i not in (model, one, other)]

    def shared(a: int, b: int) -> Floats:
        both = distances[..., a, rest] + distances[..., b, rest]
        return np.asarray(both - distances[..., a, b, None]) / 2

    least = np.minimum(shared(model, one), shared(model, other))
    return np.asarray(np.median(least - shared(one, other), axis=-1))
