"""Item banks: their file, and what they make of a new model's answers."""
