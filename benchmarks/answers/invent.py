"""Made-up data that gives no clue: a name never says whether a filter keeps it."""

from datetime import datetime, timedelta

TEAMS = ["billing", "catalog", "checkout", "fraud", "loyalty", "mobile", "payroll", "search", "shipping", "support"]
PARTS = ["api", "audit", "batch", "core", "events", "export", "ingest", "sync", "web", "worker"]


def names(rng, fewest, most):
    return rng.sample([f"{team}-{part}" for team in TEAMS for part in PARTS], rng.randint(fewest, most))


def some(rng, items):
    """At least two, and never all."""
    return rng.sample(items, rng.randint(2, len(items) - 2))


def moments(rng, count, days):
    """Times in order, from the start of 2025."""
    return sorted(datetime(2025, 1, 1) + timedelta(seconds=rng.randrange(days * 86_400)) for _ in range(count))
