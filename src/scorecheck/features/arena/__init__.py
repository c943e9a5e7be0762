"""Votes between two answers: ratings, and what they hide."""
