"""How good, which is better, what rank, and how many items."""
