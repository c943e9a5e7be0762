"""Leaderboards: the model of a table with holes, choosing from it, and signs of gaming."""
