"""Asking a model for what the contamination probes read."""
