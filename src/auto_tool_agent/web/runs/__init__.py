"""The Runs pages."""
