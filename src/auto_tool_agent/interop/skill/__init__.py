"""A tool as an Agent Skill. `script` and `whole_pages` are copied into the skill, and run there."""
