"""Copies of a benchmark's items in a training corpus."""
