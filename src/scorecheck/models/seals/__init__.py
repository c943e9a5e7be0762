"""Sealed models: their manifests, and checking their files against those."""
