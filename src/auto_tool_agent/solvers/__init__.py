"""Several attempts at one task, the measuring of them, and sets of tasks."""
