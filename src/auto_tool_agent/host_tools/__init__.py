"""Host functions: the work of built-in tools that cannot be done inside the jail."""
