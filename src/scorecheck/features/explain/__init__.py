"""What a caveat's code means."""
