"""A seventh set of model-written requests like those of about_tables.py.

There are three of each kind: means, medians, missing values, the row before, and text with numbers in it.
Where a request asks for the highest or the like, the values are drawn so that no seed gives a tie.
"""

import json
from datetime import date, timedelta
from itertools import accumulate
from statistics import mean, median

from about_tables_3 import with_comma, write_workbook
from invent import PEOPLE, TOWNS, grouped, moments, with_gaps, write_table


def laundry_water(rng, folder):
    usual = {"Towels": 1450, "Bed linen": 1700, "Workwear": 1200, "Delicates": 800}
    washes = [
        (programme, with_gaps(rng, 0.11, (usual[programme] + rng.randint(-150, 320)) / 10))
        for programme in rng.choices(list(usual), k=160)
    ]
    rows = [
        (f"{moment:%d.%m.%Y %H:%M}", f"W{rng.randint(1, 6)}", programme, with_comma(litres) if litres else "no signal")
        for moment, (programme, litres) in zip(moments(rng, len(washes), days=21), washes, strict=True)
    ]
    header = ["Cycle start", "Washer", "Programme", "Water drawn (l)"]
    write_table(folder / "wash_cycles.csv", header, rows, ["Laundry controller export", ""], separator=";")
    request = "For each programme in wash_cycles.csv, how many litres of water does one cycle draw on average?"
    return request, grouped(washes, mean)


def lockout_charge(rng, folder):
    limits = {"Lockout": 32_000, "Rekey": 21_000, "Safe opening": 185_000}
    jobs = [
        (kind, with_gaps(rng, 0.1, rng.randint(limits[kind] // 5, limits[kind]) / 100))
        for kind in rng.choices(list(limits), k=125)
    ]
    rows = [
        (
            f"CO-{number}",
            rng.choice(PEOPLE),
            rng.choice([kind, kind, kind, kind.upper()]),
            f"${charge:,.2f}" if charge else "not priced yet",
        )
        for number, (kind, charge) in enumerate(jobs, 3301)
    ]
    rows.append(("All call-outs", "", "", f"${sum(charge for _, charge in jobs if charge):,.2f}"))
    write_table(folder / "locksmith.csv", ["Call-out", "Attended by", "Reason", "Charged"], rows, encoding="utf-8-sig")
    charges = [charge for kind, charge in jobs if kind == "Lockout" and charge]
    return "What have we been charging for a lockout, on average? It's all in locksmith.csv.", mean(charges)


def highland_coffee(rng, folder):
    coffees = [(rng.randrange(900, 2300, 50), with_gaps(rng, 0.1, rng.randint(312, 366) / 4)) for _ in range(130)]
    rows = [
        (f"SMP-{number}", rng.choice(["Kenya", "Peru", "Rwanda"]), altitude, score or "not cupped")
        for number, (altitude, score) in enumerate(coffees, 401)
    ]
    above = [["Green coffee samples"], ["Scored out of 100"], []]
    below = [[], ["Samples are kept for six months"]]
    write_workbook(folder / "cupping.xlsx", [*above, ["Sample", "Origin", "Altitude (m)", "Cup score"], *rows, *below])
    scores = [score for altitude, score in coffees if altitude >= 1600 and score]
    return "cupping.xlsx: mean cup score of the coffees grown at 1,600 m or higher", mean(scores)


def stand_spend(rng, folder):
    sectors = ["Robotics", "Plastics", "Tooling", "Coatings"]
    stands = [(rng.choice(sectors), with_gaps(rng, 0.12, rng.randrange(650, 24_000, 10))) for _ in range(150)]
    rows = [
        (f"{rng.choice('ABC')}{number}", sector, rng.randint(1, 9), f"€{spend:,}" if spend else "undisclosed")
        for number, (sector, spend) in enumerate(stands, 101)
    ]
    header = ["Stand", "Sector", "Staff on stand", "Spend"]
    write_table(folder / "exhibitors.csv", header, rows, encoding="cp1252")
    return "Put together the median spend of the exhibitors in each sector from exhibitors.csv", grouped(stands, median)


def extension_decisions(rng, folder):
    cases = [
        (moment, rng.choice(["Extension", "New build", "Signage"]), with_gaps(rng, 0.12, rng.randint(18, 170)))
        for moment in moments(rng, 280, days=270)
    ]
    rows = [
        (f"25/{number:04}", f"{moment:%d/%m/%Y}", proposal, rng.choice(TOWNS), days or "withdrawn")
        for number, (moment, proposal, days) in enumerate(cases, 1)
    ]
    header = ["APP_NO", "LODGED", "PROPOSAL", "PARISH", "DAYS_TO_DECISION"]
    write_table(folder / "planning.tsv", header, rows, separator="\t")
    waits = [days for moment, proposal, days in cases if proposal == "Extension" and moment.month < 6 and days]
    request = "Looking only at extensions lodged before June 2025, what's the median days to decision in planning.tsv?"
    return request, median(waits)


def slowest_escape(rng, folder):
    # Each room has an odd number of known times, and none shares a time, so the medians differ.
    times = iter(rng.sample(range(1300, 3600), 115))
    rooms = rng.sample(["The Vault", "Submarine", "Alchemist", "Night Train", "Lighthouse", "Cell Nine"], 5)
    games = [(room, next(times)) for room in rooms for _ in range(23)]
    games += [(room, None) for room, _ in rng.sample(games, 12)]
    rng.shuffle(games)
    records = [
        {"game_id": number, "room": room, "players": rng.randint(2, 6), "solve_seconds": seconds}
        for number, (room, seconds) in enumerate(games, 7001)
    ]
    (folder / "escape_games.jsonl").write_text("".join(f"{json.dumps(record)}\n" for record in records))
    slowest, _ = max(grouped(games, median), key=lambda pair: pair[1])
    return "I'd like to know which room has the longest median solve time in escape_games.jsonl.", slowest


def uncast_roles(rng, folder):
    parts = ["Innkeeper", "Sailor", "Widow", "Constable", "Pedlar", "Doctor", "Soldier", "Clerk", "Poacher"]
    roles = rng.sample([f"{kind} {part}" for kind in ("Young", "Old", "Tall") for part in parts], 24)
    uncast = rng.sample(roles, rng.randint(4, 7))
    actors = rng.sample([f"{name} {town}" for name in PEOPLE for town in TOWNS], 2 * len(roles))
    rows = [
        (
            role,
            rng.randint(1, 14),
            rng.choice([None, None, "tbc"]) if role in uncast else actors.pop(),
            with_gaps(rng, 0.35, actors.pop()),
        )
        for role in roles
    ]
    header = ["Role", "Scenes", "Played by", "Understudy"]
    write_workbook(folder / "casting.xlsx", [["Winter pageant, cast list"], [], header, *rows])
    return "Going through casting.xlsx, which roles have nobody down under Played by so far?", uncast


def uncredited_photos(rng, folder):
    photos = [
        (rng.choice(["negative", "slide", "print"]), with_gaps(rng, 0.27, f"{rng.choice(PEOPLE)} {rng.choice(TOWNS)}"))
        for _ in range(245)
    ]
    rows = [
        (
            f"PH.{number}",
            medium,
            with_gaps(rng, 0.15, rng.randint(1925, 1995)),
            photographer or rng.choice(["", "", "[unknown]", "n/a"]),
        )
        for number, (medium, photographer) in enumerate(photos, 1201)
    ]
    above = ["Local studies picture archive", "Catalogue as of 12 May 2025", ""]
    write_table(folder / "picture_archive.csv", ["Shelfmark", "Medium", "Year taken", "Photographer"], rows, above)
    request = "How many of the slides in picture_archive.csv have no photographer named?"
    return request, photos.count(("slide", None))


def collision_weather(rng, folder):
    roads = ["Motorway", "Trunk", "Urban", "Rural"]
    crashes = [(rng.choice(roads), with_gaps(rng, 0.23, rng.choice(["fine", "rain", "fog"]))) for _ in range(290)]
    rows = [
        (number, road, weather or rng.choice(["#N/A", "#N/A", ""]), rng.choice([1, 2, 2, 3, "#N/A"]))
        for number, (road, weather) in enumerate(crashes, 250_001)
    ]
    write_table(folder / "collisions.csv", ["report_no", "road_class", "weather", "vehicles"], rows, separator="|")
    shares = grouped([(road, 100 * (weather is None)) for road, weather in crashes], mean)
    return "Split collisions.csv by road class and tell me the percentage of reports with no weather recorded.", shares


def firmware_growth(rng, folder):
    changes = [rng.randint(51, 240) for _ in range(6)] + [50] + [rng.randint(-120, 49) for _ in range(18)]
    rng.shuffle(changes)
    versions = [f"v{3 + place // 12}.{place % 12}.0" for place in range(len(changes) + 1)]
    rows = [
        (version, f"{date(2023, 2, 15) + timedelta(weeks=4 * place):%d %b %Y}", f"{size:,}", rng.choice(PEOPLE))
        for place, (version, size) in enumerate(zip(versions, accumulate(changes, initial=4180), strict=True))
    ]
    write_table(folder / "firmware.csv", ["Version", "Shipped", "Image size (KB)", "Signed off by"], rows[::-1])
    request = "List the versions in firmware.csv whose image is over 50 KB bigger than the one shipped just before it."
    return request, [version for version, change in zip(versions[1:], changes, strict=True) if change > 50]


def turnout_gain(rng, folder):
    steps = rng.sample(range(-40, 0), 10) + rng.sample(range(1, 45), 11)
    rng.shuffle(steps)
    rows = [
        (1961 + 3 * place, rng.randint(4, 11), f"{with_comma(tenths / 10)} %")
        for place, tenths in enumerate(accumulate(steps, initial=520))
    ]
    above = ["Harbour board elections", ""]
    write_table(folder / "ballots.csv", ["Election", "Candidates", "Turnout"], rows, above, separator=";")
    request = (
        "In percentage points, what's the most that turnout ever rose between consecutive elections? (ballots.csv)"
    )
    return request, max(steps) / 10


def tunnel_advance(rng, folder):
    shifts = [f"Shift {number}" for number in range(41, 53)]
    advances = [rng.choice([0, *[rng.randint(25, 140)] * 7]) for _ in shifts[1:]]
    rows = [
        (shift, rng.choice(PEOPLE), tenths / 10)
        for shift, tenths in zip(shifts, accumulate(advances, initial=rng.randint(3100, 3600)), strict=True)
    ]
    above = [["Eastbound tunnel drive"], []]
    below = [[], ["Surveyed from the launch shaft"]]
    header = ["Shift", "Foreman", "Length bored to date (m)"]
    write_workbook(folder / "tunnel.xlsx", [*above, header, *rows, *below])
    request = "tunnel.xlsx only has the running total. How many metres did each shift bore, starting with Shift 42?"
    return request, [(shift, tenths / 10) for shift, tenths in zip(shifts[1:], advances, strict=True)]


def wide_pools(rng, folder):
    lanes = [*rng.choices([3, 4, 5, 6], k=18), *rng.choices([8, 9, 10], k=5), 8, 10]
    names = rng.sample([f"{town} {kind}" for town in TOWNS for kind in ("Lido", "Baths", "Aquatics")], len(lanes))
    pools = list(zip(names, rng.sample(lanes, len(lanes)), strict=True))
    wordings = ["{length} m, {count} lanes", "{count} lanes, {length}m", "{length}m {count}-lane, heated"]
    rows = [
        (name, rng.choice(wordings).format(length=rng.choice([20, 25, 50]), count=count), f"£{rng.randint(4, 8)}.50")
        for name, count in pools
    ]
    write_table(folder / "pools.csv", ["Venue", "Main pool", "Adult swim"], rows)
    request = "We need 8 lanes or more for the gala. Which venues in pools.csv qualify?"
    return request, [name for name, count in pools if count >= 8]


def paint_left(rng, folder):
    finishes = ["Matt", "Gloss", "Eggshell", "Primer"]
    tins = [(rng.choice(finishes), rng.choice([250, 500, 750, 1000, 2500, 5000, 10_000])) for _ in range(58)]
    rows = [
        (
            f"TIN{number}",
            finish,
            (f"{size}ml" if size < 1000 else f"{size / 1000:g} L") + rng.choice(["", "", "", " (dented)"]),
        )
        for number, (finish, size) in enumerate(tins, 101)
    ]
    write_workbook(folder / "paint_store.xlsx", [["Tin", "Finish", "Contents"], *rows])
    litres = grouped([(finish, size / 1000) for finish, size in tins], sum)
    return "Tot up the litres we hold of each finish in paint_store.xlsx", litres


def slow_upholstery(rng, folder):
    waits = [*rng.choices(range(2, 21), k=27), *rng.choices([7, 14], k=9), 21, 21, *rng.sample(range(22, 28), 4)]
    waits += [7 * rng.randint(4, 12) for _ in range(rng.randint(9, 16))]
    rng.shuffle(waits)
    rows = [
        (
            f"UP-{number}",
            rng.choice(["Armchair", "Sofa", "Footstool", "Headboard"]),
            (f"{days} days" if days % 7 else f"{days // 7} week{'s' * (days > 7)}") + rng.choice(["", "", " (agreed)"]),
        )
        for number, days in enumerate(waits, 861)
    ]
    write_table(folder / "upholstery.tsv", ["Order", "Piece", "Turnaround quoted"], rows, separator="\t")
    request = "On how many orders in upholstery.tsv did we quote a turnaround of more than 21 days?"
    return request, sum(days > 21 for days in waits)


EVERYDAY = [
    laundry_water,
    lockout_charge,
    highland_coffee,
    stand_spend,
    extension_decisions,
    slowest_escape,
    uncast_roles,
    uncredited_photos,
    collision_weather,
]
HARD = [firmware_growth, turnout_gain, tunnel_advance, wide_pools, paint_left, slow_upholstery]
