"""The Tools pages."""
