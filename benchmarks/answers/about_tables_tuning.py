"""Model-written requests like those of about_tables.py. Choices are made on these, so that those stay a fair test."""

from datetime import date, timedelta
from itertools import pairwise
from statistics import mean, median

from invent import PEOPLE, TOWNS, grouped, with_gaps, write_table


def mean_power(rng, folder):
    cars = [(rng.choice(["Europe", "Japan", "USA"]), with_gaps(rng, 0.1, rng.randint(48, 230))) for _ in range(150)]
    rows = [
        (f"model {number}", origin, power or "", rng.randint(11, 44)) for number, (origin, power) in enumerate(cars)
    ]
    write_table(folder / "cars.csv", ["name", "origin", "horsepower", "mpg"], rows)
    return "mean horsepower per origin in cars.csv", grouped(cars, mean)


def median_price(rng, folder):
    homes = [
        (rng.choice(["flat", "house"]), with_gaps(rng, 0.1, rng.randrange(90_000, 700_000, 500))) for _ in range(85)
    ]
    rows = [(f"{number} High Street", kind, price and f"£{price:,}") for number, (kind, price) in enumerate(homes, 1)]
    write_table(folder / "homes.csv", ["Address", "Property Type", "Sale Price"], rows, ["Sales register", ""])
    prices = [price for kind, price in homes if kind == "house" and price]
    return "What is the median sale price of a house in homes.csv?", median(prices)


def gaps_by_station(rng, folder):
    readings = [(rng.choice(TOWNS[:4]), with_gaps(rng, 0.3, rng.randint(0, 300) / 10)) for _ in range(180)]
    rows = [(station, date(2025, 1, 1) + timedelta(number), rain) for number, (station, rain) in enumerate(readings)]
    write_table(folder / "rain.csv", ["station", "date", "rain_mm"], rows)
    gaps = [(station, 1) for station, rain in readings if rain is None]
    return "Count the missing rain_mm values of each station in rain.csv", grouped(gaps, sum)


def years_of_growth(rng, folder):
    years = [(year, rng.randint(20_000, 90_000)) for year in range(2004, 2020)]
    write_table(folder / "museum.csv", ["Year", "Visitors"], [(year, f"{count:,}") for year, count in years])
    grew = [year for (_, before), (year, count) in pairwise(years) if count > before]
    return "Which years in museum.csv had more visitors than the year before?", grew


def steepest_drop(rng, folder):
    weeks = [(week, rng.randint(500, 4000)) for week in range(1, 27)]
    write_table(folder / "depot.csv", ["Week", "Pallets in stock"], rng.sample(weeks, len(weeks)))
    _, week = min((count - before, week) for (_, before), (week, count) in pairwise(weeks))
    return "In which week did the pallets in stock in depot.csv drop most from the previous week?", week


def next_runner(rng, folder):
    runners = rng.sample(PEOPLE, 10)
    rows = [
        (place, name, rng.choice(TOWNS), f"2:{10 + 2 * place}:{rng.randint(10, 59)}")
        for place, name in enumerate(runners, 1)
    ]
    write_table(folder / "race.csv", ["Place", "Runner", "Club", "Time"], rows)
    return f"Who finished right after {runners[4]} in race.csv?", runners[5]


def mean_height(rng, folder):
    heights = [rng.randint(95, 420) for _ in TOWNS]
    rows = [
        (f"{town} Tower", f"{height} m ({round(height * 3.281):,} ft)")
        for town, height in zip(TOWNS, heights, strict=True)
    ]
    write_table(folder / "towers.csv", ["Building", "Height"], rows)
    return "Average height in metres of the buildings in towers.csv", mean(heights)


def large_grounds(rng, folder):
    seats = [rng.randrange(4000, 60_000, 7) for _ in TOWNS]
    notes = ["", " (seated)", "[a]"]
    rows = [
        (f"{town} Park", f"{count:,}{notes[place % 3]}")
        for place, (town, count) in enumerate(zip(TOWNS, seats, strict=True))
    ]
    write_table(folder / "grounds.csv", ["Stadium", "Capacity"], rows)
    return "How many stadiums in grounds.csv have a capacity over 25000?", sum(count > 25_000 for count in seats)


def best_mean_mark(rng, folder):
    marks = [
        (rng.choice(["Art", "Biology", "History", "Latin"]), with_gaps(rng, 0.15, rng.randint(30, 99)))
        for _ in range(120)
    ]
    rows = [(rng.choice(PEOPLE), subject, "-" if mark is None else mark) for subject, mark in marks]
    write_table(folder / "marks.csv", ["Pupil", "Subject", "Final Mark"], rows, separator=";")
    best, _ = max(grouped(marks, mean), key=lambda pair: pair[1])
    return "Which subject in marks.csv has the highest average final mark?", best


def range_of_fees(rng, folder):
    fees = [with_gaps(rng, 0.2, rng.randint(500, 30_000) / 100) for _ in range(60)]
    rows = [
        (f"C{number}", rng.choice(TOWNS), "n/a" if fee is None else f"${fee:.2f}") for number, fee in enumerate(fees)
    ]
    write_table(folder / "courses.csv", ["Course", "Venue", "Fee"], rows)
    known = [fee for fee in fees if fee is not None]
    return "What is the difference between the highest and the lowest fee in courses.csv?", max(known) - min(known)


EVERYDAY = [mean_power, median_price, gaps_by_station, best_mean_mark, range_of_fees]
HARD = [years_of_growth, steepest_drop, next_runner, mean_height, large_grounds]
