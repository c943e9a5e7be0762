"""Leaderboards: what to choose from a table with holes, and what the table itself shows."""
