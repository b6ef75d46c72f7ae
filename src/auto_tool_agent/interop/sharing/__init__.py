"""Saved questions as folders that can be reviewed and shared: `recipes export` and `recipes import`."""
