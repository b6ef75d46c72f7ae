"""Keeping and finding tools."""
