"""Built-in tools for files, text and source code."""
