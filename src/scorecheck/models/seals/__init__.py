"""Sealed models: their manifests, and collecting what surprises them."""
