"""The benchmark itself: its keys, its items, its peers, and the fewest questions that will do."""
