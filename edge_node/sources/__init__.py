"""Where a node gets its pictures."""
