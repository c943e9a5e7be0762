"""Bytes in, records out: compression, encodings, JSON and zip, within stated limits."""
