"""Excess vocabulary: a floor under the share of a year's documents that a model helped to write."""
