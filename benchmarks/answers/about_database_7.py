"""A seventh set of model-written requests like those of about_database.py."""

from datetime import date, timedelta
from itertools import accumulate
from statistics import mean, median

from invent import PEOPLE, TOWNS, grouped, moments, with_gaps


def db_balloon_altitude(rng, fill):
    balloons = dict(enumerate([f"Spirit of {town}" for town in rng.sample(TOWNS, 5)], 1))
    flights = [
        (number, rng.choice(list(balloons)), moment.date(), with_gaps(rng, 0.12, rng.randrange(900, 5200, 10)))
        for number, moment in enumerate(moments(rng, 175, days=210), 1)
    ]
    fill("balloons", "balloon_id int PRIMARY KEY, balloon_name text", list(balloons.items()))
    columns = "flight_no int PRIMARY KEY, balloon_id int REFERENCES balloons, flown_on date, peak_altitude_ft int"
    fill("balloon_flights", columns, flights)
    peaks = [(balloons[balloon], peak) for _, balloon, _, peak in flights]
    return "What peak altitude do each balloon's flights reach on average? Name the balloons.", grouped(peaks, mean)


def db_tattoo_price(rng, fill):
    sittings = [
        (
            number,
            rng.choice(["blackwork", "fine line", "realism"]),
            rng.random() < 0.35,
            with_gaps(rng, 0.1, rng.randrange(60, 950, 5)),
        )
        for number in range(1, 236)
    ]
    fill(
        "tattoo_sittings", "sitting_id int PRIMARY KEY, style text, is_cover_up boolean, price numeric(6, 2)", sittings
    )
    prices = [(style, price) for _, style, cover_up, price in sittings if not cover_up]
    return "Leaving out cover-ups, give me the median price of a tattoo sitting in each style.", grouped(prices, median)


def db_unmeasured_boats(rng, fill):
    boats = [
        (
            number,
            rng.choice(["annual", "seasonal", "visitor"]),
            with_gaps(rng, 0.15, rng.choice(PEOPLE)),
            with_gaps(rng, 0.28, rng.randint(6, 27) / 10),
        )
        for number in range(1, 206)
    ]
    fill("moored_boats", "berth_no int PRIMARY KEY, mooring_plan text, skipper text, draught_m numeric(2, 1)", boats)
    unknown = sum(plan == "annual" and draught is None for _, plan, _, draught in boats)
    return "How many boats on an annual mooring plan have no draught on file?", unknown


def db_piano_tuning(rng, fill):
    waits = {f"{town} Hall": [rng.randint(45, 260) for _ in range(rng.randint(5, 10))] for town in rng.sample(TOWNS, 5)}
    tunings = [
        (venue, date(2018, 2, 5) + timedelta(passed), rng.choice(PEOPLE))
        for venue, days in waits.items()
        for passed in accumulate(days, initial=rng.randrange(90))
    ]
    rng.shuffle(tunings)
    fill("piano_tunings", "venue text, tuned_on date, tuner text, PRIMARY KEY (venue, tuned_on)", tunings)
    request = "Venue by venue, how many days passed between the most recent piano tuning and the one before it?"
    return request, [(venue, days[-1]) for venue, days in waits.items()]


def db_piste_length(rng, fill):
    pistes = [(rng.choice(["green", "blue", "red", "black"]), rng.randrange(350, 5800, 10)) for _ in range(60)]
    rows = [
        (number, grade, rng.choice([f"{length:,} m", f"{length}m", f"{length:,} metres (floodlit)"]))
        for number, (grade, length) in enumerate(pistes, 1)
    ]
    fill("pistes", "piste_no int PRIMARY KEY, grade text, run_length text", rows)
    total = sum(length for grade, length in pistes if grade == "red")
    return "End to end, how many metres do the red pistes come to?", total


EVERYDAY = [db_balloon_altitude, db_tattoo_price, db_unmeasured_boats]
HARD = [db_piano_tuning, db_piste_length]
