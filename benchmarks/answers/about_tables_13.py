"""A thirteenth set of model-written requests like those of about_tables.py.

There are three of each kind: means, medians, missing values, the row before, and text with numbers in it.
Where a request asks for the highest or the like, the values are drawn so that no seed gives a tie.
"""

import json
from datetime import date, timedelta
from itertools import accumulate
from statistics import mean, median

from about_tables_3 import with_comma, write_workbook
from invent import PEOPLE, TOWNS, grouped, moments, with_gaps, write_table


def egg_weight(rng, folder):
    usual = {"Sussex": 610, "Leghorn": 560, "Silkie": 390, "Marans": 660}
    eggs = [
        (hen, with_gaps(rng, 0.11, (usual[hen] + rng.randint(-60, 70)) / 10)) for hen in rng.choices(list(usual), k=156)
    ]
    rows = [
        (f"{moment:%d.%m.%Y}", f"N{rng.randint(1, 18)}", hen, with_comma(grams) if grams else "cracked")
        for moment, (hen, grams) in zip(moments(rng, len(eggs), days=45), eggs, strict=True)
    ]
    header = ["Laid", "Nest box", "Hen breed", "Egg weight (g)"]
    write_table(folder / "laying_record.csv", header, rows, ["Smallholding poultry notes", ""], separator=";")
    request = "How heavy is the average egg from each breed of hen? The weights are in laying_record.csv."
    return request, grouped(eggs, mean)


def termite_quote(rng, folder):
    limits = {"Termites": 295_000, "Wasps": 19_000, "Rats": 56_000}
    visits = [
        (pest, with_gaps(rng, 0.1, rng.randint(limits[pest] // 4, limits[pest]) / 100))
        for pest in rng.choices(list(limits), k=129)
    ]
    rows = [
        (
            f"PC{number}",
            rng.choice(TOWNS),
            rng.choice([pest, pest, pest, pest.upper()]),
            f"${quote:,.2f}" if quote else "survey needed",
        )
        for number, (pest, quote) in enumerate(visits, 4701)
    ]
    rows.append(("Everything quoted", "", "", f"${sum(quote for _, quote in visits if quote):,.2f}"))
    write_table(folder / "pest_control.csv", ["Enquiry", "Area", "Pest", "Our quote"], rows, encoding="utf-8-sig")
    quotes = [quote for pest, quote in visits if pest == "Termites" and quote]
    return "When it's termites, what's our mean quote? (pest_control.csv)", mean(quotes)


def upstairs_light(rng, folder):
    desks = [(rng.randint(1, 16), with_gaps(rng, 0.1, rng.randrange(140, 980, 5))) for _ in range(127)]
    rows = [
        (f"DK-{number}", storey, rng.choice(["north", "south", "west"]), lux or "room locked")
        for number, (storey, lux) in enumerate(desks, 1001)
    ]
    above = [["Workplace daylight survey"], ["Head office tower"], []]
    below = [[], ["Taken at noon with the blinds up"]]
    write_workbook(folder / "daylight.xlsx", [*above, ["Desk", "Floor", "Facing", "Light (lux)"], *rows, *below])
    levels = [lux for storey, lux in desks if storey >= 8 and lux]
    return "Open daylight.xlsx and average the lux for desks on floor 8 and above.", mean(levels)


def franchise_fee(rng, folder):
    trades = ["Cleaning", "Fitness", "Takeaway", "Tutoring"]
    offers = [(rng.choice(trades), with_gaps(rng, 0.12, rng.randrange(750, 48_000, 50))) for _ in range(151)]
    rows = [
        (f"FR{number}", trade, rng.randint(2, 180), f"€{fee:,}" if fee else "enquire")
        for number, (trade, fee) in enumerate(offers, 8201)
    ]
    write_table(folder / "franchises.csv", ["Listing", "Trade", "Outlets", "Buy-in"], rows, encoding="cp1252")
    return "What would the median buy-in be in each trade listed in franchises.csv?", grouped(offers, median)


def slab_avalanches(rng, folder):
    slides = [
        (moment, rng.choice(["Slab", "Loose", "Glide"]), with_gaps(rng, 0.12, rng.randrange(20, 1400, 5)))
        for moment in moments(rng, 268, days=150)
    ]
    rows = [
        (f"AV{number}", f"{moment:%d/%m/%Y}", kind, rng.choice(["N", "NE", "E", "SW"]), metres or "obscured")
        for number, (moment, kind, metres) in enumerate(slides, 19_001)
    ]
    header = ["OBS_ID", "OBSERVED", "RELEASE_TYPE", "ASPECT", "RUNOUT_M"]
    write_table(folder / "avalanches.tsv", header, rows, separator="\t")
    runouts = [metres for moment, kind, metres in slides if kind == "Slab" and 2 <= moment.month <= 4 and metres]
    request = "I'm after the median runout of slab releases seen in February, March or April 2025 in avalanches.tsv."
    return request, median(runouts)


def longest_burning(rng, folder):
    # Each wax has an odd number of known times, and none shares a time, so the medians differ.
    times = iter(rng.sample(range(240, 780), 115))
    waxes = rng.sample(["Soy", "Beeswax", "Paraffin", "Coconut", "Rapeseed", "Tallow"], 5)
    candles = [(wax, next(times)) for wax in waxes for _ in range(23)]
    candles += [(wax, None) for wax, _ in rng.sample(candles, 13)]
    rng.shuffle(candles)
    records = [
        {"candle": number, "wax": wax, "wick": rng.choice(["cotton", "wood"]), "burnMinutes": minutes}
        for number, (wax, minutes) in enumerate(candles, 1)
    ]
    (folder / "candle_tests.json").write_text(json.dumps({"mould": "Votive", "candles": records}, indent=2))
    longest, _ = max(grouped(candles, median), key=lambda pair: pair[1])
    return "Based on the median burn time, what wax lasts longest in candle_tests.json? Only need the wax.", longest


def no_serial(rng, folder):
    stars = ["vega", "rigel", "altair", "deneb", "sirius", "castor", "mira", "spica", "atlas"]
    servers = rng.sample([f"{star}-{role}" for star in stars for role in ("mail", "files", "print")], 23)
    unread = rng.sample(servers, rng.randint(4, 7))
    rows = [
        (
            server,
            rng.randint(1, 12),
            rng.choice([None, None, "N/A"]) if server in unread else f"SN{rng.randrange(10**6, 10**7)}",
            with_gaps(rng, 0.3, rng.choice(PEOPLE)),
        )
        for server in servers
    ]
    header = ["Server", "Rack", "Serial number", "Looked after by"]
    write_workbook(folder / "server_room.xlsx", [["Basement comms room, walk-round"], [], header, *rows])
    return "server_room.xlsx - I need the servers we didn't get a serial number for", unread


def undated_puppets(rng, folder):
    puppets = [
        (rng.choice(["marionette", "glove", "shadow"]), with_gaps(rng, 0.27, rng.randint(1880, 2015)))
        for _ in range(247)
    ]
    rows = [
        (
            f"PP/{number}",
            kind,
            with_gaps(rng, 0.15, rng.choice(["limewood", "felt", "leather"])),
            year or rng.choice(["", "", "undated", "?"]),
        )
        for number, (kind, year) in enumerate(puppets, 901)
    ]
    above = ["Puppet theatre store", "Listed for the insurers, 6 May 2025", ""]
    write_table(folder / "puppets.csv", ["Hook", "Kind", "Made of", "Year made"], rows, above)
    request = "What's the number of marionettes in puppets.csv with no year made to go on?"
    return request, puppets.count(("marionette", None))


def uncoded_calls(rng, folder):
    queues = ["Bookings", "Refunds", "Lost property", "Groups"]
    calls = [(rng.choice(queues), with_gaps(rng, 0.25, rng.choice(["solved", "escalated"]))) for _ in range(286)]
    rows = [
        (number, queue, rng.choice([1, 3, 4, 5, "NA"]), outcome or rng.choice(["NA", "NA", ""]))
        for number, (queue, outcome) in enumerate(calls, 620_001)
    ]
    write_table(folder / "switchboard.csv", ["call_ref", "queue", "caller_score", "outcome"], rows, separator="|")
    shares = grouped([(queue, 100 * (outcome is None)) for queue, outcome in calls], mean)
    return "Agents keep skipping the outcome in switchboard.csv. What percent of calls lack one in each queue?", shares


def viewer_gains(rng, folder):
    changes = [rng.randint(201, 640) for _ in range(6)] + [200] + [rng.randint(-330, 199) for _ in range(17)]
    rng.shuffle(changes)
    opponents = rng.sample([f"{town} {side}" for town in TOWNS for side in ("Flames", "Bears", "Jets")], 25)
    rows = [
        (f"{date(2024, 9, 7) + timedelta(weeks=place):%d %B %Y}", opponent, rng.choice("WL"), f"{viewers:,}")
        for place, (opponent, viewers) in enumerate(zip(opponents, accumulate(changes, initial=7400), strict=True))
    ]
    write_table(folder / "hockey_streams.csv", ["Played", "Opponent", "Result", "Viewers"], rows[::-1])
    request = "Against which opponents in hockey_streams.csv did viewers go up by more than 200 on our previous game?"
    return request, [opponent for opponent, change in zip(opponents[1:], changes, strict=True) if change > 200]


def pressure_fall(rng, folder):
    steps = rng.sample(range(-36, 0), 14) + rng.sample(range(1, 48), 11)
    rng.shuffle(steps)
    rows = [
        (1 + place, rng.choice(PEOPLE), f"{with_comma(tenths / 10)} bar")
        for place, tenths in enumerate(accumulate(steps, initial=1350))
    ]
    above = ["Forging press, hydraulic accumulator", ""]
    write_table(folder / "press_rounds.csv", ["Round", "Operator", "Pressure"], rows, above, separator=";")
    request = "press_rounds.csv: pressure sometimes falls between one round and the next. Size of the biggest fall?"
    return request, -min(steps) / 10


def nightly_hatchlings(rng, folder):
    nights = [f"Night {number}" for number in range(21, 34)]
    hatched = [rng.choice([0, *[rng.randint(12, 310)] * 7]) for _ in nights[1:]]
    rows = [
        (night, total, rng.choice(PEOPLE))
        for night, total in zip(nights, accumulate(hatched, initial=rng.randint(1900, 2700)), strict=True)
    ]
    above = [["Turtle beach patrol"], []]
    below = [[], ["Brought up to date every dawn"]]
    header = ["Patrol", "Hatchlings this season", "Led by"]
    write_workbook(folder / "turtles.xlsx", [*above, header, *rows, *below])
    request = "Turn the season tally in turtles.xlsx into hatchlings per night, for Night 22 and every night after."
    return request, list(zip(nights[1:], hatched, strict=True))


def fast_spinners(rng, folder):
    speeds = [*rng.choices([800, 2500, 4000, 5500], k=18), *rng.choices([8000, 13_500, 15_000], k=5), 6000, 6000]
    models = [f"{make} {size}" for make in ("Rotana", "Spinco", "Gyra", "Helix") for size in "ABCDEFGH"]
    machines = list(zip(rng.sample(models, len(speeds)), rng.sample(speeds, len(speeds)), strict=True))
    wordings = ["{rpm:,} rpm, {tubes} tubes", "{tubes} tubes, up to {rpm}rpm", "{rpm} RPM, chilled"]
    rows = [
        (model, rng.choice(wordings).format(rpm=rpm, tubes=rng.choice([6, 12, 24])), f"Lab {rng.randint(1, 9)}")
        for model, rpm in machines
    ]
    write_table(folder / "centrifuges.csv", ["Machine", "Capability", "Kept in"], rows)
    request = "My protocol calls for a minimum of 6,000 rpm. Which machines in centrifuges.csv could I use?"
    return request, [model for model, rpm in machines if rpm >= 6000]


def hydro_power(rng, folder):
    rivers = ["Tay", "Spey", "Tweed", "Dee"]
    schemes = [(rng.choice(rivers), rng.choice([50, 120, 380, 750, 1000, 1600, 2250, 8400])) for _ in range(55)]
    rows = [
        (
            f"HY{number}",
            river,
            (f"{kw}kW" if kw < 1000 else f"{kw / 1000:g} MW") + rng.choice(["", "", "", " (refurbished)"]),
        )
        for number, (river, kw) in enumerate(schemes, 601)
    ]
    write_workbook(folder / "hydro_schemes.xlsx", [["Scheme", "River", "Installed power"], *rows])
    megawatts = grouped([(river, kw / 1000) for river, kw in schemes], sum)
    return "How many megawatts are installed on each river, all told, in hydro_schemes.xlsx?", megawatts


def long_fireworks(rng, folder):
    lengths = [*rng.choices(range(10, 75, 5), k=28), *[60] * 7, 75, 75, *rng.sample(range(80, 120, 5), 4)]
    lengths += [60 * rng.randint(2, 5) for _ in range(rng.randint(9, 16))]
    rng.shuffle(lengths)
    rows = [
        (
            f"FX-{number}",
            rng.choice(["Fountain", "Roman candle", "Barrage", "Wheel"]),
            (f"{seconds} sec" if seconds % 60 else f"{seconds // 60} min") + rng.choice(["", "", " (low noise)"]),
        )
        for number, seconds in enumerate(lengths, 331)
    ]
    write_table(folder / "fireworks.tsv", ["Article", "Effect", "Lasts"], rows, separator="\t")
    request = "Out of everything in fireworks.tsv, how many articles last longer than 75 seconds?"
    return request, sum(seconds > 75 for seconds in lengths)


EVERYDAY = [
    egg_weight,
    termite_quote,
    upstairs_light,
    franchise_fee,
    slab_avalanches,
    longest_burning,
    no_serial,
    undated_puppets,
    uncoded_calls,
]
HARD = [viewer_gains, pressure_fall, nightly_hatchlings, fast_spinners, hydro_power, long_fireworks]
