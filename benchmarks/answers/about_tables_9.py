"""A ninth set of model-written requests like those of about_tables.py.

There are three of each kind: means, medians, missing values, the row before, and text with numbers in it.
Where a request asks for the highest or the like, the values are drawn so that no seed gives a tie.
"""

import json
from datetime import date, timedelta
from itertools import accumulate
from statistics import mean, median

from about_tables_3 import with_comma, write_workbook
from invent import PEOPLE, TOWNS, grouped, moments, with_gaps, write_table


def oyster_salinity(rng, folder):
    usual = {"Creek mouth": 290, "Inner bay": 235, "Sandbar": 320, "Old quay": 180}
    dips = [
        (bed, with_gaps(rng, 0.11, (usual[bed] + rng.randint(-45, 40)) / 10)) for bed in rng.choices(list(usual), k=155)
    ]
    rows = [
        (f"{moment:%d.%m.%Y}", bed, rng.choice(["ebb", "flood"]), with_comma(salt) if salt else "fouled")
        for moment, (bed, salt) in zip(moments(rng, len(dips), days=110), dips, strict=True)
    ]
    header = ["Sampled", "Bed", "Tide", "Salinity (ppt)"]
    write_table(folder / "oyster_beds.csv", header, rows, ["Shellfish farm water checks", ""], separator=";")
    return "Could you average the salinity in oyster_beds.csv, one figure per bed?", grouped(dips, mean)


def office_move(rng, folder):
    limits = {"Piano": 145_000, "Office": 480_000, "Household": 260_000}
    moves = [
        (kind, with_gaps(rng, 0.1, rng.randint(limits[kind] // 4, limits[kind]) / 100))
        for kind in rng.choices(list(limits), k=128)
    ]
    rows = [
        (
            f"MV{number}",
            rng.choice(TOWNS),
            rng.choice([kind, kind, kind, kind.upper()]),
            f"${billed:,.2f}" if billed else "awaiting invoice",
        )
        for number, (kind, billed) in enumerate(moves, 6401)
    ]
    rows.append(("Year to date", "", "", f"${sum(billed for _, billed in moves if billed):,.2f}"))
    header = ["Booking", "Destination", "Type of move", "Billed"]
    write_table(folder / "removals.csv", header, rows, encoding="utf-8-sig")
    amounts = [billed for kind, billed in moves if kind == "Office" and billed]
    return "How much is an office move billed at on average in removals.csv?", mean(amounts)


def mirror_reflectance(rng, folder):
    mirrors = [(rng.randrange(150, 625, 25), with_gaps(rng, 0.1, rng.randint(780, 975) / 10)) for _ in range(128)]
    rows = [
        (f"MR-{number}", rng.choice(["aluminium", "silver", "dielectric"]), diameter, share or "not measured")
        for number, (diameter, share) in enumerate(mirrors, 201)
    ]
    above = [["Telescope mirrors received"], ["Optics workshop"], []]
    below = [[], ["Measured before cleaning"]]
    header = ["Mirror", "Coating", "Diameter (mm)", "Reflectance (%)"]
    write_workbook(folder / "mirrors.xlsx", [*above, header, *rows, *below])
    shares = [share for diameter, share in mirrors if diameter >= 400 and share]
    return "Take the mirrors of 400 mm and up in mirrors.xlsx. What's their mean reflectance?", mean(shares)


def billboard_rent(rng, folder):
    formats = ["Roadside", "Rooftop", "Gable end", "Digital"]
    sites = [(rng.choice(formats), with_gaps(rng, 0.12, rng.randrange(420, 12_500, 10))) for _ in range(148)]
    rows = [
        (f"PN{number}", rng.choice(TOWNS), kind, f"£{rent:,}" if rent else "under review")
        for number, (kind, rent) in enumerate(sites, 3101)
    ]
    write_table(folder / "billboards.csv", ["Panel", "Town", "Format", "Monthly rent"], rows, encoding="cp1252")
    return "Median monthly rent broken down by format, please, using billboards.csv", grouped(sites, median)


def lifeboat_distance(rng, folder):
    launches = [
        (moment, rng.choice(["Yacht", "Kayak", "Trawler"]), with_gaps(rng, 0.12, rng.randint(4, 290) / 10))
        for moment in moments(rng, 270, days=330)
    ]
    rows = [
        (f"L{number}", f"{moment:%d/%m/%Y}", rng.choice(PEOPLE), craft, miles or "stood down")
        for number, (moment, craft, miles) in enumerate(launches, 25_001)
    ]
    header = ["SERVICE_NO", "LAUNCHED", "COXSWAIN", "CRAFT_IN_TROUBLE", "MILES_OFFSHORE"]
    write_table(folder / "lifeboat.tsv", header, rows, separator="\t")
    distances = [miles for moment, craft, miles in launches if craft == "Yacht" and moment.month <= 7 and miles]
    request = "In lifeboat.tsv, what's the median miles offshore for launches to yachts up to the end of July 2025?"
    return request, median(distances)


def hottest_chilli(rng, folder):
    # Each cultivar has an odd number of known results, and none shares a result, so the medians differ.
    results = iter(rng.sample(range(18_000, 96_000, 50), 95))
    cultivars = rng.sample(["Ember", "Firefly", "Red Lantern", "Sundown", "Wasp", "Little Imp"], 5)
    pods = [(cultivar, next(results)) for cultivar in cultivars for _ in range(19)]
    pods += [(cultivar, None) for cultivar, _ in rng.sample(pods, 12)]
    rng.shuffle(pods)
    records = [
        {"pod_id": number, "cultivar": cultivar, "polytunnel": rng.randint(1, 4), "scoville": heat}
        for number, (cultivar, heat) in enumerate(pods, 901)
    ]
    (folder / "chilli_assays.jsonl").write_text("".join(f"{json.dumps(record)}\n" for record in records))
    hottest, _ = max(grouped(pods, median), key=lambda pair: pair[1])
    return "Judged by median Scoville rating, which cultivar in chilli_assays.jsonl is the hottest?", hottest


def no_keyholder(rng, folder):
    kinds = ["Chapel", "Pavilion", "Reading Room"]
    buildings = rng.sample([f"{town} {kind}" for town in TOWNS for kind in kinds], 25)
    keyless = rng.sample(buildings, rng.randint(4, 7))
    rows = [
        (
            building,
            rng.randint(1, 5),
            rng.choice([None, None, "n/a"]) if building in keyless else rng.choice(PEOPLE),
            with_gaps(rng, 0.3, f"{rng.choice(TOWNS)} Security"),
        )
        for building in buildings
    ]
    header = ["Building", "Outside doors", "Keyholder", "Alarm firm"]
    write_workbook(folder / "keyholders.xlsx", [["Out-of-hours access list"], [], header, *rows])
    return "Pull out the buildings in keyholders.xlsx that don't have a keyholder named.", keyless


def meteorite_sites(rng, folder):
    finds = [
        (rng.choice(["chondrite", "iron", "pallasite"]), with_gaps(rng, 0.27, rng.choice(["Chile", "Oman", "Mali"])))
        for _ in range(255)
    ]
    rows = [
        (
            f"MET.{number}",
            kind,
            with_gaps(rng, 0.15, rng.randint(3, 2400)),
            country or rng.choice(["", "", "unknown", "?"]),
        )
        for number, (kind, country) in enumerate(finds, 1501)
    ]
    above = ["Geology department meteorite cabinet", "Stocktake of 9 June 2025", ""]
    write_table(folder / "meteorites.csv", ["Specimen", "Class", "Mass (g)", "Country found"], rows, above)
    request = "For how many of the chondrites in meteorites.csv do we not know the country they were found in?"
    return request, finds.count(("chondrite", None))


def uncounted_axles(rng, folder):
    plazas = ["Northgate", "Estuary", "Viaduct", "Airport"]
    passes = [(rng.choice(plazas), with_gaps(rng, 0.22, rng.randint(2, 6))) for _ in range(295)]
    rows = [
        (number, plaza, rng.choice(["tag", "tag", "card", "cash", "N/A"]), axles or rng.choice(["N/A", "N/A", ""]))
        for number, (plaza, axles) in enumerate(passes, 510_001)
    ]
    write_table(folder / "toll_passages.csv", ["passage_id", "plaza", "paid_by", "axle_count"], rows, separator="|")
    shares = grouped([(plaza, 100 * (axles is None)) for plaza, axles in passes], mean)
    return "toll_passages.csv: at each plaza, what percentage of passages is missing the axle count?", shares


def calf_gains(rng, folder):
    changes = [rng.randint(26, 48) for _ in range(6)] + [25] + [rng.randint(-9, 24) for _ in range(17)]
    rng.shuffle(changes)
    tickets = [f"WT-{number}" for number in rng.sample(range(100, 1000), len(changes) + 1)]
    rows = [
        (ticket, f"{date(2024, 2, 6) + timedelta(weeks=2 * place):%d %b %Y}", f"{kilos:,}", rng.choice(PEOPLE))
        for place, (ticket, kilos) in enumerate(zip(tickets, accumulate(changes, initial=840), strict=True))
    ]
    write_table(folder / "elephant_calf.csv", ["Ticket", "Weighed", "Weight (kg)", "Keeper"], rows[::-1])
    request = "Give me the tickets in elephant_calf.csv where she'd put on more than 25 kg since the weigh-in before."
    return request, [ticket for ticket, change in zip(tickets[1:], changes, strict=True) if change > 25]


def reedbed_loss(rng, folder):
    steps = rng.sample(range(-38, 0), 13) + rng.sample(range(1, 50), 11)
    rng.shuffle(steps)
    rows = [
        (1951 + 3 * place, rng.choice(["aerial", "on foot"]), f"{with_comma(tenths / 10)} ha")
        for place, tenths in enumerate(accumulate(steps, initial=1240))
    ]
    above = ["Estuary nature reserve, habitat mapping", ""]
    write_table(folder / "reedbed.csv", ["Mapped in", "How", "Reedbed area"], rows, above, separator=";")
    request = "By how many hectares did the area in reedbed.csv shrink in its worst drop from one mapping to the next?"
    return request, -min(steps) / 10


def generator_hours(rng, folder):
    weeks = [f"Week {number}" for number in range(14, 27)]
    runs = [rng.choice([0, *[rng.randint(15, 480)] * 7]) for _ in weeks[1:]]
    rows = [
        (week, tenths / 10, rng.choice(PEOPLE))
        for week, tenths in zip(weeks, accumulate(runs, initial=rng.randint(21_000, 26_000)), strict=True)
    ]
    above = [["Mountain hut, standby generator"], []]
    below = [[], ["Read last thing on Sundays"]]
    write_workbook(folder / "generator.xlsx", [*above, ["Week", "Lifetime hours", "Warden"], *rows, *below])
    request = "From the lifetime hours in generator.xlsx, work out the hours run in each week, Week 15 onwards."
    return request, [(week, tenths / 10) for week, tenths in zip(weeks[1:], runs, strict=True)]


def bright_projectors(rng, folder):
    outputs = [*rng.choices([600, 900, 2200, 3200], k=18), *rng.choices([4000, 6500, 12_000], k=5), 3500, 3500]
    models = [f"{make} {line}" for make in ("Lumo", "Vista", "Orbis", "Kino") for line in TOWNS]
    projectors = list(zip(rng.sample(models, len(outputs)), rng.sample(outputs, len(outputs)), strict=True))
    wordings = ["{lumens:,} lumens, {ports} HDMI", "{ports} x HDMI, {lumens} lm", "{lumens}-lumen, short throw"]
    rows = [
        (model, rng.choice(wordings).format(lumens=lumens, ports=rng.randint(1, 4)), f"£{rng.randint(20, 95)}")
        for model, lumens in projectors
    ]
    write_table(folder / "projectors.csv", ["Model", "Spec", "Day rate"], rows)
    request = "The hall is bright, so nothing under 3,500 lumens will do. Which models in projectors.csv are left?"
    return request, [model for model, lumens in projectors if lumens >= 3500]


def hedge_length(rng, folder):
    species = ["Hawthorn", "Hazel", "Blackthorn", "Holly"]
    stretches = [(rng.choice(species), rng.choice([80, 150, 320, 650, 900, 1000, 1200, 2450])) for _ in range(56)]
    rows = [
        (
            f"HG{number}",
            plant,
            (f"{metres}m" if metres < 1000 else f"{metres / 1000:g} km") + rng.choice(["", "", "", " (roadside)"]),
        )
        for number, (plant, metres) in enumerate(stretches, 301)
    ]
    write_workbook(folder / "hedgerows.xlsx", [["Stretch", "Species", "Length planted"], *rows])
    kilometres = grouped([(plant, metres / 1000) for plant, metres in stretches], sum)
    return "Add up hedgerows.xlsx by species: how many kilometres of each were planted?", kilometres


def long_soaks(rng, folder):
    soaks = [*rng.choices(range(4, 36), k=28), *[24] * 7, 36, 36, *rng.sample(range(37, 48), 4)]
    soaks += [24 * rng.randint(2, 7) for _ in range(rng.randint(9, 16))]
    rng.shuffle(soaks)
    rows = [
        (
            f"DY-{number}",
            rng.choice(["Madder", "Woad", "Weld", "Walnut"]),
            (f"{hours} hours" if hours % 24 else f"{hours // 24} day{'s' * (hours > 24)}")
            + rng.choice(["", "", " (cold bath)"]),
        )
        for number, hours in enumerate(soaks, 421)
    ]
    write_table(folder / "dye_lots.tsv", ["Lot", "Dyestuff", "Steeped for"], rows, separator="\t")
    return "What number of lots in dye_lots.tsv steeped for over 36 hours?", sum(hours > 36 for hours in soaks)


EVERYDAY = [
    oyster_salinity,
    office_move,
    mirror_reflectance,
    billboard_rent,
    lifeboat_distance,
    hottest_chilli,
    no_keyholder,
    meteorite_sites,
    uncounted_axles,
]
HARD = [calf_gains, reedbed_loss, generator_hours, bright_projectors, hedge_length, long_soaks]
