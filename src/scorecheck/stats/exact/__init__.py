"""Arithmetic in text, in exact fractions."""
