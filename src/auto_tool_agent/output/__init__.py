"""Turns an answer into text, Markdown, CSV, JSON, a workbook or a page."""
