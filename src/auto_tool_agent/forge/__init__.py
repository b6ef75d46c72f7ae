"""Lint, test, load, save: the only way into the sandbox."""
