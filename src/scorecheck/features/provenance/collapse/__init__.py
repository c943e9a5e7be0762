"""Model collapse: measured across the generations of a corpus, or simulated."""
