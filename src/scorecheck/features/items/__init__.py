"""A benchmark's items: wrong keys, flawed questions, and what a reviewer makes of them."""
