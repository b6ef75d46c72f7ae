"""An eighth set of model-written requests like those of about_database.py."""

from datetime import date, timedelta
from itertools import accumulate
from statistics import mean, median

from invent import PEOPLE, TOWNS, grouped, moments, with_gaps


def db_gritting_salt(rng, fill):
    routes = dict(enumerate([f"{town} Loop" for town in rng.sample(TOWNS, 5)], 1))
    runs = [
        (number, rng.choice(list(routes)), moment.date(), with_gaps(rng, 0.12, rng.randint(18, 94) / 10))
        for number, moment in enumerate(moments(rng, 180, days=80), 1)
    ]
    fill("gritting_routes", "route_id int PRIMARY KEY, route_name text", list(routes.items()))
    columns = "run_no int PRIMARY KEY, route_id int REFERENCES gritting_routes, run_on date, salt_tonnes numeric(3, 1)"
    fill("gritting_runs", columns, runs)
    salt = [(routes[route], tonnes) for _, route, _, tonnes in runs]
    return "By route name, how many tonnes of salt does a gritting run use on average?", grouped(salt, mean)


def db_trial_length(rng, fill):
    trials = [
        (
            number,
            rng.choice(["fraud", "burglary", "assault"]),
            rng.random() < 0.6,
            with_gaps(rng, 0.1, rng.randint(1, 48)),
        )
        for number in range(1, 231)
    ]
    fill("court_trials", "docket_no int PRIMARY KEY, offence text, had_jury boolean, sitting_days smallint", trials)
    days = [(offence, length) for _, offence, jury, length in trials if jury]
    return "For trials heard by a jury, list each offence with its median sitting days.", grouped(days, median)


def db_unserviced_extinguishers(rng, fill):
    units = [
        (
            number,
            rng.choice(["foam", "powder", "water"]),
            with_gaps(rng, 0.15, rng.choice(PEOPLE)),
            with_gaps(rng, 0.27, date(2024, 3, 1) + timedelta(rng.randrange(500))),
        )
        for number in range(1, 211)
    ]
    fill("extinguishers", "asset_no int PRIMARY KEY, medium text, fire_warden text, last_serviced date", units)
    undated = sum(medium == "foam" and serviced is None for _, medium, _, serviced in units)
    return "Of our foam extinguishers, how many are missing a last-serviced date?", undated


def db_colony_growth(rng, fill):
    changes = {f"{town} Island": rng.sample(range(-45, 90), rng.randint(10, 14)) for town in rng.sample(TOWNS, 5)}
    counts = [
        (colony, date(2010 + year, 6, 1) + timedelta(rng.randrange(25)), burrows)
        for colony, steps in changes.items()
        for year, burrows in enumerate(accumulate(steps, initial=rng.randint(700, 1900)))
    ]
    rng.shuffle(counts)
    columns = "colony text, census_date date, occupied_burrows int, PRIMARY KEY (colony, census_date)"
    fill("puffin_censuses", columns, counts)
    request = "For each puffin colony, what's the biggest increase in occupied burrows from one census to its next?"
    return request, [(colony, max(steps)) for colony, steps in changes.items()]


def db_lighting_load(rng, fill):
    lamps = [(rng.choice(["A", "B", "C", "D"]), rng.randrange(150, 5000, 25)) for _ in range(62)]
    rows = [
        (number, studio, rng.choice([f"{watts:,} W", f"{watts}W", f"{watts:,} watts (dimmable)"]))
        for number, (studio, watts) in enumerate(lamps, 1)
    ]
    fill("studio_lamps", "lamp_no int PRIMARY KEY, studio text, power_rating text", rows)
    total = sum(watts for studio, watts in lamps if studio == "B")
    return "What's the combined wattage of the lamps in studio B?", total


EVERYDAY = [db_gritting_salt, db_trial_length, db_unserviced_extinguishers]
HARD = [db_colony_growth, db_lighting_load]
