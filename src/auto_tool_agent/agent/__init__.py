"""The loop, and what it needs to talk to a model: prompts, replies, context and limits."""
