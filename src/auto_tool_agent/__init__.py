"""An agent that writes, tests and keeps the tools it needs to answer you."""
