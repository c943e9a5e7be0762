"""Contamination from results and dates alone."""
