"""Measuring a solver on tasks that have tests."""
