"""A twelfth set of model-written requests like those of about_tables.py.

There are three of each kind: means, medians, missing values, the row before, and text with numbers in it.
Where a request asks for the highest or the like, the values are drawn so that no seed gives a tie.
"""

import json
from datetime import date, timedelta
from itertools import accumulate
from statistics import mean, median

from about_tables_3 import with_comma, write_workbook
from invent import PEOPLE, TOWNS, grouped, moments, with_gaps, write_table


def stroke_rate(rng, folder):
    usual = {"Rowing eight": 345, "Coxless four": 320, "Double scull": 295, "Single scull": 270}
    outings = [
        (boat, with_gaps(rng, 0.11, (usual[boat] + rng.randint(-50, 45)) / 10))
        for boat in rng.choices(list(usual), k=157)
    ]
    rows = [
        (f"{moment:%d.%m.%y}", boat, rng.choice(PEOPLE), with_comma(rate) if rate else "flat battery")
        for moment, (boat, rate) in zip(moments(rng, len(outings), days=160), outings, strict=True)
    ]
    header = ["Outing", "Boat class", "Coach", "Stroke rate (spm)"]
    write_table(folder / "rowing_outings.csv", header, rows, ["Boat club training record", ""], separator=";")
    request = "How do the boat classes in rowing_outings.csv stack up on mean stroke rate? A number for each."
    return request, grouped(outings, mean)


def headstone_price(rng, folder):
    limits = {"Headstone": 340_000, "Plaque": 62_000, "House sign": 28_000}
    pieces = [
        (item, with_gaps(rng, 0.1, rng.randint(limits[item] // 4, limits[item]) / 100))
        for item in rng.choices(list(limits), k=131)
    ]
    rows = [
        (
            f"LC-{number}",
            rng.choice(PEOPLE),
            rng.choice([item, item, item, item.lower()]),
            f"${price:,.2f}" if price else "estimate due",
        )
        for number, (item, price) in enumerate(pieces, 2601)
    ]
    rows.append(("Workshop takings", "", "", f"${sum(price for _, price in pieces if price):,.2f}"))
    header = ["Commission", "Carver", "Item", "Agreed price"]
    write_table(folder / "letter_carving.csv", header, rows, encoding="utf-8-sig")
    prices = [price for item, price in pieces if item == "Headstone" and price]
    return "avg agreed price of a headstone in letter_carving.csv pls", mean(prices)


def young_readers(rng, folder):
    pupils = [(rng.randint(6, 13), with_gaps(rng, 0.1, rng.randint(38, 185))) for _ in range(133)]
    rows = [
        (f"PU{number}", age, rng.choice(["fiction", "poem", "news"]), speed or "absent")
        for number, (age, speed) in enumerate(pupils, 7201)
    ]
    above = [["Reading fluency check"], ["Autumn term"], []]
    below = [[], ["Each child read aloud to a teacher"]]
    write_workbook(folder / "fluency.xlsx", [*above, ["Pupil", "Age", "Passage", "Words per minute"], *rows, *below])
    speeds = [speed for age, speed in pupils if age <= 9 and speed]
    return "On average, how many words per minute do children aged 9 or under manage in fluency.xlsx?", mean(speeds)


def rug_price(rng, folder):
    weaves = ["Kilim", "Tabriz", "Berber", "Gabbeh"]
    rugs = [(rng.choice(weaves), with_gaps(rng, 0.12, rng.randrange(180, 8800, 10))) for _ in range(147)]
    rows = [
        (f"RG{number}", weave, rng.choice(["wool", "silk", "wool, cotton"]), f"£{price:,}" if price else "POA")
        for number, (weave, price) in enumerate(rugs, 5501)
    ]
    write_table(folder / "rug_showroom.csv", ["Label", "Weave", "Fibre", "Ticket price"], rows, encoding="cp1252")
    return "Group rug_showroom.csv on weave and show me the median ticket prices.", grouped(rugs, median)


def student_visas(rng, folder):
    files = [
        (moment, rng.choice(["Student", "Tourist", "Work"]), with_gaps(rng, 0.12, rng.randint(4, 150)))
        for moment in moments(rng, 278, days=315)
    ]
    rows = [
        (f"V{number}", visa, f"{moment:%d/%m/%Y}", rng.choice(PEOPLE), days or "on hold")
        for number, (moment, visa, days) in enumerate(files, 72_001)
    ]
    header = ["FILE_NO", "VISA_TYPE", "RECEIVED", "CASEWORKER", "PROCESSING_DAYS"]
    write_table(folder / "consulate.tsv", header, rows, separator="\t")
    waits = [days for moment, visa, days in files if visa == "Student" and moment.month >= 4 and days]
    request = "Student visas received after March 2025 took how many processing days, as a median? Use consulate.tsv."
    return request, median(waits)


def shortest_braking(rng, folder):
    # Each pad has an odd number of known distances, and none shares a distance, so the medians differ.
    distances = iter(rng.sample(range(330, 560), 95))
    pads = rng.sample(["Ceramax", "Ferrox", "Sinterline", "Kevra", "Redstop", "Duratek"], 5)
    stops = [(pad, next(distances) / 10) for pad in pads for _ in range(19)]
    stops += [(pad, None) for pad, _ in rng.sample(stops, 12)]
    rng.shuffle(stops)
    records = [
        {"run_id": number, "pad": pad, "driver": rng.choice(PEOPLE), "stopping_distance_m": distance}
        for number, (pad, distance) in enumerate(stops, 3001)
    ]
    (folder / "brake_runs.jsonl").write_text("".join(f"{json.dumps(record)}\n" for record in records))
    shortest, _ = min(grouped(stops, median), key=lambda pair: pair[1])
    return "We'll buy whichever pad has the shortest median stopping distance in brake_runs.jsonl. Which?", shortest


def no_host_family(rng, folder):
    students = rng.sample([f"{name} {town}" for name in PEOPLE for town in TOWNS], 25)
    unplaced = rng.sample(students, rng.randint(4, 7))
    families = ["Okafor", "Lindqvist", "Moreau", "Tanaka", "Brennan", "Castillo", "Novak", "Haddad"]
    rows = [
        (
            student,
            rng.randint(13, 17),
            with_gaps(rng, 0.3, rng.choice(["vegetarian", "no nuts", "anything"])),
            rng.choice([None, None, "???"]) if student in unplaced else rng.choice(families),
        )
        for student in students
    ]
    header = ["Student", "Age", "Diet", "Host family"]
    write_workbook(folder / "exchange_visit.xlsx", [["Twin town exchange, who sleeps where"], [], header, *rows])
    return "Who in exchange_visit.xlsx hasn't been given a host family? Names, please.", unplaced


def anonymous_marches(rng, folder):
    scores = [
        (rng.choice(["march", "waltz", "hymn"]), with_gaps(rng, 0.27, f"{rng.choice(PEOPLE)} {rng.choice(TOWNS)}"))
        for _ in range(251)
    ]
    rows = [
        (
            f"BB.{number}",
            form,
            composer or rng.choice(["", "", "(unknown)", "-"]),
            with_gaps(rng, 0.15, rng.randint(14, 32)),
        )
        for number, (form, composer) in enumerate(scores, 601)
    ]
    above = ["Silver band music cupboard", "Sorted through on 22 February 2025", ""]
    write_table(folder / "band_scores.csv", ["Folder", "Form", "Composer", "Parts held"], rows, above)
    request = "I'm chasing up composers for band_scores.csv. How many of the marches are missing one?"
    return request, scores.count(("march", None))


def unread_fridges(rng, folder):
    clinics = ["Eastside", "Harbour", "Parkway", "Moorland"]
    checks = [(rng.choice(clinics), with_gaps(rng, 0.22, rng.randint(21, 79) / 10)) for _ in range(292)]
    rows = [
        (number, clinic, rng.choice([*PEOPLE[:4], "NaN"]), degrees or rng.choice(["NaN", "NaN", ""]))
        for number, (clinic, degrees) in enumerate(checks, 880_001)
    ]
    write_table(folder / "vaccine_fridges.csv", ["check_id", "clinic", "nurse", "temp_c"], rows, separator="|")
    shares = grouped([(clinic, 100 * (degrees is None)) for clinic, degrees in checks], mean)
    return "For the audit: % of checks with no temperature, per clinic, from vaccine_fridges.csv", shares


def backlog_falls(rng, folder):
    changes = [-rng.randint(41, 140) for _ in range(6)] + [-40] + [rng.randint(-39, 120) for _ in range(18)]
    rng.shuffle(changes)
    birds = ["Auk", "Crane", "Dunlin", "Egret", "Finch", "Grebe", "Heron", "Ibis", "Jay"]
    sprints = rng.sample([f"{colour} {bird}" for colour in ("Red", "Blue", "Grey") for bird in birds], len(changes) + 1)
    rows = [
        (sprint, f"{date(2024, 5, 10) + timedelta(weeks=2 * place):%b %d, %Y}", rng.choice(PEOPLE), f"{bugs:,}")
        for place, (sprint, bugs) in enumerate(zip(sprints, accumulate(changes, initial=2340), strict=True))
    ]
    write_table(folder / "bug_backlog.csv", ["Sprint", "Ended", "Lead", "Open bugs"], rows[::-1])
    request = "Which sprints in bug_backlog.csv finished with over 40 fewer open bugs than the preceding sprint?"
    return request, [sprint for sprint, change in zip(sprints[1:], changes, strict=True) if change < -40]


def occupancy_jump(rng, folder):
    steps = rng.sample(range(-44, 0), 11) + rng.sample(range(1, 36), 12)
    rng.shuffle(steps)
    rows = [
        (1998 + place, rng.randint(140, 165), f"{with_comma(tenths / 10)} %")
        for place, tenths in enumerate(accumulate(steps, initial=560))
    ]
    above = ["Lakeside caravan park, season summaries", ""]
    write_table(folder / "caravan_park.csv", ["Season", "Pitches", "Occupancy"], rows, above, separator=";")
    request = "How big was the best season-to-season jump in occupancy in caravan_park.csv? In percentage points."
    return request, max(steps) / 10


def audiobook_chapters(rng, folder):
    chapters = [f"Chapter {number}" for number in range(1, 14)]
    lengths = [rng.randint(95, 520) for _ in chapters[1:]]
    rows = [
        (chapter, rng.choice(PEOPLE), tenths / 10)
        for chapter, tenths in zip(chapters, accumulate(lengths, initial=rng.randint(180, 420)), strict=True)
    ]
    above = [["Audiobook master, cue sheet"], []]
    below = [[], ["Timed from the start of the recording"]]
    write_workbook(folder / "audiobook.xlsx", [*above, ["Chapter", "Narrator", "Ends at (min)"], *rows, *below])
    request = "Each chapter in audiobook.xlsx starts where the last ends. How many minutes is each, bar Chapter 1?"
    return request, [(chapter, tenths / 10) for chapter, tenths in zip(chapters[1:], lengths, strict=True)]


def strong_trailers(rng, folder):
    payloads = [*rng.choices([450, 750, 1100, 1600], k=18), *rng.choices([2400, 2700, 3500], k=5), 1800, 1800]
    names = rng.sample([f"{town} {body}" for town in TOWNS for body in ("Flatbed", "Tipper", "Box")], len(payloads))
    trailers = list(zip(names, rng.sample(payloads, len(payloads)), strict=True))
    wordings = ["carries {kilos:,} kg, {feet} ft bed", "{feet}ft bed, max {kilos}kg", "{kilos} kg payload, braked"]
    rows = [
        (name, rng.choice(wordings).format(kilos=kilos, feet=rng.randint(6, 16)), f"£{rng.randint(25, 110)}")
        for name, kilos in trailers
    ]
    write_table(folder / "trailers.csv", ["Trailer", "Details", "Weekend hire"], rows)
    request = "Got a digger to move. What trailers in trailers.csv can carry 1,800 kg or above?"
    return request, [name for name, kilos in trailers if kilos >= 1800]


def ribbon_sold(rng, folder):
    ribbons = ["Satin", "Organza", "Grosgrain", "Lace"]
    trims = [(rng.choice(ribbons), rng.choice([20, 45, 60, 85, 100, 150, 325, 1200])) for _ in range(59)]
    rows = [
        (
            f"SL{number}",
            ribbon,
            (f"{cm}cm" if cm < 100 else f"{cm / 100:g} metres") + rng.choice(["", "", "", " (end of reel)"]),
        )
        for number, (ribbon, cm) in enumerate(trims, 401)
    ]
    write_workbook(folder / "ribbon_counter.xlsx", [["Sale", "Ribbon", "Cut"], *rows])
    metres = grouped([(ribbon, cm / 100) for ribbon, cm in trims], sum)
    return "Sum the cuts in ribbon_counter.xlsx so I can see metres sold for every kind of ribbon.", metres


def short_warranties(rng, folder):
    terms = [*rng.choices([3, 6, 9, 15, 18], k=rng.randint(16, 23)), *[12] * 7, 30, 30, 24, 24, 24]
    terms += [*rng.choices([32, 42, 54], k=8), *rng.choices([36, 60, 84, 120], k=14)]
    rng.shuffle(terms)
    rows = [
        (
            f"PT-{number}",
            rng.choice(["Drill", "Sander", "Router", "Mitre saw"]),
            (f"{months} months" if months % 12 else f"{months // 12} yr{'s' * (months > 12)}")
            + rng.choice(["", "", " (parts only)"]),
        )
        for number, months in enumerate(terms, 711)
    ]
    write_table(folder / "power_tools.tsv", ["Stock code", "Tool", "Guarantee"], rows, separator="\t")
    request = "How many stock codes in power_tools.tsv come with less than 30 months of guarantee?"
    return request, sum(months < 30 for months in terms)


EVERYDAY = [
    stroke_rate,
    headstone_price,
    young_readers,
    rug_price,
    student_visas,
    shortest_braking,
    no_host_family,
    anonymous_marches,
    unread_fridges,
]
HARD = [backlog_falls, occupancy_jump, audiobook_chapters, strong_trailers, ribbon_sold, short_warranties]
