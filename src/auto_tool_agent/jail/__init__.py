"""The child process in which all written code runs."""
