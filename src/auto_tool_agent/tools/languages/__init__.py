"""Compiles and runs programs in any language of the table."""
