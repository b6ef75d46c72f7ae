"""A sixth set of model-written requests like those of about_database.py."""

from datetime import date, timedelta
from itertools import accumulate
from statistics import mean, median

from invent import PEOPLE, TOWNS, grouped, moments, with_gaps


def db_butterfat(rng, fill):
    dairies = dict(enumerate([f"{town} Dairy" for town in rng.sample(TOWNS, 5)], 1))
    pickups = [
        (number, rng.choice(list(dairies)), moment.date(), with_gaps(rng, 0.12, rng.randint(340, 520) / 100))
        for number, moment in enumerate(moments(rng, 190, days=120), 1)
    ]
    fill("dairies", "dairy_id int PRIMARY KEY, trading_name text", list(dairies.items()))
    columns = "ticket int PRIMARY KEY, dairy_id int REFERENCES dairies, collected_on date, butterfat_pct numeric(3, 2)"
    fill("milk_collections", columns, pickups)
    fat = [(dairies[dairy], butterfat) for _, dairy, _, butterfat in pickups]
    return "Next to each dairy's trading name, show the mean butterfat of its milk collections.", grouped(fat, mean)


def db_driving_lessons(rng, fill):
    learners = [
        (number, rng.choice(["manual", "automatic"]), rng.random() < 0.6, with_gaps(rng, 0.1, rng.randint(12, 85)))
        for number in range(1, 226)
    ]
    columns = "learner_no int PRIMARY KEY, gearbox text, has_passed boolean, lessons_taken smallint"
    fill("learner_drivers", columns, learners)
    lessons = [(gearbox, count) for _, gearbox, passed, count in learners if passed]
    request = "Among learner drivers who have passed, what's the median number of lessons for each kind of gearbox?"
    return request, grouped(lessons, median)


def db_ownerless_bags(rng, fill):
    bags = [
        (
            number,
            rng.choice(["T1", "T2", "T3"]),
            with_gaps(rng, 0.2, rng.choice(["black", "navy", "red"])),
            with_gaps(rng, 0.3, f"{rng.choice(PEOPLE)} {rng.choice(TOWNS)}"),
        )
        for number in range(1, 216)
    ]
    fill("lost_luggage", "bag_id int PRIMARY KEY, terminal text, colour text, owner_name text", bags)
    nameless = sum(terminal == "T2" and owner is None for _, terminal, _, owner in bags)
    return "For how many pieces of lost luggage at terminal T2 don't we know the owner's name?", nameless


def db_queue_grew(rng, fill):
    changes = {town: [rng.randint(-5, 6) for _ in range(17)] for town in rng.sample(TOWNS, 5)}
    for steps in changes.values():
        steps[rng.randrange(len(steps))] = rng.randint(1, 6)  # every site has a rise
    counts = [
        (site, date(2024 + month // 12, 1 + month % 12, 1) + timedelta(rng.randrange(5)), waiting)
        for site, steps in changes.items()
        for month, waiting in enumerate(accumulate(steps, initial=rng.randint(90, 140)))
    ]
    rng.shuffle(counts)
    columns = "site text, counted_on date, people_waiting int, PRIMARY KEY (site, counted_on)"
    fill("allotment_waiting_list", columns, counts)
    request = "At each allotment site, how many times was the waiting list longer than at that site's previous count?"
    return request, [(site, sum(step > 0 for step in steps)) for site, steps in changes.items()]


def db_crane_capacity(rng, fill):
    cranes = [(rng.choice(["tower", "crawler", "mobile"]), rng.randrange(25, 1600, 5) / 10) for _ in range(64)]
    rows = [
        (number, kind, rng.choice([f"{load:g} t", f"{load:g} tonnes", f"SWL {load:g}t"]))
        for number, (kind, load) in enumerate(cranes, 1)
    ]
    fill("cranes", "plant_no int PRIMARY KEY, crane_type text, max_lift text", rows)
    return "What's the most that any crane of each type can lift, in tonnes?", grouped(cranes, max)


EVERYDAY = [db_butterfat, db_driving_lessons, db_ownerless_bags]
HARD = [db_queue_grew, db_crane_capacity]
