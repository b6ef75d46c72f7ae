"""The host's side of all that leaves the jail. It alone holds the credentials and the policy."""
