"""What an answer must pass before it is accepted."""
