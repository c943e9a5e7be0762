"""Plans: their fields, their defaults, and the file that freezes them."""
