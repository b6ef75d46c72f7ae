"""A sixth set of model-written requests like those of about_tables.py.

There are three of each kind: means, medians, missing values, the row before, and text with numbers in it.
Where a request asks for the highest or the like, the values are drawn so that no seed gives a tie.
"""

import json
from datetime import date, timedelta
from itertools import accumulate
from statistics import mean, median

from about_tables_3 import with_comma, write_workbook
from invent import PEOPLE, TOWNS, grouped, moments, with_gaps, write_table


def interpreter_cost(rng, folder):
    languages = ["Polish", "Somali", "Urdu", "Tigrinya"]
    bookings = [(rng.choice(languages), with_gaps(rng, 0.12, rng.randint(4500, 135_000) / 100)) for _ in range(145)]
    rows = [
        (f"BK{number}", language, rng.choice(["in person", "video"]), f"£{cost:,.2f}" if cost else "awaiting invoice")
        for number, (language, cost) in enumerate(bookings, 6101)
    ]
    above = ["Interpreting services - spend by booking", ""]
    write_table(folder / "interpreters.csv", ["Booking ref", "Language", "Delivery", "Cost"], rows, above)
    request = "Using interpreters.csv, compare the languages on what a booking costs us on average."
    return request, grouped(bookings, mean)


def glaze_firing_gas(rng, folder):
    usual = {"Bisque": 140, "Glaze": 260, "Raku": 60}
    firings = [
        (kind, with_gaps(rng, 0.1, (usual[kind] + rng.randint(-30, 90)) / 10))
        for kind in rng.choices(list(usual), k=120)
    ]
    rows = [
        (f"{moment:%d.%m.%y}", rng.choice(PEOPLE), kind + rng.choice(["", "", "", " "]), gas and with_comma(gas))
        for moment, (kind, gas) in zip(moments(rng, len(firings), days=300), firings, strict=True)
    ]
    write_table(folder / "kiln_book.csv", ["Lit on", "Potter", "Firing", "Propane (kg)"], rows, separator=";")
    used = [gas for kind, gas in firings if kind == "Glaze" and gas]
    return "kiln_book.csv - mean kg of propane that a glaze firing burns?", mean(used)


def older_donors(rng, folder):
    donors = [(rng.randint(18, 69), with_gaps(rng, 0.1, rng.randint(118, 176))) for _ in range(135)]
    rows = [
        (f"DN{number}", age, rng.choice(["O+", "O-", "A+", "B+"]), level or "clotted")
        for number, (age, level) in enumerate(donors, 20_401)
    ]
    above = [["Blood drive screening"], ["Venue: Corfe village hall"], []]
    below = [[], ["Checked by the duty nurse"]]
    write_workbook(folder / "screening.xlsx", [*above, ["Donor no.", "Age", "Group", "Hb (g/L)"], *rows, *below])
    levels = [level for age, level in donors if age >= 50 and level]
    return "What's the average Hb among donors aged 50 and over in screening.xlsx?", mean(levels)


def guitar_asking(rng, folder):
    makes = ["Fender", "Gibson", "Ibanez", "Yamaha"]
    guitars = [(rng.choice(makes), with_gaps(rng, 0.12, rng.randrange(120, 3900, 5))) for _ in range(155)]
    rows = [
        (number, make, rng.choice(["mint", "good", "worn, plays well"]), f"${price:,}" if price else "Make an offer")
        for number, (make, price) in enumerate(guitars, 90_301)
    ]
    write_table(folder / "used_guitars.csv", ["Ad no", "Make", "Condition", "Asking"], rows, encoding="utf-8-sig")
    return "Median asking price, make by make, for the ads in used_guitars.csv", grouped(guitars, median)


def autumn_wings(rng, folder):
    usual = {"Blackcap": 700, "Chiffchaff": 550, "Redwing": 1130}
    birds = [
        (moment, species, with_gaps(rng, 0.12, (usual[species] + rng.randint(0, 95)) / 10))
        for moment, species in zip(moments(rng, 270, days=330), rng.choices(list(usual), k=270), strict=True)
    ]
    rows = [
        (f"AX{number}", f"{moment:%d/%m/%Y}", species, wing or "NA", rng.choice(["M", "F", "U"]))
        for number, (moment, species, wing) in enumerate(birds, 47_001)
    ]
    write_table(folder / "ringing.tsv", ["RING", "CAUGHT", "SPECIES", "WING_MM", "SEX"], rows, separator="\t")
    wings = [wing for moment, species, wing in birds if species == "Blackcap" and moment.month >= 8 and wing]
    request = "Take the blackcaps in ringing.tsv caught on or after 1 August 2025. What is their median wing length?"
    return request, median(wings)


def busiest_pitch(rng, folder):
    # Each pitch has an odd number of known counts, and none shares a count, so the medians differ.
    counts = iter(rng.sample(range(15, 420), 95))
    pitches = rng.sample(["Quayside", "Old Bridge", "Arcade", "Cathedral Steps", "Bandstand", "Fountain"], 5)
    shows = [(pitch, next(counts)) for pitch in pitches for _ in range(19)]
    shows += [(pitch, None) for pitch, _ in rng.sample(shows, 13)]
    rng.shuffle(shows)
    records = [
        {"slot": number, "act": rng.choice(["juggler", "magician", "fiddler"]), "pitch": pitch, "crowdSize": crowd}
        for number, (pitch, crowd) in enumerate(shows, 1)
    ]
    (folder / "buskers.json").write_text(json.dumps({"festival": "Hythe Fringe", "shows": records}, indent=2))
    busiest, _ = max(grouped(shows, median), key=lambda pair: pair[1])
    return "Which pitch in buskers.json draws the biggest median crowd?", busiest


def untranslated(rng, folder):
    screens, parts = ["login", "basket", "profile", "help", "orders", "alerts"], ["title", "hint", "save", "back"]
    keys = rng.sample([f"{screen}.{part}" for screen in screens for part in parts], 22)
    lacking = rng.sample(keys, rng.randint(4, 7))
    words = {
        "title": ("Overview", "Aperçu", "Overzicht"),
        "hint": ("Tap to edit", "Touchez pour modifier", "Tik om te bewerken"),
        "save": ("Save", "Enregistrer", "Opslaan"),
        "back": ("Back", "Retour", "Terug"),
    }
    rows = []
    for key in keys:
        english, french, dutch = words[key.split(".")[1]]
        dutch = rng.choice([None, None, "TODO"]) if key in lacking else dutch
        rows.append((key, english, with_gaps(rng, 0.2, french), dutch))
    header = ["String key", "English", "French", "Dutch"]
    write_workbook(folder / "app_strings.xlsx", [["Wording for release 4.2"], [], header, *rows])
    return "Send me the string keys in app_strings.xlsx that have no Dutch translation yet.", lacking


def ageless_burials(rng, folder):
    burials = [
        (rng.randint(1850, 1949), with_gaps(rng, 0.26, rng.choice([0, *[rng.randint(1, 94)] * 9]))) for _ in range(240)
    ]
    rows = [
        (
            f"{rng.choice('ABCD')}/{number}",
            with_gaps(rng, 0.1, rng.choice(TOWNS)),
            year,
            rng.choice(["", "", "not recorded", "--"]) if age is None else age,
        )
        for number, (year, age) in enumerate(burials, 1)
    ]
    above = ["St Anne's churchyard", "Transcribed from the parish register", ""]
    write_table(folder / "burials.csv", ["Grave", "Surname", "Year buried", "Age at death"], rows, above)
    request = "How many of the burials before 1900 in burials.csv give no age at death?"
    return request, sum(year < 1900 and age is None for year, age in burials)


def unknown_pipes(rng, folder):
    zones = ["Hilltop", "Riverside", "Old Town", "Docks"]
    pipes = [(rng.choice(zones), with_gaps(rng, 0.25, rng.choice(["cast iron", "PVC", "steel"]))) for _ in range(280)]
    rows = [
        (f"WM{number:05}", zone, material or rng.choice(["<Null>", "<Null>", ""]), rng.choice([100, 150, "<Null>"]))
        for number, (zone, material) in enumerate(pipes, 1)
    ]
    header = ["PIPE_ID", "SUPPLY_ZONE", "MATERIAL", "BORE_MM"]
    write_table(folder / "water_mains.csv", header, rows, separator="|")
    shares = grouped([(zone, 100 * (material is None)) for zone, material in pipes], mean)
    return "In each supply zone of water_mains.csv, for what percentage of the pipes is the material missing?", shares


def rating_slips(rng, folder):
    events = rng.sample([f"{town} {kind}" for town in TOWNS for kind in ("Open", "Congress", "Masters")], 24)
    changes = [-rng.randint(1, 45) for _ in range(7)] + [0, 0] + [rng.randint(1, 50) for _ in range(14)]
    rng.shuffle(changes)
    rows = [
        (f"{date(2023, 1, 14) + timedelta(weeks=5 * place):%b %d, %Y}", event, rng.choice([5, 7, 9]), rating)
        for place, (event, rating) in enumerate(zip(events, accumulate(changes, initial=1840), strict=True))
    ]
    write_table(folder / "chess.csv", ["Finished", "Tournament", "Games", "Rating after"], rows[::-1])
    request = "After which tournaments in chess.csv was my rating lower than after the one I'd played before it?"
    return request, [event for event, change in zip(events[1:], changes, strict=True) if change < 0]


def barometer_fall(rng, folder):
    steps = rng.sample(range(-48, 0), 22) + rng.sample(range(1, 60), 25)
    rng.shuffle(steps)
    rows = [
        (f"{10 + watch // 6}.09.2025 {watch % 6 * 4:02}:00", rng.choice(["SW", "W", "NW"]), with_comma(tenths / 10))
        for watch, tenths in enumerate(accumulate(steps, initial=10_020))
    ]
    above = ["Deck log, S/Y Marigold", ""]
    write_table(folder / "deck_log.csv", ["Entered", "Wind", "Barometer hPa"], rows, above, separator=";")
    request = "By how many hPa did the barometer fall in its sharpest drop from one entry to the next in deck_log.csv?"
    return request, -min(steps) / 10


def shawl_rounds(rng, folder):
    rounds = [f"Round {number}" for number in range(1, 13)]
    added = [rng.choice([0, 6, 8, 12, 16, 24]) for _ in rounds[1:]]
    rows = [
        (name, rng.choice(["cream", "moss", "rust"]), stitches)
        for name, stitches in zip(rounds, accumulate(added, initial=rng.choice([8, 12, 16])), strict=True)
    ]
    above = [["Circular shawl, centre panel"], []]
    below = [[], ["Block before measuring"]]
    write_workbook(folder / "shawl.xlsx", [*above, ["Step", "Yarn", "Stitch count"], *rows, *below])
    request = "For every step in shawl.xlsx after the first, how many stitches does it add to the step before?"
    return request, list(zip(rounds[1:], added, strict=True))


def heavy_fish(rng, folder):
    def spelled(ounces):
        return " ".join(f"{count}{unit}" for count, unit in zip(divmod(ounces, 16), ("lb", "oz"), strict=True) if count)

    weights = [rng.randint(6, 15) for _ in range(7)] + [rng.randint(16, 300) for _ in range(52)]
    weights += [160, 160, rng.randint(161, 175), rng.randint(161, 175)]
    rng.shuffle(weights)
    rows = [
        (rng.choice(PEOPLE), rng.randint(1, 30), rng.choice(["Carp", "Pike", "Barbel"]), spelled(ounces))
        for ounces in weights
    ]
    write_table(folder / "angling.tsv", ["Angler", "Peg", "Fish", "Weighed in at"], rows, separator="\t")
    return "Count the fish in angling.tsv that weighed more than 10 lb.", sum(ounces > 160 for ounces in weights)


def fabric_left(rng, folder):
    cloths = ["Linen", "Denim", "Tweed", "Velvet"]
    pieces = [
        (rng.choice(cloths), rng.choice([rng.randrange(25, 100, 5), rng.randrange(100, 1800, 10)])) for _ in range(56)
    ]
    rows = [
        (
            f"BOLT-{number}",
            cloth,
            (f"{length} cm" if length < 100 else f"{length / 100:g} m") + rng.choice(["", "", "", " (faded)"]),
        )
        for number, (cloth, length) in enumerate(pieces, 201)
    ]
    write_workbook(folder / "remnants.xlsx", [["Bolt", "Cloth", "Length left"], *rows])
    metres = grouped([(cloth, length / 100) for cloth, length in pieces], sum)
    return "Stocktake question: how many metres of each cloth are left in remnants.xlsx?", metres


def deep_discounts(rng, folder):
    cuts = rng.sample(range(5, 30), 17) + rng.sample(range(31, 70), 7) + [30]
    words = ["MAPLE", "OTTER", "COMET", "PIANO", "TULIP"]
    codes = rng.sample([f"{word}-{letter}" for word in words for letter in "ABCDEFGH"], len(cuts))
    offers = list(zip(codes, rng.sample(cuts, len(cuts)), strict=True))
    wordings = ["{cut}% off", "Save {cut}% on orders over £{spend}", "Spend £{spend}, get {cut}% off"]
    rows = [
        (code, rng.choice(wordings).format(cut=cut, spend=rng.randrange(20, 110, 10)), rng.randint(0, 900))
        for code, cut in offers
    ]
    write_table(folder / "vouchers.csv", ["Code", "Offer", "Times used"], rows, encoding="cp1252")
    request = "Which codes in vouchers.csv give a discount of at least 30%?"
    return request, [code for code, cut in offers if cut >= 30]


EVERYDAY = [
    interpreter_cost,
    glaze_firing_gas,
    older_donors,
    guitar_asking,
    autumn_wings,
    busiest_pitch,
    untranslated,
    ageless_burials,
    unknown_pipes,
]
HARD = [rating_slips, barometer_fall, shawl_rounds, heavy_fish, fabric_left, deep_discounts]
