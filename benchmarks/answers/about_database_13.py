"""A thirteenth set of model-written requests like those of about_database.py."""

from datetime import date, timedelta
from itertools import accumulate
from statistics import mean, median

from invent import PEOPLE, TOWNS, grouped, moments, with_gaps


def db_litter_haul(rng, fill):
    beaches = dict(enumerate([f"{town} Sands" for town in rng.sample(TOWNS, 5)], 1))
    cleans = [
        (number, rng.choice(list(beaches)), moment.date(), with_gaps(rng, 0.12, rng.randint(25, 880) / 10))
        for number, moment in enumerate(moments(rng, 178, days=300), 1)
    ]
    fill("beaches", "beach_id int PRIMARY KEY, beach_name text", list(beaches.items()))
    columns = "clean_no int PRIMARY KEY, beach_id int REFERENCES beaches, held_on date, litter_kg numeric(3, 1)"
    fill("beach_cleans", columns, cleans)
    hauls = [(beaches[beach], kilos) for _, beach, _, kilos in cleans]
    return "Beach name and average kilos of litter per clean, for all the beaches", grouped(hauls, mean)


def db_stamp_value(rng, fill):
    stamps = [
        (
            number,
            rng.choice(["Malta", "Fiji", "Iceland"]),
            rng.random() < 0.45,
            with_gaps(rng, 0.1, rng.randint(150, 42_000) / 100),
        )
        for number in range(1, 229)
    ]
    fill("stamps", "stamp_no int PRIMARY KEY, country text, is_postmarked boolean, valuation numeric(5, 2)", stamps)
    values = [(country, value) for _, country, postmarked, value in stamps if postmarked]
    return "Just for the postmarked stamps, what is each country's median valuation?", grouped(values, median)


def db_unmeasured_bridges(rng, fill):
    bridges = [
        (
            number,
            rng.choice(["timber", "steel", "stone"]),
            with_gaps(rng, 0.15, rng.choice(TOWNS)),
            with_gaps(rng, 0.28, rng.randint(20, 340) / 10),
        )
        for number in range(1, 214)
    ]
    fill("footbridges", "bridge_no int PRIMARY KEY, built_of text, nearest_town text, span_m numeric(3, 1)", bridges)
    unknown = sum(material == "timber" and span is None for _, material, _, span in bridges)
    return "We have to go and measure every timber footbridge whose span is blank. How many is that?", unknown


def db_archer_gain(rng, fill):
    changes = {
        name: rng.sample(range(-22, 0), rng.randint(4, 6)) + rng.sample(range(1, 30), rng.randint(5, 8))
        for name in rng.sample(PEOPLE, 5)
    }
    for steps in changes.values():
        rng.shuffle(steps)
    rounds = [
        (archer, date(2024, 4, 6) + timedelta(21 * place + rng.randrange(10)), score)
        for archer, steps in changes.items()
        for place, score in enumerate(accumulate(steps, initial=rng.randint(380, 490)))
    ]
    rng.shuffle(rounds)
    fill("archery_rounds", "archer text, shot_on date, score smallint, PRIMARY KEY (archer, shot_on)", rounds)
    request = "Give every archer's largest improvement in score over their own previous round."
    return request, [(archer, max(steps)) for archer, steps in changes.items()]


def db_cable_left(rng, fill):
    cables = [(rng.choice(["fibre", "coaxial", "armoured", "flex"]), rng.randrange(50, 4200, 10)) for _ in range(60)]
    rows = [
        (number, cable, rng.choice([f"{feet:,} ft", f"{feet}ft", f"{feet:,} feet (part used)"]))
        for number, (cable, feet) in enumerate(cables, 1)
    ]
    fill("cable_drums", "drum_no int PRIMARY KEY, cable_kind text, remaining text", rows)
    total = sum(feet for cable, feet in cables if cable == "armoured")
    return "Across all the drums, how many feet of armoured cable have we got remaining?", total


EVERYDAY = [db_litter_haul, db_stamp_value, db_unmeasured_bridges]
HARD = [db_archer_gain, db_cable_left]
