"""A tenth set of model-written requests like those of about_database.py."""

from datetime import date, timedelta
from itertools import accumulate
from statistics import mean, median

from invent import PEOPLE, TOWNS, grouped, moments, with_gaps


def db_quarry_blast(rng, fill):
    quarries = dict(enumerate([f"{town} Quarry" for town in rng.sample(TOWNS, 5)], 1))
    blasts = [
        (number, rng.choice(list(quarries)), moment.date(), with_gaps(rng, 0.12, rng.randint(8, 118) / 10))
        for number, moment in enumerate(moments(rng, 182, days=240), 1)
    ]
    fill("quarries", "quarry_id int PRIMARY KEY, quarry_name text", list(quarries.items()))
    columns = "blast_no int PRIMARY KEY, quarry_id int REFERENCES quarries, fired_on date, vibration numeric(3, 1)"
    fill("quarry_blasts", columns, blasts)
    levels = [(quarries[quarry], vibration) for _, quarry, _, vibration in blasts]
    return "What does blast vibration average at each quarry? Use the quarries' names.", grouped(levels, mean)


def db_patent_pages(rng, fill):
    patents = [
        (
            number,
            rng.choice(["optics", "textiles", "robotics"]),
            rng.random() < 0.4,
            with_gaps(rng, 0.1, rng.randint(3, 64)),
        )
        for number in range(1, 236)
    ]
    fill("patents", "patent_no int PRIMARY KEY, technology text, has_lapsed boolean, page_count smallint", patents)
    pages = [(technology, count) for _, technology, lapsed, count in patents if not lapsed]
    return "Leaving out lapsed patents, give the median page count per technology.", grouped(pages, median)


def db_unsized_flues(rng, fill):
    chimneys = [
        (
            number,
            rng.choice(["wood", "coal", "gas"]),
            with_gaps(rng, 0.15, rng.choice(PEOPLE)),
            with_gaps(rng, 0.26, rng.choice([125, 150, 175, 200, 225])),
        )
        for number in range(1, 213)
    ]
    fill("chimneys", "chimney_no int PRIMARY KEY, fuel text, usual_sweep text, flue_diameter_mm smallint", chimneys)
    unknown = sum(fuel == "wood" and diameter is None for _, fuel, _, diameter in chimneys)
    return "How many wood-burning chimneys are on file without a flue diameter?", unknown


def db_geyser_gap(rng, fill):
    waits = {f"{town} Geyser": rng.sample(range(3, 95), rng.randint(9, 14)) for town in rng.sample(TOWNS, 5)}
    eruptions = [
        (geyser, date(2021, 2, 1) + timedelta(passed), rng.choice(PEOPLE))
        for geyser, days in waits.items()
        for passed in accumulate(days, initial=rng.randrange(60))
    ]
    rng.shuffle(eruptions)
    fill("geyser_eruptions", "geyser text, erupted_on date, ranger text, PRIMARY KEY (geyser, erupted_on)", eruptions)
    request = "Geyser by geyser, what's the longest gap in days between an eruption and the one before it?"
    return request, [(geyser, max(days)) for geyser, days in waits.items()]


def db_silo_capacity(rng, fill):
    silos = [(rng.choice(["wheat", "oats", "maize", "rye"]), rng.randrange(150, 8000, 25)) for _ in range(63)]
    rows = [
        (number, grain, rng.choice([f"{tonnes:,} t", f"{tonnes}t", f"{tonnes:,} tonnes (aerated)"]))
        for number, (grain, tonnes) in enumerate(silos, 1)
    ]
    fill("grain_silos", "silo_no int PRIMARY KEY, grain text, rated_capacity text", rows)
    total = sum(tonnes for grain, tonnes in silos if grain == "maize")
    return "If every maize silo were full, how many tonnes would that come to?", total


EVERYDAY = [db_quarry_blast, db_patent_pages, db_unsized_flues]
HARD = [db_geyser_gap, db_silo_capacity]
