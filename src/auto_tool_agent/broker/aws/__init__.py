"""The AWS connector: the host's side of each call that boto3 makes in the jail."""
