"""Green-list watermarks: the key, the lists that it gives, and counting green tokens in texts."""
