"""Token sequences as a tree, in which a shared prefix stands once."""

from collections.abc import Sequence

import numpy as np

from scorecheck.stats import Bools, Ints


def shared_length(one: Sequence[int] | Ints, other: Sequence[int] | Ints) -> int:
    size = min(len(one), len(other))
    differs = np.asarray(one[:size]) != np.asarray(other[:size])
    return int(differs.argmax()) if differs.any() else size


class Trie:
    """Nodes are numbered depth first, so a node's descendants run from it up to its ``end``.

    >>> trie = Trie([[5, 6, 7], [5, 8]])
    >>> trie.tokens.tolist(), trie.depth.tolist(), trie.paths[1].tolist()
    ([5, 6, 7, 8], [0, 1, 2, 1], [0, 3])
    """

    def __init__(self, sequences: Sequence[Sequence[int]]) -> None:
        tokens: list[int] = []
        depth: list[int] = []
        end = np.zeros(sum(map(len, sequences)), dtype=np.int64)
        path, previous = np.empty(0, dtype=np.int64), list[int]()
        order = sorted(range(len(sequences)), key=lambda index: list(sequences[index]))
        self.paths: list[Ints] = [path] * len(sequences)  # each sequence's nodes
        for index in order:
            own = list(sequences[index])
            shared = shared_length(previous, own)
            end[path[shared:]] = len(tokens)
            added = len(tokens) + np.arange(len(own) - shared)
            self.paths[index] = path = np.concatenate([path[:shared], added])
            tokens += own[shared:]
            depth += range(shared, len(own))
            previous = own
        end[path] = len(tokens) + 1  # the last path stays open, for what comes next to share
        self.first, self.last = self.paths[order[0]], path
        self.tokens, self.depth, self.end = np.array(tokens), np.array(depth), end[: len(tokens)]

    def sees(self, nodes: Ints, others: Ints) -> Bools:
        """For each node, which of the others are it or its ancestors."""
        return np.asarray((others <= nodes[:, None]) & (nodes[:, None] < self.end[others]))
