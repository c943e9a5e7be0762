"""A second opinion on every mark, and a checked sample of those that rules may get wrong."""
