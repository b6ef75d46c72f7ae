"""An eighth set of model-written requests like those of about_tables.py.

There are three of each kind: means, medians, missing values, the row before, and text with numbers in it.
Where a request asks for the highest or the like, the values are drawn so that no seed gives a tie.
"""

import json
from datetime import date, timedelta
from itertools import accumulate
from statistics import mean, median

from about_tables_3 import with_comma, write_workbook
from invent import PEOPLE, TOWNS, grouped, moments, with_gaps, write_table


def compost_heat(rng, folder):
    usual = {"Leaves": 380, "Food waste": 590, "Manure": 540, "Woodchip": 440}
    probes = [
        (feedstock, with_gaps(rng, 0.11, (usual[feedstock] + rng.randint(-70, 110)) / 10))
        for feedstock in rng.choices(list(usual), k=150)
    ]
    rows = [
        (f"{moment:%d.%m.%Y}", f"H{rng.randint(1, 40)}", feedstock, with_comma(heat) if heat else "probe fault")
        for moment, (feedstock, heat) in zip(moments(rng, len(probes), days=75), probes, strict=True)
    ]
    header = ["Probed on", "Heap", "Feedstock", "Core temp (°C)"]
    write_table(folder / "compost.csv", header, rows, ["Composting yard, probe round", ""], separator=";")
    return "I need the average core temperature reading per feedstock out of compost.csv", grouped(probes, mean)


def crown_fee(rng, folder):
    limits = {"Crown": 165_000, "Filling": 28_000, "Extraction": 42_000}
    visits = [
        (kind, with_gaps(rng, 0.1, rng.randint(limits[kind] // 3, limits[kind]) / 100))
        for kind in rng.choices(list(limits), k=130)
    ]
    rows = [
        (
            f"TX{number}",
            f"Dr {rng.choice(TOWNS)}",
            rng.choice([kind, kind, kind, kind.lower()]),
            f"£{fee:,.2f}" if fee else "to be confirmed",
        )
        for number, (kind, fee) in enumerate(visits, 5201)
    ]
    rows.append(("Practice total", "", "", f"£{sum(fee for _, fee in visits if fee):,.2f}"))
    write_table(folder / "dental.csv", ["Chart ref", "Dentist", "Treatment", "Fee"], rows, encoding="utf-8-sig")
    fees = [fee for kind, fee in visits if kind == "Crown" and fee]
    return "Going by dental.csv, what does the fee for a crown average out at?", mean(fees)


def shallow_boreholes(rng, folder):
    holes = [(rng.randrange(20, 165, 5), with_gaps(rng, 0.1, rng.randint(15, 620) / 10)) for _ in range(125)]
    rows = [
        (f"BH-{number}", rng.choice(["chalk", "sandstone", "gravel"]), depth, nitrate or "sample lost")
        for number, (depth, nitrate) in enumerate(holes, 301)
    ]
    above = [["Groundwater monitoring"], ["Spring round"], []]
    below = [[], ["Analysed by the county laboratory"]]
    header = ["Borehole", "Aquifer", "Depth (m)", "Nitrate (mg/L)"]
    write_workbook(folder / "boreholes.xlsx", [*above, header, *rows, *below])
    levels = [nitrate for depth, nitrate in holes if depth <= 80 and nitrate]
    return "For the boreholes in boreholes.xlsx that are no deeper than 80 m, work out the mean nitrate.", mean(levels)


def stud_fee(rng, folder):
    breeds = ["Arabian", "Connemara", "Hanoverian", "Friesian"]
    horses = [(rng.choice(breeds), with_gaps(rng, 0.12, rng.randrange(350, 9500, 25))) for _ in range(145)]
    rows = [
        (f"ST{number}", breed, rng.randint(2006, 2020), f"€{fee:,}" if fee else "on application")
        for number, (breed, fee) in enumerate(horses, 2101)
    ]
    write_table(folder / "stallions.csv", ["Register no", "Breed", "Foaled", "Stud fee"], rows, encoding="cp1252")
    return "stallions.csv - where does the median stud fee sit for each breed?", grouped(horses, median)


def storm_outages(rng, folder):
    cuts = [
        (moment, rng.choice(["Storm", "Cable strike", "Overload"]), with_gaps(rng, 0.12, rng.randint(8, 640)))
        for moment in moments(rng, 275, days=320)
    ]
    rows = [
        (f"F{number}", f"{moment:%d/%m/%Y}", rng.choice(TOWNS), cause, minutes or "not logged")
        for number, (moment, cause, minutes) in enumerate(cuts, 81_001)
    ]
    header = ["FAULT_REF", "TRIPPED", "SUBSTATION", "CAUSE", "MINS_OFF_SUPPLY"]
    write_table(folder / "outages.tsv", header, rows, separator="\t")
    lengths = [minutes for moment, cause, minutes in cuts if cause == "Storm" and moment.month >= 5 and minutes]
    request = "From 1 May 2025 onwards, what was the median minutes off supply for storm faults in outages.tsv?"
    return request, median(lengths)


def quietest_dishwasher(rng, folder):
    # Each brand has an odd number of known levels, and none shares a level, so the medians differ.
    levels = iter(rng.sample(range(380, 580), 105))
    brands = rng.sample(["Norvik", "Castell", "Brenna", "Ostara", "Halden", "Marlo"], 5)
    trials = [(brand, next(levels) / 10) for brand in brands for _ in range(21)]
    trials += [(brand, None) for brand, _ in rng.sample(trials, 12)]
    rng.shuffle(trials)
    records = [
        {"trial": number, "brand": brand, "placeSettings": rng.randint(9, 15), "noiseDb": level}
        for number, (brand, level) in enumerate(trials, 1)
    ]
    (folder / "dishwashers.json").write_text(json.dumps({"lab": "Goole test house", "trials": records}, indent=2))
    quietest, _ = min(grouped(trials, median), key=lambda pair: pair[1])
    return "Name the brand with the lowest median noise level in dishwashers.json.", quietest


def unsponsored_floats(rng, folder):
    themes = ["Dragon", "Galleon", "Castle", "Rocket", "Peacock", "Carousel", "Volcano", "Mermaid", "Windmill"]
    floats = rng.sample([f"{colour} {theme}" for colour in ("Golden", "Silver", "Scarlet") for theme in themes], 23)
    unsponsored = rng.sample(floats, rng.randint(4, 7))
    firms = [f"{town} {trade}" for town in TOWNS for trade in ("Motors", "Bakery", "Timber")]
    rows = [
        (
            name,
            rng.randint(4, 22),
            with_gaps(rng, 0.3, rng.choice(PEOPLE)),
            rng.choice([None, None, "TBA"]) if name in unsponsored else rng.choice(firms),
        )
        for name in floats
    ]
    header = ["Float", "Riders", "Driver", "Sponsor"]
    write_workbook(folder / "carnival.xlsx", [["Carnival procession entries"], [], header, *rows])
    return "Which floats are still without a sponsor, according to carnival.xlsx?", unsponsored


def frameless_bicycles(rng, folder):
    thefts = [
        (rng.choice(["road", "hybrid", "folding"]), with_gaps(rng, 0.28, f"WB{rng.randrange(100_000, 999_999)}"))
        for _ in range(250)
    ]
    rows = [
        (
            f"CR/{number}",
            kind,
            with_gaps(rng, 0.15, rng.choice(["black", "blue", "green", "white"])),
            frame or rng.choice(["", "", "not known", "-"]),
        )
        for number, (kind, frame) in enumerate(thefts, 4401)
    ]
    above = ["Cycle thefts reported to campus security", "Extract taken 3 October 2025", ""]
    write_table(folder / "stolen_bikes.csv", ["Crime ref", "Bike type", "Colour", "Frame number"], rows, above)
    request = "Count the hybrid bikes in stolen_bikes.csv that we haven't got a frame number for."
    return request, thefts.count(("hybrid", None))


def unreasoned_returns(rng, folder):
    ranges = ["Boots", "Trainers", "Sandals", "Slippers"]
    returns = [(rng.choice(ranges), with_gaps(rng, 0.24, rng.choice(["size", "faulty", "late"]))) for _ in range(285)]
    rows = [
        (number, footwear, rng.choice([38, 40, 42, 44, "NULL"]), reason or rng.choice(["NULL", "NULL", ""]))
        for number, (footwear, reason) in enumerate(returns, 730_001)
    ]
    write_table(folder / "shoe_returns.csv", ["rma", "product_line", "eu_size", "return_reason"], rows, separator="|")
    shares = grouped([(footwear, 100 * (reason is None)) for footwear, reason in returns], mean)
    return "What percent of each product line's returns in shoe_returns.csv came back with no reason given?", shares


def manuscript_cuts(rng, folder):
    changes = [-rng.randint(501, 2400) for _ in range(6)] + [-500] + [rng.randint(-499, 2600) for _ in range(17)]
    rng.shuffle(changes)
    drafts = [f"Draft {number}" for number in range(1, len(changes) + 2)]
    rows = [
        (draft, f"{date(2024, 1, 8) + timedelta(weeks=3 * place):%d %B %Y}", rng.choice(PEOPLE), f"{words:,}")
        for place, (draft, words) in enumerate(zip(drafts, accumulate(changes, initial=84_300), strict=True))
    ]
    write_table(folder / "manuscript.csv", ["Revision", "Saved", "Read by", "Word count"], rows[::-1])
    request = "Which revisions in manuscript.csv came out more than 500 words shorter than the previous draft?"
    return request, [draft for draft, change in zip(drafts[1:], changes, strict=True) if change < -500]


def glacier_loss(rng, folder):
    steps = rng.sample(range(-46, 0), 17) + rng.sample(range(1, 60), 9)
    rng.shuffle(steps)
    rows = [
        (1972 + 2 * place, rng.choice(["radar", "drilling"]), f"{with_comma(tenths / 10)} m")
        for place, tenths in enumerate(accumulate(steps, initial=1460))
    ]
    above = ["Upper basin, central station", ""]
    write_table(folder / "glacier.csv", ["Survey", "Method", "Ice thickness"], rows, above, separator=";")
    request = "What's the most ice thickness lost between two successive surveys in glacier.csv, in metres?"
    return request, -min(steps) / 10


def turnstile_entries(rng, folder):
    days = [f"Day {number}" for number in range(1, 14)]
    entries = [rng.choice([0, *[rng.randint(240, 2900)] * 7]) for _ in days[1:]]
    rows = [
        (day, rng.choice(PEOPLE), count)
        for day, count in zip(days, accumulate(entries, initial=rng.randint(51_000, 58_000)), strict=True)
    ]
    above = [["Ice rink, main turnstile"], []]
    below = [[], ["The counter is never reset"]]
    write_workbook(folder / "turnstile.xlsx", [*above, ["Season day", "Steward", "Counter at close"], *rows, *below])
    request = "The counter in turnstile.xlsx is cumulative. Show how many people came in on each day from Day 2 on."
    return request, list(zip(days[1:], entries, strict=True))


def big_jigsaws(rng, folder):
    sizes = [*rng.choices([250, 500, 750, 1000], k=18), *rng.choices([2000, 3000, 5000], k=5), 1500, 1500]
    names = rng.sample([f"{town} {view}" for town in TOWNS for view in ("at Dusk", "in Snow", "Fair")], len(sizes))
    puzzles = list(zip(names, rng.sample(sizes, len(sizes)), strict=True))
    wordings = ["{count:,} pieces, ages {age}+", "Ages {age}+, {count} pcs", "{count}-piece, wooden"]
    rows = [
        (name, rng.choice(wordings).format(count=count, age=rng.choice([8, 12, 14])), rng.randint(1, 40))
        for name, count in puzzles
    ]
    write_table(folder / "jigsaws.csv", ["Title", "On the box", "In stock"], rows)
    request = "A customer wants a puzzle of at least 1,500 pieces. Which titles in jigsaws.csv fit?"
    return request, [name for name, count in puzzles if count >= 1500]


def spice_weight(rng, folder):
    spices = ["Cumin", "Paprika", "Turmeric", "Cinnamon"]
    packs = [(rng.choice(spices), rng.choice([100, 250, 400, 750, 1000, 1500, 5000, 12_500])) for _ in range(57)]
    rows = [
        (
            f"LOT{number}",
            spice,
            (f"{grams}g" if grams < 1000 else f"{grams / 1000:g} kg") + rng.choice(["", "", "", " (organic)"]),
        )
        for number, (spice, grams) in enumerate(packs, 501)
    ]
    write_workbook(folder / "spice_delivery.xlsx", [["Lot", "Spice", "Net weight"], *rows])
    kilos = grouped([(spice, grams / 1000) for spice, grams in packs], sum)
    return "In kilograms, how much of each spice arrived altogether? See spice_delivery.xlsx.", kilos


def matured_cheeses(rng, folder):
    ages = [*rng.choices(range(2, 18), k=28), *[12] * 7, 18, 18, *rng.sample(range(19, 24), 4)]
    ages += [12 * rng.randint(2, 5) for _ in range(rng.randint(9, 16))]
    rng.shuffle(ages)
    rows = [
        (
            f"WH-{number}",
            rng.choice(["Cheddar", "Gouda", "Comte", "Pecorino"]),
            (f"{age} months" if age % 12 else f"{age // 12} year{'s' * (age > 12)}")
            + rng.choice(["", "", " (in cave)"]),
        )
        for number, age in enumerate(ages, 611)
    ]
    write_table(folder / "cheese_wheels.tsv", ["Wheel", "Cheese", "Matured for"], rows, separator="\t")
    request = "How many wheels in cheese_wheels.tsv have been matured for longer than 18 months?"
    return request, sum(age > 18 for age in ages)


EVERYDAY = [
    compost_heat,
    crown_fee,
    shallow_boreholes,
    stud_fee,
    storm_outages,
    quietest_dishwasher,
    unsponsored_floats,
    frameless_bicycles,
    unreasoned_returns,
]
HARD = [manuscript_cuts, glacier_loss, turnstile_entries, big_jigsaws, spice_weight, matured_cheeses]
