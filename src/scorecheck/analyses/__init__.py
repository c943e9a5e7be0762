"""Canonical tables in, a Result out.

``study`` arranges the tables for comparison, ``artefacts`` asks whether the numbers are real,
and each remaining folder is one area of commands.
"""
