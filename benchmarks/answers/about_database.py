"""Model-written requests about a PostgreSQL database. Each function fills tables of its own, beside the others'."""

import os
import sys
from contextlib import closing, contextmanager
from datetime import date, timedelta
from itertools import pairwise
from pathlib import Path
from statistics import mean, median

from invent import PEOPLE, TOWNS, grouped, with_gaps

VARIABLE = "COMPANY_DB"


@contextmanager
def database():
    """Start a server on loopback, name it in the environment, and yield `fill(table, columns, rows)`."""
    sys.path.append(str(Path(__file__).resolve().parents[2] / "tests"))
    from database_servers import postgresql

    with postgresql() as server, closing(server.connect()) as connection:

        def fill(table, columns, rows):
            connection.execute(f"CREATE TABLE {table} ({columns})")
            connection.cursor().executemany(f"INSERT INTO {table} VALUES ({', '.join(['%s'] * len(rows[0]))})", rows)

        os.environ[VARIABLE] = server.url
        yield fill


def db_mean_rating(rng, fill):
    hotels = dict(enumerate([f"Hotel {town}" for town in rng.sample(TOWNS, 5)], 1))
    reviews = [(number, rng.choice(list(hotels)), with_gaps(rng, 0.2, rng.randint(1, 5))) for number in range(160)]
    fill("hotels", "id int PRIMARY KEY, name text", list(hotels.items()))
    fill("reviews", "id int PRIMARY KEY, hotel_id int REFERENCES hotels, rating smallint", reviews)
    ratings = [(hotels[hotel], rating) for _, hotel, rating in reviews]
    return "Average rating of the reviews of each hotel, by the hotel's name", grouped(ratings, mean)


def db_median_invoice(rng, fill):
    invoices = [
        (number, rng.choice(["paid", "paid", "void", "overdue"]), rng.randint(1500, 400_000) / 100)
        for number in range(131)
    ]
    fill("invoices", "id int PRIMARY KEY, status text, amount numeric(10, 2)", invoices)
    return "What is the median amount of the paid invoices?", median(one[2] for one in invoices if one[1] == "paid")


def db_undelivered(rng, fill):
    sent = [date(2025, 3, 1) + timedelta(rng.randrange(60)) for _ in range(220)]
    shipments = [
        (number, rng.choice(["DHL", "UPS", "GLS"]), day, with_gaps(rng, 0.3, day + timedelta(rng.randint(1, 6))))
        for number, day in enumerate(sent)
    ]
    fill("shipments", "id int PRIMARY KEY, carrier text, sent_on date, delivered_on date", shipments)
    waiting = [(carrier, 1) for _, carrier, _, delivered in shipments if delivered is None]
    return "For each carrier, how many shipments have no delivery date?", grouped(waiting, sum)


def db_signups_fell(rng, fill):
    days = [(date(2025, 5, 1) + timedelta(number), rng.randint(40, 400)) for number in range(50)]
    fill("daily_signups", "day date PRIMARY KEY, signups int", rng.sample(days, len(days)))
    fell = sum(after < before for (_, before), (_, after) in pairwise(days))
    return "On how many days were there fewer signups than on the previous day?", fell


def db_storage_total(rng, fill):
    laptops = [(f"LT-{number:03}", rng.choice(PEOPLE), rng.choice([128, 256, 512, 960])) for number in range(45)]
    fill("laptops", "tag text PRIMARY KEY, holder text, storage text", [(*row[:2], f"{row[2]} GB") for row in laptops])
    return "How many GB of storage do all the laptops have together?", sum(row[2] for row in laptops)


EVERYDAY = [db_mean_rating, db_median_invoice, db_undelivered]
HARD = [db_signups_fell, db_storage_total]
