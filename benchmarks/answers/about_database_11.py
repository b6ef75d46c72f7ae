"""An eleventh set of model-written requests like those of about_database.py."""

from datetime import date, timedelta
from itertools import accumulate
from statistics import mean, median

from invent import PEOPLE, TOWNS, grouped, moments, with_gaps


def db_sap_sugar(rng, fill):
    groves = dict(enumerate([f"{town} Wood" for town in rng.sample(TOWNS, 5)], 1))
    draws = [
        (number, rng.choice(list(groves)), moment.date(), with_gaps(rng, 0.12, rng.randint(12, 46) / 10))
        for number, moment in enumerate(moments(rng, 184, days=100), 1)
    ]
    fill("maple_groves", "grove_id int PRIMARY KEY, grove_name text", list(groves.items()))
    columns = "draw_no int PRIMARY KEY, grove_id int REFERENCES maple_groves, drawn_on date, sugar_pct numeric(2, 1)"
    fill("sap_draws", columns, draws)
    sugar = [(groves[grove], share) for _, grove, _, share in draws]
    return "I'd like the maple groves by name, each with the average sugar of its sap draws.", grouped(sugar, mean)


def db_repair_minutes(rng, fill):
    repairs = [
        (
            number,
            rng.choice(["toaster", "radio", "lamp"]),
            rng.random() < 0.6,
            with_gaps(rng, 0.1, rng.randint(5, 140)),
        )
        for number in range(1, 233)
    ]
    columns = "repair_no int PRIMARY KEY, appliance text, was_fixed boolean, bench_minutes smallint"
    fill("repair_cafe_jobs", columns, repairs)
    minutes = [(appliance, spent) for _, appliance, fixed, spent in repairs if fixed]
    return "Median bench minutes by appliance, counting just the jobs that got fixed", grouped(minutes, median)


def db_undated_postboxes(rng, fill):
    boxes = [
        (
            number,
            rng.choice(["pillar", "wall", "lamp"]),
            with_gaps(rng, 0.15, rng.choice(TOWNS)),
            with_gaps(rng, 0.27, rng.randint(1860, 2020)),
        )
        for number in range(1, 218)
    ]
    fill("postboxes", "box_no int PRIMARY KEY, box_style text, village text, year_installed smallint", boxes)
    undated = sum(style == "pillar" and year is None for _, style, _, year in boxes)
    return "Some postboxes have no installation year. How many of those are pillar style?", undated


def db_dredging_wait(rng, fill):
    waits = {f"{town} Harbour": rng.sample(range(60, 420), rng.randint(7, 12)) for town in rng.sample(TOWNS, 5)}
    visits = [
        (harbour, date(2012, 3, 5) + timedelta(passed), rng.choice(PEOPLE))
        for harbour, days in waits.items()
        for passed in accumulate(days, initial=rng.randrange(90))
    ]
    rng.shuffle(visits)
    fill("dredgings", "harbour text, dredged_on date, master text, PRIMARY KEY (harbour, dredged_on)", visits)
    request = "What's the most days each harbour has gone between two dredgings in a row?"
    return request, [(harbour, max(days)) for harbour, days in waits.items()]


def db_marquee_area(rng, fill):
    marquees = [(rng.choice(["pole", "frame", "stretch", "pagoda"]), rng.randrange(150, 6400, 25)) for _ in range(62)]
    rows = [
        (number, build, rng.choice([f"{feet:,} sq ft", f"{feet}sqft", f"{feet:,} square feet (lined)"]))
        for number, (build, feet) in enumerate(marquees, 1)
    ]
    fill("marquees", "marquee_no int PRIMARY KEY, build text, covers text", rows)
    total = sum(feet for build, feet in marquees if build == "frame")
    return "Put all our frame marquees up at once and how many square feet do they cover?", total


EVERYDAY = [db_sap_sugar, db_repair_minutes, db_undated_postboxes]
HARD = [db_dredging_wait, db_marquee_area]
