"""A tenth set of model-written requests like those of about_tables.py.

There are three of each kind: means, medians, missing values, the row before, and text with numbers in it.
Where a request asks for the highest or the like, the values are drawn so that no seed gives a tie.
"""

import json
from datetime import date, timedelta
from itertools import accumulate
from statistics import mean, median

from about_tables_3 import with_comma, write_workbook
from invent import PEOPLE, TOWNS, grouped, moments, with_gaps, write_table


def fleece_fineness(rng, folder):
    usual = {"White": 205, "Fawn": 228, "Grey": 251, "Black": 274}
    fleeces = [
        (shade, with_gaps(rng, 0.11, (usual[shade] + rng.randint(-35, 50)) / 10))
        for shade in rng.choices(list(usual), k=152)
    ]
    rows = [
        (f"{moment:%d.%m.%Y}", rng.choice(PEOPLE), shade, with_comma(microns) if microns else "too matted")
        for moment, (shade, microns) in zip(moments(rng, len(fleeces), days=140), fleeces, strict=True)
    ]
    header = ["Tested", "Shearer", "Shade", "Fibre diameter (µm)"]
    write_table(folder / "alpaca_fleeces.csv", header, rows, ["Alpaca breeders' fibre tests", ""], separator=";")
    return "Shade by shade, what's the average fibre diameter in alpaca_fleeces.csv?", grouped(fleeces, mean)


def granite_price(rng, folder):
    limits = {"Granite": 540_000, "Oak": 190_000, "Laminate": 85_000}
    orders = [
        (material, with_gaps(rng, 0.1, rng.randint(limits[material] // 4, limits[material]) / 100))
        for material in rng.choices(list(limits), k=132)
    ]
    rows = [
        (
            f"KW{number}",
            rng.choice(PEOPLE),
            rng.choice([material, material, material, material.lower()]),
            f"€{price:,.2f}" if price else "not priced yet",
        )
        for number, (material, price) in enumerate(orders, 7301)
    ]
    rows.append(("Whole order book", "", "", f"€{sum(price for _, price in orders if price):,.2f}"))
    write_table(folder / "worktops.csv", ["Order", "Fitter", "Material", "Fitted price"], rows, encoding="utf-8-sig")
    prices = [price for material, price in orders if material == "Granite" and price]
    return "Looking only at granite in worktops.csv, what do you get for the mean fitted price?", mean(prices)


def old_seed(rng, folder):
    packets = [(rng.randint(1, 20), with_gaps(rng, 0.1, rng.randint(310, 985) / 10)) for _ in range(126)]
    rows = [
        (f"AC-{number}", rng.choice(["barley", "lentil", "flax"]), years, share or "test spoiled")
        for number, (years, share) in enumerate(packets, 801)
    ]
    above = [["Seed bank viability trial"], ["Cold store 2"], []]
    below = [[], ["Sown on damp filter paper"]]
    header = ["Accession", "Crop", "Years stored", "Germination (%)"]
    write_workbook(folder / "seed_bank.xlsx", [*above, header, *rows, *below])
    shares = [share for years, share in packets if years >= 10 and share]
    request = "seed_bank.xlsx: average germination percentage for accessions stored ten years or longer, please."
    return request, mean(shares)


def costume_deposit(rng, folder):
    periods = ["Tudor", "Regency", "Victorian", "Art Deco"]
    gowns = [(rng.choice(periods), with_gaps(rng, 0.12, rng.randrange(80, 2600, 5))) for _ in range(146)]
    rows = [
        (f"CS{number}", period, rng.choice(["S", "M", "L"]), f"£{deposit:,}" if deposit else "ask wardrobe")
        for number, (period, deposit) in enumerate(gowns, 4101)
    ]
    write_table(folder / "costume_hire.csv", ["Hanger", "Period", "Size", "Deposit"], rows, encoding="cp1252")
    return "Get me the median deposit for every period in costume_hire.csv.", grouped(gowns, median)


def diesel_spills(rng, folder):
    spills = [
        (moment, rng.choice(["Diesel", "Slurry", "Solvent"]), with_gaps(rng, 0.12, rng.randint(5, 950)))
        for moment in moments(rng, 272, days=335)
    ]
    rows = [
        (f"P{number}", f"{moment:%d/%m/%Y}", rng.choice(TOWNS), substance, litres or "no estimate")
        for number, (moment, substance, litres) in enumerate(spills, 47_001)
    ]
    header = ["INCIDENT_ID", "REPORTED", "PARISH", "SUBSTANCE", "LITRES_SPILT"]
    write_table(folder / "spills.tsv", header, rows, separator="\t")
    sizes = [litres for moment, kind, litres in spills if kind == "Diesel" and 4 <= moment.month <= 9 and litres]
    request = "Using spills.tsv, find the median litres of diesel spills reported April through September 2025."
    return request, median(sizes)


def strongest_glue(rng, folder):
    # Each adhesive has an odd number of known loads, and none shares a load, so the medians differ.
    loads = iter(rng.sample(range(900, 4200, 5), 105))
    adhesives = rng.sample(["Gripfast", "Bondwell", "Tenax", "Holdall", "Limpet", "Ironseal"], 5)
    joints = [(adhesive, next(loads)) for adhesive in adhesives for _ in range(21)]
    joints += [(adhesive, None) for adhesive, _ in rng.sample(joints, 12)]
    rng.shuffle(joints)
    records = [
        {"joint": number, "adhesive": adhesive, "cureHours": rng.choice([12, 24, 48]), "breakingLoadN": load}
        for number, (adhesive, load) in enumerate(joints, 1)
    ]
    (folder / "glue_joints.json").write_text(json.dumps({"rig": "Tensile bench B", "joints": records}, indent=2))
    strongest, _ = max(grouped(joints, median), key=lambda pair: pair[1])
    return "Which adhesive comes top on median breaking load in glue_joints.json? Just the name.", strongest


def no_marshal(rng, folder):
    stages = ["Bridge", "Crossroads", "Summit"]
    points = rng.sample([f"{town} {stage}" for town in TOWNS for stage in stages], 24)
    unmanned = rng.sample(points, rng.randint(4, 7))
    rows = [
        (
            point,
            rng.randint(2, 9),
            with_gaps(rng, 0.3, f"Channel {rng.randint(1, 8)}"),
            rng.choice([None, None, "TBC"]) if point in unmanned else rng.choice(PEOPLE),
        )
        for point in points
    ]
    header = ["Checkpoint", "Barriers", "Radio", "Marshal"]
    write_workbook(folder / "rally_checkpoints.xlsx", [["Vintage tractor rally, route plan"], [], header, *rows])
    return "List the checkpoints in rally_checkpoints.xlsx where we've yet to put a marshal's name down.", unmanned


def unattributed_coins(rng, folder):
    coins = [
        (rng.choice(["silver", "bronze", "gold"]), with_gaps(rng, 0.27, rng.choice(["Trier", "Lyon", "Arles"])))
        for _ in range(252)
    ]
    rows = [
        (
            f"H/{number}",
            metal,
            with_gaps(rng, 0.15, rng.randint(12, 31)),
            mint or rng.choice(["", "", "not recorded", "--"]),
        )
        for number, (metal, mint) in enumerate(coins, 2201)
    ]
    above = ["Roman coin hoard, working catalogue", "As at 14 August 2025", ""]
    write_table(folder / "coin_hoard.csv", ["Find no", "Metal", "Width (mm)", "Mint"], rows, above)
    return "How many bronze coins in coin_hoard.csv lack a mint?", coins.count(("bronze", None))


def unweighed_skips(rng, folder):
    wastes = ["Rubble", "Timber", "Soil", "Plasterboard"]
    skips = [(rng.choice(wastes), with_gaps(rng, 0.23, rng.randrange(300, 7800, 20))) for _ in range(290)]
    rows = [
        (number, waste, rng.choice([4, 6, 8, 12, "#N/A"]), kilos or rng.choice(["#N/A", "#N/A", ""]))
        for number, (waste, kilos) in enumerate(skips, 360_001)
    ]
    write_table(folder / "skip_pickups.csv", ["pickup_no", "waste_type", "skip_yards", "net_kg"], rows, separator="|")
    shares = grouped([(waste, 100 * (kilos is None)) for waste, kilos in skips], mean)
    return "Split skip_pickups.csv by waste type and tell me the percentage of pickups with no net weight.", shares


def bat_declines(rng, folder):
    changes = [-rng.randint(101, 190) for _ in range(6)] + [-100] + [rng.randint(-99, 210) for _ in range(17)]
    rng.shuffle(changes)
    sheets = [f"EC-{number}" for number in rng.sample(range(100, 1000), len(changes) + 1)]
    rows = [
        (sheet, f"{date(2025, 4, 9) + timedelta(weeks=place):%d %b %Y}", rng.choice(PEOPLE), f"{bats:,}")
        for place, (sheet, bats) in enumerate(zip(sheets, accumulate(changes, initial=3150), strict=True))
    ]
    write_table(folder / "bat_roost.csv", ["Sheet ref", "Evening", "Counted by", "Bats seen"], rows[::-1])
    request = "In bat_roost.csv, find the sheet refs where bats seen were down by over 100 on the count a week earlier."
    return request, [sheet for sheet, change in zip(sheets[1:], changes, strict=True) if change < -100]


def crack_widening(rng, folder):
    steps = rng.sample(range(1, 28), 15) + rng.sample(range(-34, 0), 8)
    rng.shuffle(steps)
    rows = [
        (2001 + place, rng.choice(["callipers", "tell-tale"]), f"{with_comma(tenths / 10)} mm")
        for place, tenths in enumerate(accumulate(steps, initial=260))
    ]
    above = ["Castle keep, north wall monitoring", ""]
    write_table(folder / "wall_crack.csv", ["Inspection", "Gauge", "Crack width"], rows, above, separator=";")
    request = "How many mm did the crack in wall_crack.csv widen by in its largest year-on-year increase?"
    return request, max(steps) / 10


def franking_spend(rng, folder):
    months = ["January", "February", "March", "April", "May", "June", "July", "August", "September", "October"]
    spends = [rng.choice([0, *[rng.randint(4500, 39_000)] * 7]) for _ in months[1:]]
    totals = accumulate(spends, initial=rng.randint(610_000, 780_000))
    rows = [(month, rng.choice(PEOPLE), pence / 100) for month, pence in zip(months, totals, strict=True)]
    above = [["Post room franking machine, 2025"], []]
    below = [[], ["Noted on the last working day"]]
    write_workbook(folder / "franking.xlsx", [*above, ["Month", "Clerk", "Postage to date"], *rows, *below])
    request = "franking.xlsx only keeps a running total. What postage was used in each month, February to October?"
    return request, [(month, pence / 100) for month, pence in zip(months[1:], spends, strict=True)]


def waterproof_tents(rng, folder):
    heads = [*rng.choices([800, 1200, 2000, 2500], k=18), *rng.choices([4000, 5000, 10_000], k=5), 3000, 3000]
    names = rng.sample([f"{town} {shape}" for town in TOWNS for shape in ("Dome", "Tunnel", "Ridge")], len(heads))
    tents = list(zip(names, rng.sample(heads, len(heads)), strict=True))
    wordings = ["{head:,} mm waterproof, {doors} doors", "{doors} doors, waterproof to {head}mm", "{head} mm, taped"]
    rows = [
        (name, rng.choice(wordings).format(head=head, doors=rng.randint(2, 4)), f"£{rng.randint(70, 640)}")
        for name, head in tents
    ]
    write_table(folder / "tents.csv", ["Tent", "Flysheet", "RRP"], rows)
    request = "Shortlist the tents in tents.csv whose flysheet is rated 3,000 mm or better."
    return request, [name for name, head in tents if head >= 3000]


def oil_distilled(rng, folder):
    plants = ["Lavender", "Rosemary", "Peppermint", "Chamomile"]
    runs = [(rng.choice(plants), rng.choice([60, 180, 350, 720, 1000, 1400, 2250, 3600])) for _ in range(58)]
    rows = [
        (
            f"RUN{number}",
            plant,
            (f"{ml}ml" if ml < 1000 else f"{ml / 1000:g} L") + rng.choice(["", "", "", " (cloudy)"]),
        )
        for number, (plant, ml) in enumerate(runs, 701)
    ]
    write_workbook(folder / "still_runs.xlsx", [["Run", "Plant", "Oil collected"], *rows])
    litres = grouped([(plant, ml / 1000) for plant, ml in runs], sum)
    return "What's the total oil we got from each plant in still_runs.xlsx? Answer in litres.", litres


def long_quarantines(rng, folder):
    stays = [*rng.choices(range(2, 25), k=28), *[14] * 6, 25, 25, *rng.sample([26, 27, 29, 30, 31, 33], 4)]
    stays += [7 * rng.randint(4, 9) for _ in range(rng.randint(9, 16))]
    rng.shuffle(stays)
    rows = [
        (
            f"IMP-{number}",
            rng.choice(["Orchids", "Olive trees", "Vines", "Bonsai"]),
            (f"{days} days" if days % 7 else f"{days // 7} week{'s' * (days > 7)}")
            + rng.choice(["", "", " (under glass)"]),
        )
        for number, days in enumerate(stays, 531)
    ]
    write_table(folder / "plant_imports.tsv", ["Consignment", "Contents", "Quarantine"], rows, separator="\t")
    request = "Tell me how many consignments in plant_imports.tsv spent more than 25 days in quarantine."
    return request, sum(days > 25 for days in stays)


EVERYDAY = [
    fleece_fineness,
    granite_price,
    old_seed,
    costume_deposit,
    diesel_spills,
    strongest_glue,
    no_marshal,
    unattributed_coins,
    unweighed_skips,
]
HARD = [bat_declines, crack_widening, franking_spend, waterproof_tents, oil_distilled, long_quarantines]
