"""Model-written requests about untidy tables. Each function writes into `folder`, and returns a request and its answer.

An answer is computed from the values as they were drawn, before they are written out in a file's own way.
"""

import gzip
import json
from collections import Counter
from datetime import date, timedelta
from itertools import pairwise
from statistics import mean, median, stdev

import openpyxl
from invent import PEOPLE, TEAMS, TOWNS, grouped, moments, with_gaps, write_table


def mean_age(rng, folder):
    riders = [(rng.choice([1, 2, 3]), with_gaps(rng, 0.2, rng.randint(2, 74))) for _ in range(320)]
    rows = [
        (number, cabin, rng.choice("FM"), age, rng.randint(700, 9000) / 100)
        for number, (cabin, age) in enumerate(riders, 1)
    ]
    write_table(folder / "ferry.csv", ["PassengerId", "Class", "Sex", "Age", "Fare"], rows)
    ages = [age for cabin, age in riders if cabin == 2 and age is not None]
    return "What is the mean age of the passengers of class 2 in ferry.csv?", mean(ages)


def median_salary(rng, folder):
    staff = [(rng.choice(TEAMS[:4]), with_gaps(rng, 0.1, rng.randrange(41_000, 140_000, 250))) for _ in range(90)]
    rows = [(f"E{number:04}", team, f"${pay:,}" if pay else "N/A") for number, (team, pay) in enumerate(staff, 1)]
    above = ["Compensation review (confidential)", "Exported 3 March 2025", ""]
    write_table(folder / "pay.csv", ["Employee", "Department", "Base Salary"], rows, above)
    return "median base salary by department in pay.csv", grouped(staff, median)


def missing_emails(rng, folder):
    rows = [
        (
            number,
            name,
            with_gaps(rng, 0.25, f"{name.lower()}{number}@example.org"),
            with_gaps(rng, 0.4, rng.choice(TOWNS)),
        )
        for number, name in enumerate(rng.choices(PEOPLE, k=140), 1001)
    ]
    write_table(folder / "members.csv", ["Member No", "First name", "Email", "Town"], rows)
    return "How many members in members.csv have no email address?", sum(row[2] is None for row in rows)


def share_unanswered(rng, folder):
    scores = [with_gaps(rng, 0.3, rng.randint(0, 10)) for _ in range(200)]
    rows = [
        (f"R{number}", rng.choice(["web", "phone"]), "NA" if score is None else score)
        for number, score in enumerate(scores)
    ]
    write_table(folder / "survey.tsv", ["respondent", "channel", "score"], rows, separator="\t")
    return "In survey.tsv, what percentage of the respondents gave no score?", 100 * scores.count(None) / len(scores)


def biggest_rise(rng, folder):
    days = [date(2025, 2, 1) + timedelta(number) for number in range(45)]
    closes = [rng.randint(9000, 13_000) / 100 for _ in days]
    rows = [(day, close, f"{rng.randint(100_000, 900_000):,}") for day, close in zip(days, closes, strict=True)]
    write_table(folder / "quotes.csv", ["Date", "Close", "Volume"], rows[::-1])  # newest first, as brokers export
    rise = max(after - before for before, after in pairwise(closes))
    return "What is the largest increase of the close over the previous day in quotes.csv?", rise


def meter_use(rng, folder):
    months, reading, rows = [f"2024-{month:02}-28" for month in range(1, 10)], 48_200, []
    for month in months:
        rows.append((month, reading := reading + rng.randint(180, 420)))
    write_table(folder / "meter.csv", ["Read on", "Reading (kWh)"], [(day, f"{value:,}") for day, value in rows])
    used = [(day, value - before) for (_, before), (day, value) in pairwise(rows)]
    request = "For each date in meter.csv but the first, give the reading minus the reading of the row before"
    return request, used


def listed_before(rng, folder):
    clubs = rng.sample([f"{town} {kind}" for town in TOWNS for kind in ("Rovers", "United", "Athletic")], 12)
    rows = [
        (1998 + place, club, f"{rng.randint(1, 4)}-0", f"{rng.randint(8000, 41_000):,}")
        for place, club in enumerate(clubs)
    ]
    write_table(folder / "cup.csv", ["Year", "Winner", "Score", "Attendance"], rows)
    place = rng.randint(3, 10)
    return f"In cup.csv, which winner comes just before {clubs[place]}?", clubs[place - 1]


def footnoted_total(rng, folder):
    counts = [rng.randint(1200, 95_000) for _ in TOWNS]
    marks = ["[1]", " (est.)", "[2]", "", "*"]
    rows = [
        (town, f"{count:,}{marks[place % 5]}", rng.randint(12, 90))
        for place, (town, count) in enumerate(zip(TOWNS, counts, strict=True))
    ]
    write_table(folder / "towns.csv", ["Town", "Population", "Area km2"], rows)
    return "What is the total population of the towns in towns.csv?", sum(counts)


def long_films(rng, folder):
    films = [(f"{rng.choice(PEOPLE)} in {town}", rng.randint(78, 170)) for town in TOWNS]
    cuts = ["", " (director's cut)", "", " (restored)"]
    rows = [
        (title, rng.randint(1961, 2019), f"{length} min{cuts[place % 4]}")
        for place, (title, length) in enumerate(films)
    ]
    write_table(folder / "films.csv", ["Title", "Released", "Runtime"], rows)
    return "Which films in films.csv have a runtime of more than 120 minutes?", [
        title for title, length in films if length > 120
    ]


def workbook_mean(rng, folder):
    book = openpyxl.Workbook()
    book.active.append(["Clinic waiting times, spring"])
    book.active.append([])
    book.active.append(["Visit", "Clinic", "Wait (minutes)"])
    visits = [(rng.choice(TOWNS[:3]), with_gaps(rng, 0.15, rng.randint(3, 95))) for _ in range(75)]
    for number, (clinic, wait) in enumerate(visits, 1):
        book.active.append([number, clinic, "-" if wait is None else wait])
    book.save(folder / "waits.xlsx")
    return "Average wait for each clinic in waits.xlsx", grouped(visits, mean)


def german_median(rng, folder):
    flats = [(rng.randint(1, 4), with_gaps(rng, 0.1, rng.randint(45_000, 230_000) / 100)) for _ in range(70)]
    marks = str.maketrans(",.", ".,")
    rows = [
        (f"W-{number}", rooms, rent and f"{rent:,.2f} €".translate(marks)) for number, (rooms, rent) in enumerate(flats)
    ]
    write_table(folder / "mieten.csv", ["Wohnung", "Zimmer", "Miete"], rows, separator=";", encoding="cp1252")
    rents = [rent for rooms, rent in flats if rooms >= 3 and rent]
    return "In mieten.csv, what is the median Miete of the flats with at least 3 Zimmer?", median(rents)


def cost_report(rng, folder):
    products = ["AmazonEC2", "AmazonS3", "AmazonRDS", "AWSLambda", "AmazonSNS", "AWSGlue", "AmazonEKS"]
    lines = [(rng.choice(products), rng.randint(1, 900_000) / 10_000) for _ in range(600)]
    spare = [f"product/attribute{number}" for number in range(60)]
    header = ["identity/LineItemId", *spare, "lineItem/ProductCode", "lineItem/UsageAmount", "lineItem/UnblendedCost"]
    rows = [
        (f"li{number:x}z", *rng.choices(["", "a", "b"], k=60), product, rng.randint(1, 99), cost)
        for number, (product, cost) in enumerate(lines)
    ]
    write_table(plain := folder / "report.csv", header, rows)
    (folder / "report.csv.gz").write_bytes(gzip.compress(plain.read_bytes()))
    plain.unlink()
    dearest = sorted(grouped(lines, sum), key=lambda pair: -pair[1])[:3]
    return "The 3 product codes with the highest total unblended cost in report.csv.gz, with that total", dearest


def above_average(rng, folder):
    yields = [with_gaps(rng, 0.12, rng.randint(310, 980) / 100) for _ in range(110)]
    rows = [
        (f"plot {number}", rng.choice(["clay", "loam", "sand"]), "n/a" if one is None else one)
        for number, one in enumerate(yields)
    ]
    write_table(folder / "harvest.csv", ["Plot", "Soil", "Yield t/ha"], rows)
    known = [one for one in yields if one is not None]
    return "How many plots in harvest.csv have a yield above the average yield?", sum(
        one > mean(known) for one in known
    )


def latency_spread(rng, folder):
    calls = [
        (moment, rng.choice(["/cart", "/pay"]), with_gaps(rng, 0.1, rng.randint(20, 900)))
        for moment in moments(rng, 150, 2)
    ]
    records = [{"time": moment.isoformat(), "route": route} | ({"ms": ms} if ms else {}) for moment, route, ms in calls]
    (folder / "calls.jsonl").write_text("".join(f"{json.dumps(record)}\n" for record in records))
    times = [ms for _, route, ms in calls if route == "/pay" and ms]
    return "Sample standard deviation of ms for the route /pay in calls.jsonl", stdev(times)


def busiest_month(rng, folder):
    loans = moments(rng, 260, days=180)
    most = Counter(moment.month for moment in loans).most_common(1)[0][1]
    rows = [(f"{moment:%d/%m/%Y}", f"{rng.randrange(10**6):07}", rng.choice(PEOPLE)) for moment in loans]
    write_table(folder / "loans.csv", ["Lent on", "Barcode", "Borrower"], rows, encoding="utf-8-sig")
    return "How many loans were made in the busiest month in loans.csv?", most


EVERYDAY = [mean_age, median_salary, missing_emails, share_unanswered, workbook_mean, german_median, latency_spread]
HARD = [biggest_rise, meter_use, listed_before, footnoted_total, long_films, cost_report, above_average, busiest_month]
