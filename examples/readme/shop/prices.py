"""What things cost, in cents."""

PRICES = {"apple": 40, "bread": 250, "cheese": 620}


def price_of(item: str, count: int) -> int:
    """Every third one is free."""
    return PRICES[item] * (count - count // 3)
