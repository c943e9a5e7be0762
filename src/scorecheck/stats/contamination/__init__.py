"""Signs that a model has seen the items, and what the texts give away without one."""
