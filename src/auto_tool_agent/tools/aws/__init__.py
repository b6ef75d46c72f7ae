"""Reads AWS as flat rows. boto3 is imported only when something is read."""
