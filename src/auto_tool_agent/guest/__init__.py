"""The code that runs inside the jail. It imports nothing of the host."""
