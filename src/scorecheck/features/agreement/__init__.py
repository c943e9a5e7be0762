"""Whether a benchmark ranks models like its peers."""
