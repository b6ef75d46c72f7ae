"""Turns an answer into text, Markdown, CSV or JSON."""
