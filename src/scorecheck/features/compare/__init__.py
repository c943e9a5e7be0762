"""How good, which is better, what rank, and how many items: one module for each command."""
