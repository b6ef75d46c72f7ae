"""Facts about the data that a request is about, gathered in the jail and so with the run's rights."""
