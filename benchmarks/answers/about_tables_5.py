"""A fifth set of model-written requests like those of about_tables.py.

There are three of each kind: means, medians, missing values, the row before, and text with numbers in it.
Where a request asks for the highest or the like, the values are drawn so that no seed gives a tie.
"""

import json
from datetime import date, datetime, timedelta
from itertools import accumulate
from statistics import mean, median

from about_tables_3 import with_comma, write_workbook
from invent import PEOPLE, TEAMS, TOWNS, grouped, moments, with_gaps, write_table


def loaf_moisture(rng, folder):
    recipes = ["Rye", "Spelt", "Sourdough", "Brioche"]
    batches = [
        (moment, rng.choice(recipes), with_gaps(rng, 0.12, rng.randint(290, 460) / 10))
        for moment in moments(rng, 150, days=40)
    ]
    rows = [
        (number, f"{moment:%d.%m.%Y}", recipe, with_comma(moisture) if moisture else "not tested")
        for number, (moment, recipe, moisture) in enumerate(batches, 31_001)
    ]
    header = ["Batch", "Baked", "Recipe", "Moisture %"]
    write_table(folder / "bake_qc.csv", header, rows, separator=";", encoding="utf-8-sig")
    request = "How does average moisture come out for each recipe in bake_qc.csv?"
    return request, grouped([batch[1:] for batch in batches], mean)


def hotel_expense(rng, folder):
    limits = {"Hotel": 48_000, "Meals": 9000, "Rail": 26_000}
    claims = [(kind, rng.randint(limits[kind] // 6, limits[kind]) / 100) for kind in rng.choices(list(limits), k=110)]
    rows = [
        (moment.date(), rng.choice(PEOPLE), rng.choice([kind, kind, kind, kind.lower()]), amount)
        for moment, (kind, amount) in zip(moments(rng, len(claims), days=90), claims, strict=True)
    ]
    header = ["Submitted", "Claimant", "Expense type", "Claimed (GBP)"]
    total = ["Grand Total", None, None, round(sum(amount for _, amount in claims), 2)]
    write_workbook(folder / "expenses.xlsx", [["Staff expenses, Q1 2025"], [], header, *rows, total])
    amounts = [amount for kind, amount in claims if kind == "Hotel"]
    return "Quick one on expenses.xlsx: how big is the average hotel claim?", mean(amounts)


def march_freight(rng, folder):
    loads = [(moment, with_gaps(rng, 0.1, rng.randint(38_000, 420_000) / 100)) for moment in moments(rng, 200, 150)]
    rows = [
        (f"{moment:%m/%d/%Y}", f"BOL{number}", rng.choice(["Dry van", "Reefer"]), f"${charge:,.2f}" if charge else "")
        for number, (moment, charge) in enumerate(loads, 88_001)
    ]
    write_table(folder / "freight.csv", ["Pickup Date", "BOL #", "Trailer", "Freight Charge"], rows)
    charges = [charge for moment, charge in loads if moment.month == 3 and charge]
    return "mean freight charge for loads picked up in March, freight.csv", mean(charges)


def shelter_stay(rng, folder):
    kinds = ["Cat", "Dog", "Ferret", "Guinea pig"]
    stays = [(rng.choice(kinds), with_gaps(rng, 0.1, rng.randint(1, 160))) for _ in range(170)]
    rows = [
        (f"A{number}", kind, rng.choice(["stray", "surrendered"]), days or "unknown")
        for number, (kind, days) in enumerate(stays, 5201)
    ]
    header = ["Animal ID", "Animal Type", "Came in as", "Days in Care"]
    above = ["Rehoming report", "Printed 02/07/2025 09:14", ""]
    write_table(folder / "rehomed.tsv", header, rows, above, separator="\t")
    request = "For every type of animal in rehomed.tsv, what's the median number of days they spent in our care?"
    return request, grouped(stays, median)


def wedding_quote(rng, folder):
    occasions = ["Wedding", "Birthday", "Corporate"]
    enquiries = [
        (rng.choice(occasions), rng.randrange(20, 240, 10), with_gaps(rng, 0.12, rng.randrange(600, 14_000, 25)))
        for _ in range(190)
    ]
    rows = [
        (f"ENQ-{number}", occasion, guests, f"€{quote:,}" if quote else "TBD")
        for number, (occasion, guests, quote) in enumerate(enquiries, 701)
    ]
    write_table(folder / "catering.csv", ["Enquiry", "Occasion", "Guests", "Quoted"], rows, encoding="cp1252")
    quotes = [quote for occasion, guests, quote in enquiries if occasion == "Wedding" and guests > 100 and quote]
    return "In catering.csv, what is our median quote for weddings of more than 100 guests?", median(quotes)


def quickest_runner(rng, folder):
    # Each runner has an odd number of known times, and none shares a time, so the medians differ.
    times = iter(rng.sample(range(45, 1500), 105))
    runners = rng.sample(["linux-small", "linux-large", "linux-arm", "macos", "windows", "windows-gpu"], 5)
    builds = [(runner, next(times)) for runner in runners for _ in range(21)]
    builds += [(runner, None) for runner, _ in rng.sample(builds, 14)]
    rng.shuffle(builds)
    records = [
        {"build": number, "project": rng.choice(TEAMS), "runner": runner, "elapsed_s": seconds}
        for number, (runner, seconds) in enumerate(builds, 2401)
    ]
    (folder / "builds.jsonl").write_text("".join(f"{json.dumps(record)}\n" for record in records))
    quickest, _ = min(grouped(builds, median), key=lambda pair: pair[1])
    return "Name the runner with the lowest median build time in builds.jsonl.", quickest


def no_expiry(rng, folder):
    stores = ["Fridge A", "Fridge B", "Freezer", "Cabinet"]
    reagents = [
        (rng.choice(stores), with_gaps(rng, 0.3, date(2026, 1, 1) + timedelta(rng.randrange(700)))) for _ in range(220)
    ]
    rows = [
        (
            f"RG{number:04}",
            store,
            with_gaps(rng, 0.15, f"L{rng.randint(10_000, 99_999)}"),
            f"{expiry:%d-%b-%Y}" if expiry else rng.choice(["", "", "unknown", "?"]),
        )
        for number, (store, expiry) in enumerate(reagents, 1)
    ]
    write_table(folder / "reagents.csv", ["Item code", "Storage location", "Lot", "Expiry"], rows)
    request = "By storage location, how many items in reagents.csv do we not have an expiry date for?"
    return request, grouped([(store, expiry is None) for store, expiry in reagents], sum)


def absent_timesheets(rng, folder):
    workers = rng.sample([f"{name} {town}" for name in PEOPLE for town in TOWNS], 32)
    late = rng.sample(workers, rng.randint(5, 8))
    rows = []
    for worker in workers:
        hours = [rng.choice([0, 16, 24, 30, 37.5, 37.5, 40, 40]) for _ in range(4)]
        for week in rng.sample(range(4), rng.randint(1, 2) if worker in late else 0):
            hours[week] = None
        rows.append((worker, *hours, with_gaps(rng, 0.75, rng.choice(["agency", "new starter"]))))
    header = ["Worker", "Wk 23", "Wk 24", "Wk 25", "Wk 26", "Comment"]
    write_workbook(folder / "timesheets.xlsx", [["Site hours, June"], [], header, *rows])
    return "Who in timesheets.xlsx has one or more weeks where the hours haven't been filled in?", late


def barcode_coverage(rng, folder):
    items = [
        (rng.choice(["active", "active", "archived"]), with_gaps(rng, 0.24, f"50{rng.randrange(10**11):011}"))
        for _ in range(260)
    ]
    rows = [
        (f"GC-{number}", rng.choice(["Seeds", "Tools", "Pots", "\\N"]), status, barcode or "\\N")
        for number, (status, barcode) in enumerate(items, 1001)
    ]
    write_table(folder / "garden_range.csv", ["item_ref", "aisle", "status", "barcode"], rows, separator="|")
    lacking = [barcode is None for status, barcode in items if status == "active"]
    return "garden_range.csv - what percentage of active items are missing their barcode?", 100 * mean(lacking)


def podcast_jump(rng, folder):
    changes = rng.sample(range(-700, 0), 14) + rng.sample(range(1, 1100), 17)
    rng.shuffle(changes)
    titles = rng.sample([f"{word} {town}" for word in ("Leaving", "Ghosts of", "Back to") for town in TOWNS], 32)
    rows = [
        (place + 1, title, f"{date(2024, 9, 3) + timedelta(weeks=place):%d %B %Y}", f"{plays:,}")
        for place, (title, plays) in enumerate(zip(titles, accumulate(changes, initial=11_300), strict=True))
    ]
    write_table(folder / "podcast.csv", ["Ep.", "Title", "Published", "Downloads"], rows[::-1])
    request = "Title of the episode in podcast.csv that beat the previous episode by the largest number of downloads?"
    return request, titles[1 + changes.index(max(changes))]


def tram_headways(rng, folder):
    waits = [rng.choice([rng.randint(5, 12), rng.randint(5, 12), rng.randint(13, 26)]) for _ in range(58)]
    times = [datetime(2025, 4, 14, 6, 2) + timedelta(minutes=passed) for passed in accumulate(waits, initial=0)]
    rows = [(f"{time:%H:%M}", f"T{rng.randint(201, 224)}", rng.randint(0, 85)) for time in times]
    above = ["Stop: Market Street (inbound)", "Service day: 14 April 2025", ""]
    write_table(folder / "trams.csv", ["Departed", "Vehicle", "Boardings"], rows, above)
    request = "How many trams in trams.csv left more than 15 minutes after the tram before them?"
    return request, sum(wait > 15 for wait in waits)


def copier_pages(rng, folder):
    months = [f"{date(2025, month, 1):%B}" for month in range(1, 11)]
    pages = [rng.randint(2100, 9800) for _ in months[1:]]
    rows = [
        (month, f"{count:,}", rng.choice(PEOPLE))
        for month, count in zip(months, accumulate(pages, initial=rng.randint(140_000, 190_000)), strict=True)
    ]
    header = ["Month", "Counter at month end", "Checked by"]
    write_table(folder / "copier.tsv", header, rows, separator="\t", encoding="utf-16")
    request = "The page counter in copier.tsv never resets. How many pages did we print in each month, February on?"
    return request, list(zip(months[1:], pages, strict=True))


def empty_seats(rng, folder):
    shows = [(rng.randint(seats // 4, seats), seats) for seats in rng.choices([180, 420, 1150], k=44)]
    rows = [
        (
            f"{date(2025, 2, 1) + timedelta(number):%a %d %b}",
            rng.choice(["Macbeth", "Cabaret", "The Seagull"]),
            f"{sold:,} of {seats:,}{' (sold out)' * (sold == seats)}",
        )
        for number, (sold, seats) in enumerate(shows)
    ]
    write_table(folder / "box_office.csv", ["Performance", "Production", "Seats sold"], rows)
    request = "Across all the performances in box_office.csv, how many seats went unsold?"
    return request, sum(seats - sold for sold, seats in shows)


def large_uploads(rng, folder):
    sizes = [f"{size} KB" for size in rng.sample(range(12, 990), 16)]
    sizes += [f"{tenths / 10:g} MB" for tenths in rng.sample(range(11, 2400), 13)]
    large = [f"{size} MB" for size in rng.sample(range(270, 990), 4)]
    large += [f"{tenths / 10:g} GB" for tenths in rng.sample(range(11, 60), 3)]
    sizes = rng.sample(sizes + large, len(sizes + large))
    names = rng.sample(
        [f"{team}_{kind}.zip" for team in TEAMS for kind in ("scans", "photos", "decks", "old")], len(sizes)
    )
    rows = [(name, rng.choice(PEOPLE), size) for name, size in zip(names, sizes, strict=True)]
    write_workbook(folder / "shared_drive.xlsx", [["File name", "Uploaded by", "Size"], *rows])
    request = "I need the names of the files listed in shared_drive.xlsx that are bigger than 250 MB"
    return request, [name for name, _, size in rows if size in large]


def cottage_beds(rng, folder):
    cottages = [(rng.choice(["Coast", "Dales", "Lakes"]), rng.randint(2, 14)) for _ in range(57)]
    rows = [
        (
            f"HC{number}",
            region,
            f"{(sleeps + 1) // 2} bed, sleeps {sleeps}{rng.choice(['', '', ', 1 dog allowed', ', hot tub'])}",
            f"£{rng.randrange(390, 1900, 5):,}",
        )
        for number, (region, sleeps) in enumerate(cottages, 101)
    ]
    write_table(folder / "cottages.csv", ["Listing", "Region", "Details", "Per week"], rows)
    return "How many people can our cottages sleep in total in each region? (cottages.csv)", grouped(cottages, sum)


EVERYDAY = [
    loaf_moisture,
    hotel_expense,
    march_freight,
    shelter_stay,
    wedding_quote,
    quickest_runner,
    no_expiry,
    absent_timesheets,
    barcode_coverage,
]
HARD = [podcast_jump, tram_headways, copier_pages, empty_seats, large_uploads, cottage_beds]
