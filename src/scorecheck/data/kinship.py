"""Pairs of models that are known to be kin. A chain of pairs does not make its ends kin."""

Kinship = frozenset[frozenset[str]]
