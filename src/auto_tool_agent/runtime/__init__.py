"""A run's jail, tools and rights."""
