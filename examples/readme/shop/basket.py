"""A shopping basket."""

from collections import Counter

from shop.prices import price_of


def total(items: list[str]) -> int:
    """In cents."""
    return sum(price_of(item, count) for item, count in Counter(items).items())
