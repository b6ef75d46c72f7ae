"""Families of four requests, as people follow a question up. Each function makes its data, and yields its requests.

A request comes with its kind and its answer. A near miss reads much like the one before it, and needs other code.
"""

import json
from collections import Counter
from datetime import date
from statistics import mean

from invent import PEOPLE, TEAMS, TOWNS, grouped, moments, names, some, write_table

FIRST, VALUE, FILE, REWORDED, NEAR_MISS = "first", "another value", "another file", "reworded", "near miss"


def prices(rng, folder):
    def items(file):
        costs = [20, 35, 50, *rng.choices(range(3, 90), k=21)]
        rows = list(zip(names(rng, 24, 24), rng.sample(costs, 24), strict=True))
        write_table(folder / file, ["item", "cost"], rows)
        return rows

    rows, spares = items("items.csv"), items("spares.csv")
    yield FIRST, "Which items in items.csv cost at least 20?", [item for item, cost in rows if cost >= 20]
    yield VALUE, "Which items in items.csv cost at least 50?", [item for item, cost in rows if cost >= 50]
    yield NEAR_MISS, "Which items in items.csv cost at most 35?", [item for item, cost in rows if cost <= 35]
    yield FILE, "Which items in spares.csv cost at least 35?", [item for item, cost in spares if cost >= 35]


def spending(rng, folder):
    def month(file):
        rows = [(rng.choice(TEAMS[:5]), rng.choice(TOWNS), rng.randint(500, 90_000) / 100) for _ in range(60)]
        write_table(folder / file, ["team", "office", "amount"], rows)
        return [(team, amount) for team, _, amount in rows]

    january, february, march = month("spend_jan.csv"), month("spend_feb.csv"), month("spend_mar.csv")
    yield FIRST, "total amount per team in spend_jan.csv", grouped(january, sum)
    yield FILE, "total amount per team in spend_feb.csv", grouped(february, sum)
    yield REWORDED, "From spend_mar.csv, sum the amount for each team", grouped(march, sum)
    yield NEAR_MISS, "average amount per team in spend_mar.csv", grouped(march, mean)


def rankings(rng, folder):
    def results(file):
        rows = list(zip(rng.sample(PEOPLE, 12), rng.sample(range(100, 999), 12), strict=True))
        write_table(folder / file, ["player", "score"], rows)
        return [player for player, _ in sorted(rows, key=lambda row: -row[1])]

    spring, autumn = results("spring.csv"), results("autumn.csv")
    yield FIRST, "Top 3 players by score in spring.csv", spring[:3]
    yield VALUE, "Top 5 players by score in spring.csv", spring[:5]
    yield FILE, "Show me the top 4 players by score in autumn.csv", autumn[:4]
    yield REWORDED, "Who are the 6 best players in autumn.csv?", autumn[:6]


def orders(rng, folder):
    states = ["shipped", "cancelled", "returned", "pending"]
    rows = [(f"A{1000 + number}", rng.choice(states), rng.randint(5, 400)) for number in range(150)]
    write_table(folder / "orders.csv", ["order", "status", "total"], rows)
    counts = Counter(status for _, status, _ in rows)
    large = sum(status == "shipped" and total > 200 for _, status, total in rows)
    yield FIRST, 'How many orders in orders.csv have the status "shipped"?', counts["shipped"]
    yield VALUE, 'How many orders in orders.csv have the status "returned"?', counts["returned"]
    yield REWORDED, "Count the orders with status cancelled in orders.csv", counts["cancelled"]
    yield NEAR_MISS, 'How many orders in orders.csv have the status "shipped" and a total over 200?', large


def invoices(rng, folder):
    def ledger(file):
        days = [date(rng.randint(2022, 2025), rng.randint(1, 12), rng.randint(1, 28)) for _ in range(90)]
        rows = [(f"INV-{number:04}", day, rng.randint(40, 2500)) for number, day in enumerate(days)]
        write_table(folder / file, ["invoice", "issued", "amount"], rows)
        return dict(grouped([(day.year, amount) for _, day, amount in rows], sum))

    north, south = ledger("invoices.csv"), ledger("invoices_south.csv")
    yield FIRST, "What is the total amount of the invoices issued in 2024 in invoices.csv?", north[2024]
    yield VALUE, "What is the total amount of the invoices issued in 2023 in invoices.csv?", north[2023]
    yield FILE, "What is the total amount of the invoices issued in 2025 in invoices_south.csv?", south[2025]
    yield REWORDED, "invoices.csv: add up the amounts of invoices issued in 2022", north[2022]


def signups(rng, folder):
    def users(file):
        days = [moment.date() for moment in moments(rng, 120, days=200)]
        records = [{"user": f"u{100 + number}", "joined": str(day)} for number, day in enumerate(days)]
        (folder / file).write_text("".join(f"{json.dumps(record)}\n" for record in records))
        return lambda start: sum(day > date.fromisoformat(start) for day in days)

    after, in_beta = users("users.jsonl"), users("beta.jsonl")
    yield FIRST, "How many users in users.jsonl joined after 2025-03-01?", after("2025-03-01")
    yield VALUE, "How many users in users.jsonl joined after 2025-05-15?", after("2025-05-15")
    yield FILE, "How many users in beta.jsonl joined after 2025-02-10?", in_beta("2025-02-10")
    yield REWORDED, "Number of users that joined after 1 June 2025, from users.jsonl", after("2025-06-01")


def volumes(rng, client):
    ec2, sizes = client("ec2"), [50, 100, 200, 500, *rng.choices([8, 30, 80, 150, 300, 750], k=8)]
    made = {ec2.create_volume(Size=size, AvailabilityZone="us-east-1a")["VolumeId"]: size for size in sizes}

    def larger_than(least):
        return [volume for volume, size in made.items() if size > least]

    yield FIRST, "IDs of the EBS volumes larger than 100 GB", larger_than(100)
    yield VALUE, "IDs of the EBS volumes larger than 200 GB", larger_than(200)
    yield NEAR_MISS, "IDs of the EBS volumes smaller than 100 GB", [one for one, size in made.items() if size < 100]
    yield REWORDED, "Give me the IDs of all EBS volumes over 50 GB", larger_than(50)


def tags(rng, client):
    s3, buckets = client("s3"), [f"{name}-assets" for name in names(rng, 9, 11)]
    lacking = {tag: some(rng, buckets) for tag in ("Owner", "Project", "CostCenter")}
    for bucket in buckets:
        s3.create_bucket(Bucket=bucket)
        held = [{"Key": tag, "Value": rng.choice(TEAMS)} for tag in lacking if bucket not in lacking[tag]]
        s3.put_bucket_tagging(Bucket=bucket, Tagging={"TagSet": [*held, {"Key": "Tier", "Value": "standard"}]})
    yield FIRST, "Which S3 buckets have no Owner tag?", lacking["Owner"]
    yield VALUE, "Which S3 buckets have no Project tag?", lacking["Project"]
    yield REWORDED, 'List the S3 buckets without a "CostCenter" tag', lacking["CostCenter"]
    yield NEAR_MISS, "Which S3 buckets have an Owner tag?", [one for one in buckets if one not in lacking["Owner"]]


def secrets(rng, client):
    manager, counts = client("secretsmanager"), Counter()
    for name in names(rng, 26, 30):
        counts[stage := rng.choice(["prod", "prod", "dev", "staging", "qa"])] += 1
        manager.create_secret(Name=f"{stage}/{name}", SecretString="made up")
    yield FIRST, "How many secrets in Secrets Manager have a name starting with prod/?", counts["prod"]
    yield VALUE, "How many secrets in Secrets Manager have a name starting with dev/?", counts["dev"]
    yield VALUE, "how many secrets in secrets manager have a name starting with staging/", counts["staging"]
    yield REWORDED, "Count the Secrets Manager secrets whose name starts with qa/", counts["qa"]


def retention(rng, client):
    logs, kept = client("logs"), {}
    for name, days in zip(names(rng, 12, 12), [7, 14, 30, 60, 90, 365] * 2, strict=True):
        logs.create_log_group(logGroupName=f"/apps/{name}")
        logs.put_retention_policy(logGroupName=f"/apps/{name}", retentionInDays=days)
        kept[f"/apps/{name}"] = days

    def under(limit):
        return [name for name, days in kept.items() if days < limit]

    yield FIRST, "Which CloudWatch log groups have a retention of less than 30 days?", under(30)
    yield VALUE, "Which CloudWatch log groups have a retention of less than 90 days?", under(90)
    yield REWORDED, "Show the CloudWatch log groups with retention under 60 days", under(60)
    yield VALUE, "Which CloudWatch log groups have a retention of less than 14 days?", under(14)


OF_FILES = [prices, spending, rankings, orders, invoices, signups]
OF_AWS = [volumes, tags, secrets, retention]
