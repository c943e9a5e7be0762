"""Whether models make the same mistakes."""
