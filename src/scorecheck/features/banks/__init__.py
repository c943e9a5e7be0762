"""Item banks: few items that give the full score, and item response theory."""
