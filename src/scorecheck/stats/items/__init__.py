"""A benchmark's items: response models, adaptive tests, and models that answer alike."""
