"""Reads AWS as flat rows. boto3 is imported only when something is read."""

import re


def singular(word: str) -> str:
    """It stands here so that a request's words are stemmed without importing the reader."""
    return re.sub(r"(?<=ss)es$|(?<=ias)es$|(?<=x)es$|(?<![su])s$", "", re.sub(r"ies$", "y", word))
