"""A ninth set of model-written requests like those of about_database.py."""

from datetime import date, timedelta
from itertools import accumulate
from statistics import mean, median

from invent import PEOPLE, TOWNS, grouped, moments, with_gaps


def db_lock_transit(rng, fill):
    locks = dict(enumerate([f"{town} Lock" for town in rng.sample(TOWNS, 5)], 1))
    transits = [
        (number, rng.choice(list(locks)), moment.date(), with_gaps(rng, 0.12, rng.randint(75, 420) / 10))
        for number, moment in enumerate(moments(rng, 185, days=120), 1)
    ]
    fill("canal_locks", "lock_id int PRIMARY KEY, lock_name text", list(locks.items()))
    columns = "transit_no int PRIMARY KEY, lock_id int REFERENCES canal_locks, passed_on date, minutes numeric(3, 1)"
    fill("lock_transits", columns, transits)
    times = [(locks[lock], minutes) for _, lock, _, minutes in transits]
    return "Show each canal lock's name alongside the mean minutes a transit takes there.", grouped(times, mean)


def db_pawn_advance(rng, fill):
    pledges = [
        (
            number,
            rng.choice(["watches", "jewellery", "tools"]),
            rng.random() < 0.4,
            with_gaps(rng, 0.1, rng.randrange(25, 1400, 5)),
        )
        for number in range(1, 241)
    ]
    fill("pawn_pledges", "pledge_no int PRIMARY KEY, category text, redeemed boolean, advance numeric(6, 2)", pledges)
    advances = [(category, advance) for _, category, redeemed, advance in pledges if not redeemed]
    return "Among pledges that haven't been redeemed, what's the median advance by category?", grouped(advances, median)


def db_unranged_beacons(rng, fill):
    beacons = [
        (
            number,
            rng.choice(["solar", "mains", "battery"]),
            with_gaps(rng, 0.15, rng.choice(PEOPLE)),
            with_gaps(rng, 0.26, rng.randint(2, 24)),
        )
        for number in range(1, 216)
    ]
    fill("beacons", "beacon_no int PRIMARY KEY, power_source text, attendant text, range_nm smallint", beacons)
    unknown = sum(source == "solar" and reach is None for _, source, _, reach in beacons)
    return "I need a count of the solar-powered beacons whose range was never filled in.", unknown


def db_peal_interval(rng, fill):
    waits = {f"{town} Abbey": rng.sample(range(12, 240), rng.randint(8, 13)) for town in rng.sample(TOWNS, 5)}
    peals = [
        (tower, date(2017, 4, 1) + timedelta(passed), rng.choice(PEOPLE))
        for tower, days in waits.items()
        for passed in accumulate(days, initial=rng.randrange(90))
    ]
    rng.shuffle(peals)
    fill("bell_peals", "tower text, rung_on date, conductor text, PRIMARY KEY (tower, rung_on)", peals)
    request = "At each tower, what's the fewest days there have been from one peal to the following one?"
    return request, [(tower, min(days)) for tower, days in waits.items()]


def db_aquarium_volume(rng, fill):
    tanks = [(rng.choice(["reef", "river", "mangrove", "polar"]), rng.randrange(120, 9000, 20)) for _ in range(61)]
    rows = [
        (number, gallery, rng.choice([f"{litres:,} L", f"{litres}l", f"{litres:,} litres (acrylic)"]))
        for number, (gallery, litres) in enumerate(tanks, 1)
    ]
    fill("aquarium_tanks", "tank_no int PRIMARY KEY, gallery text, holds text", rows)
    total = sum(litres for gallery, litres in tanks if gallery == "reef")
    return "Between them, how many litres do the tanks in the reef gallery hold?", total


EVERYDAY = [db_lock_transit, db_pawn_advance, db_unranged_beacons]
HARD = [db_peal_interval, db_aquarium_volume]
