"""A twelfth set of model-written requests like those of about_database.py."""

from datetime import date, timedelta
from itertools import accumulate
from statistics import mean, median

from invent import PEOPLE, TOWNS, grouped, moments, with_gaps


def db_cave_party(rng, fill):
    caves = dict(enumerate([f"{town} Cavern" for town in rng.sample(TOWNS, 5)], 1))
    tours = [
        (number, rng.choice(list(caves)), moment.date(), with_gaps(rng, 0.12, rng.randint(3, 38)))
        for number, moment in enumerate(moments(rng, 187, days=150), 1)
    ]
    fill("show_caves", "cave_id int PRIMARY KEY, cave_name text", list(caves.items()))
    columns = "tour_no int PRIMARY KEY, cave_id int REFERENCES show_caves, toured_on date, party_size smallint"
    fill("cave_tours", columns, tours)
    sizes = [(caves[cave], size) for _, cave, _, size in tours]
    return "mean party size on the tours of each cave - cave names not ids please", grouped(sizes, mean)


def db_crossword_time(rng, fill):
    solves = [
        (
            number,
            rng.choice(["cryptic", "quick", "themed"]),
            rng.random() < 0.35,
            with_gaps(rng, 0.1, rng.randint(4, 95)),
        )
        for number in range(1, 239)
    ]
    columns = "solve_id int PRIMARY KEY, grid_type text, used_hints boolean, minutes_taken smallint"
    fill("crossword_solves", columns, solves)
    minutes = [(grid, taken) for _, grid, hints, taken in solves if not hints]
    request = "When no hints were used, what were the median minutes to solve each type of crossword grid?"
    return request, grouped(minutes, median)


def db_unmeasured_wheelchairs(rng, fill):
    chairs = [
        (
            number,
            rng.choice(["powered", "manual", "tilting"]),
            with_gaps(rng, 0.15, rng.choice(PEOPLE)),
            with_gaps(rng, 0.26, rng.randint(36, 61)),
        )
        for number in range(1, 209)
    ]
    fill("wheelchairs", "chair_no int PRIMARY KEY, chair_type text, lent_to text, seat_width_cm smallint", chairs)
    unknown = sum(kind == "powered" and width is None for _, kind, _, width in chairs)
    return "Nobody entered a seat width for some of the powered wheelchairs. How many?", unknown


def db_herd_fall(rng, fill):
    changes = {
        f"{town} Forest": rng.sample(range(-70, 0), rng.randint(4, 6)) + rng.sample(range(1, 95), rng.randint(6, 8))
        for town in rng.sample(TOWNS, 5)
    }
    for steps in changes.values():
        rng.shuffle(steps)
    counts = [
        (forest, date(2009 + year, 3, 1) + timedelta(rng.randrange(28)), head)
        for forest, steps in changes.items()
        for year, head in enumerate(accumulate(steps, initial=rng.randint(600, 1400)))
    ]
    rng.shuffle(counts)
    fill("deer_tallies", "forest text, tallied_on date, head_of_deer int, PRIMARY KEY (forest, tallied_on)", counts)
    request = "Per forest, how many of the deer tallies came in lower than that forest's tally before?"
    return request, [(forest, sum(step < 0 for step in steps)) for forest, steps in changes.items()]


def db_pump_flow(rng, fill):
    pumps = [(rng.choice(["diesel", "petrol", "electric"]), rng.randrange(200, 9500, 50)) for _ in range(64)]
    rows = [
        (number, drive, rng.choice([f"{flow:,} l/min", f"{flow}lpm", f"up to {flow:,} litres a minute"]))
        for number, (drive, flow) in enumerate(pumps, 1)
    ]
    fill("flood_pumps", "pump_no int PRIMARY KEY, drive text, rated_flow text", rows)
    total = sum(flow for drive, flow in pumps if drive == "diesel")
    return "With all the diesel flood pumps at their rated flow, how many litres a minute could we shift?", total


EVERYDAY = [db_cave_party, db_crossword_time, db_unmeasured_wheelchairs]
HARD = [db_herd_fall, db_pump_flow]
