"""A fifth set of model-written requests like those of about_database.py."""

from datetime import date, timedelta
from itertools import accumulate
from statistics import mean, median

from invent import PEOPLE, TOWNS, grouped, moments, with_gaps


def db_dive_length(rng, fill):
    reefs = dict(enumerate([f"{town} Reef" for town in rng.sample(TOWNS, 5)], 1))
    dives = [
        (number, rng.choice(list(reefs)), rng.choice(PEOPLE), with_gaps(rng, 0.12, rng.randint(25, 70)))
        for number in range(1, 181)
    ]
    fill("reefs", "reef_id int PRIMARY KEY, reef_name text", list(reefs.items()))
    fill("dives", "dive_id int PRIMARY KEY, reef_id int REFERENCES reefs, guide text, duration_min int", dives)
    durations = [(reefs[reef], minutes) for _, reef, _, minutes in dives]
    return "How many minutes does a dive last on average at each reef? Use the reef names.", grouped(durations, mean)


def db_first_mortgage(rng, fill):
    mortgages = [
        (
            number,
            rng.choice(["fixed", "tracker"]),
            rng.random() < 0.4,
            with_gaps(rng, 0.08, rng.randrange(60_000, 520_000, 250)),
        )
        for number in range(1, 241)
    ]
    columns = "account_no int PRIMARY KEY, rate_type text, first_time_buyer boolean, amount_borrowed numeric(9, 2)"
    fill("mortgages", columns, mortgages)
    amounts = [amount for _, _, first, amount in mortgages if first and amount]
    return "median amount borrowed on mortgages for first-time buyers", median(amounts)


def db_ungraded(rng, fill):
    boroughs = rng.sample(TOWNS, 4)
    inspections = [
        (number, rng.choice(boroughs), moment.date(), with_gaps(rng, 0.25, rng.randint(0, 5)))
        for number, moment in enumerate(moments(rng, 230, days=180), 1)
    ]
    columns = "id int PRIMARY KEY, borough text, inspected_on date, hygiene_score smallint"
    fill("kitchen_inspections", columns, inspections)
    shares = grouped([(borough, 100 * (score is None)) for _, borough, _, score in inspections], mean)
    return "Borough by borough, what percent of kitchen inspections have no hygiene score entered?", shares


def db_tyre_wear(rng, fill):
    losses = {f"Bus {number}": [rng.randint(2, 14) for _ in range(rng.randint(5, 9))] for number in range(41, 47)}
    checks = [
        (bus, date(2024, 6, 3) + timedelta(30 * place + rng.randrange(10)), (160 - worn) / 10)
        for bus, steps in losses.items()
        for place, worn in enumerate(accumulate(steps, initial=rng.randrange(15)))
    ]
    rng.shuffle(checks)
    fill("tyre_checks", "bus text, checked_on date, tread_mm numeric(3, 1), PRIMARY KEY (bus, checked_on)", checks)
    request = "How many mm of tread had each bus lost at its latest tyre check, compared with the check before that?"
    return request, [(bus, steps[-1] / 10) for bus, steps in losses.items()]


def db_panel_output(rng, fill):
    arrays = [(rng.choice(["school", "farm", "home"]), rng.randint(18, 1250) / 10) for _ in range(62)]
    rows = [
        (number, kind, rng.choice([f"{peak:g} kWp", f"{peak:g}kWp", f"{peak:g} kWp (roof)"]))
        for number, (kind, peak) in enumerate(arrays, 1)
    ]
    fill("solar_installs", "install_id int PRIMARY KEY, premises text, system_size text", rows)
    total = sum(peak for kind, peak in arrays if kind == "farm")
    return "Altogether, how many kWp of solar have we installed on farms?", total


EVERYDAY = [db_dive_length, db_first_mortgage, db_ungraded]
HARD = [db_tyre_wear, db_panel_output]
