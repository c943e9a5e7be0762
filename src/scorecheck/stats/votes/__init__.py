"""Ratings from votes, and how alike judges or models are."""
