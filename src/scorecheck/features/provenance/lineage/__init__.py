"""A family tree of models, from their outputs on shared prompts."""
