"""A benchmark's items: response models, wrong keys, subsets, and agreement with its peers."""
