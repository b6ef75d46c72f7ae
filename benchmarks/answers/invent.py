"""Made-up data that gives no clue: a name never says whether a filter keeps it."""

import csv
from collections import defaultdict
from datetime import datetime, timedelta

TEAMS = ["billing", "catalog", "checkout", "fraud", "loyalty", "mobile", "payroll", "search", "shipping", "support"]
PARTS = ["api", "audit", "batch", "core", "events", "export", "ingest", "sync", "web", "worker"]
PEOPLE = ["Amara", "Bjorn", "Chiara", "Dmitri", "Elif", "Farid", "Greta", "Hiro", "Ines", "Jonas", "Kavya", "Luis"]
TOWNS = ["Ashby", "Brill", "Corfe", "Dent", "Eyam", "Frome", "Goole", "Hythe", "Ilkley", "Jarrow", "Kelso", "Louth"]


def names(rng, fewest, most):
    return rng.sample([f"{team}-{part}" for team in TEAMS for part in PARTS], rng.randint(fewest, most))


def some(rng, items):
    """At least two, and never all."""
    return rng.sample(items, rng.randint(2, len(items) - 2))


def moments(rng, count, days):
    """Times in order, from the start of 2025."""
    return sorted(datetime(2025, 1, 1) + timedelta(seconds=rng.randrange(days * 86_400)) for _ in range(count))


def with_gaps(rng, chance, value):
    """The value, or by this chance None."""
    return None if rng.random() < chance else value


def grouped(pairs, summary):
    """Each key with the summary of its values, less those that are None."""
    groups = defaultdict(list)
    for key, value in pairs:
        if value is not None:
            groups[key].append(value)
    return [(key, summary(values)) for key, values in groups.items()]


def write_table(path, header, rows, above=(), separator=",", encoding="utf-8"):
    with path.open("w", encoding=encoding, newline="") as file:
        file.writelines(f"{line}\r\n" for line in above)
        csv.writer(file, delimiter=separator).writerows([header, *rows])
