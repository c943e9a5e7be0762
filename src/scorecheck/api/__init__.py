"""The public functions: load the inputs, call an analysis."""
