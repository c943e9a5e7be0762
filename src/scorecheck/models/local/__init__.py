"""Models run by transformers. Nothing outside this package imports torch."""
