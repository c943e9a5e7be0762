"""What sealed models of known vintage make of bodies of text."""
