"""Grids of variants and repeats."""
