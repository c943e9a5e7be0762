"""Fresh items with computed answers."""
