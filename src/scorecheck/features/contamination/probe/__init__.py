"""Whether a model remembers the items of a test."""
