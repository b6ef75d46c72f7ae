"""The HTTP connector: the host's side of each web request that is made in the jail."""
