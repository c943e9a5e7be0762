"""Contamination from a score that is too high for a model's ability elsewhere."""
