"""Several attempts at one task, and the scoring that picks the best."""
