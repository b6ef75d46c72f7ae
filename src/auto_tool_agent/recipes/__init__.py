"""Keeping the cells that answered a request, and running them again with no model."""
