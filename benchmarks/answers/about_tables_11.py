"""An eleventh set of model-written requests like those of about_tables.py.

There are three of each kind: means, medians, missing values, the row before, and text with numbers in it.
Where a request asks for the highest or the like, the values are drawn so that no seed gives a tie.
"""

import json
from datetime import date, timedelta
from itertools import accumulate
from statistics import mean, median

from about_tables_3 import with_comma, write_workbook
from invent import PEOPLE, TOWNS, grouped, moments, with_gaps, write_table


def mushroom_crop(rng, folder):
    usual = {"Chestnut": 215, "Shiitake": 120, "Enoki": 85, "Portobello": 260}
    trays = [
        (strain, with_gaps(rng, 0.11, (usual[strain] + rng.randint(-40, 55)) / 10))
        for strain in rng.choices(list(usual), k=154)
    ]
    rows = [
        (f"{moment:%d.%m.%Y}", f"T{number}", strain, with_comma(kilos) if kilos else "scales down")
        for number, (moment, (strain, kilos)) in enumerate(zip(moments(rng, 154, days=95), trays, strict=True), 301)
    ]
    header = ["Picked on", "Tray", "Strain", "Crop (kg)"]
    write_table(folder / "mushroom_trays.csv", header, rows, ["Growing shed 3, picking sheet", ""], separator=";")
    return "whats the average crop off a tray for each strain in mushroom_trays.csv", grouped(trays, mean)


def motorhome_tow(rng, folder):
    limits = {"Motorhome": 168_000, "Hatchback": 39_000, "Motorbike": 24_000}
    tows = [
        (vehicle, with_gaps(rng, 0.1, rng.randint(limits[vehicle] // 4, limits[vehicle]) / 100))
        for vehicle in rng.choices(list(limits), k=127)
    ]
    rows = [
        (
            f"RC{number}",
            rng.choice([vehicle, vehicle, vehicle, vehicle.upper()]),
            rng.choice(TOWNS),
            f"£{charge:,.2f}" if charge else "with insurer",
        )
        for number, (vehicle, charge) in enumerate(tows, 8101)
    ]
    rows.append(("Sum of all tows", "", "", f"£{sum(charge for _, charge in tows if charge):,.2f}"))
    write_table(folder / "towing.csv", ["Docket", "Vehicle", "Towed to", "Tow charge"], rows, encoding="utf-8-sig")
    charges = [charge for vehicle, charge in tows if vehicle == "Motorhome" and charge]
    return "Someone's asked what towing a motorhome costs. Get me our average charge from towing.csv.", mean(charges)


def worn_batteries(rng, folder):
    packs = [(rng.randrange(100, 1050, 50), with_gaps(rng, 0.1, rng.randint(615, 992) / 10)) for _ in range(129)]
    rows = [
        (f"PK-{number}", rng.choice(["LFP", "NMC", "LCO"]), cycles, health or "no response")
        for number, (cycles, health) in enumerate(packs, 1401)
    ]
    above = [["Drone battery bench check"], ["Survey fleet"], []]
    below = [[], ["Rested for an hour before testing"]]
    header = ["Pack", "Chemistry", "Charge cycles", "Health (%)"]
    write_workbook(folder / "drone_packs.xlsx", [*above, header, *rows, *below])
    levels = [health for cycles, health in packs if cycles >= 600 and health]
    return "Packs with at least 600 charge cycles in drone_packs.xlsx - what is their mean health?", mean(levels)


def speaker_fee(rng, folder):
    topics = ["Leadership", "Sport", "Science", "Comedy"]
    speakers = [(rng.choice(topics), with_gaps(rng, 0.12, rng.randrange(400, 14_000, 50))) for _ in range(149)]
    rows = [
        (f"SP{number}", rng.choice(TOWNS), topic, f"€{fee:,}" if fee else "negotiable")
        for number, (topic, fee) in enumerate(speakers, 1101)
    ]
    header = ["Roster no", "Based in", "Topic", "Appearance fee"]
    write_table(folder / "after_dinner.csv", header, rows, encoding="cp1252")
    request = "I'm budgeting for a speaker. Can I see each topic's median appearance fee from after_dinner.csv?"
    return request, grouped(speakers, median)


def stroke_handovers(rng, folder):
    arrivals = [
        (moment, rng.choice(["Stroke", "Fall", "Chest pain"]), with_gaps(rng, 0.12, rng.randint(6, 190)))
        for moment in moments(rng, 274, days=325)
    ]
    rows = [
        (f"A{number}", f"{moment:%d/%m/%Y}", complaint, rng.choice(TOWNS), minutes or "not timed")
        for number, (moment, complaint, minutes) in enumerate(arrivals, 63_001)
    ]
    header = ["CAD_NO", "ARRIVED", "COMPLAINT", "CREW_BASE", "HANDOVER_MINS"]
    write_table(folder / "ambulances.tsv", header, rows, separator="\t")
    waits = [minutes for moment, kind, minutes in arrivals if kind == "Stroke" and moment.month <= 6 and minutes]
    return "ambulances.tsv, stroke arrivals in the first half of 2025: median handover minutes?", median(waits)


def fastest_loft(rng, folder):
    # Each loft has an odd number of known velocities, and none shares a velocity, so the medians differ.
    velocities = iter(rng.sample(range(850, 1750), 105))
    lofts = rng.sample(["Highfield", "Mill Lane", "Rookery", "Two Elms", "Gasworks", "Westview"], 5)
    birds = [(loft, next(velocities)) for loft in lofts for _ in range(21)]
    birds += [(loft, None) for loft, _ in rng.sample(birds, 12)]
    rng.shuffle(birds)
    records = [
        {"band": number, "loft": loft, "ageYears": rng.randint(1, 6), "velocityYpm": velocity}
        for number, (loft, velocity) in enumerate(birds, 52_001)
    ]
    (folder / "pigeon_race.json").write_text(json.dumps({"liberatedAt": "Kelso", "birds": records}, indent=2))
    fastest, _ = max(grouped(birds, median), key=lambda pair: pair[1])
    return "The cup goes to the loft with the highest median velocity. Who gets it, per pigeon_race.json?", fastest


def no_invigilator(rng, folder):
    subjects = ["Latin", "Physics", "Drama", "Music", "Biology", "History", "Spanish", "Economics", "Geology"]
    papers = rng.sample([f"{subject} {part}" for subject in subjects for part in ("I", "II", "III")], 24)
    uncovered = rng.sample(papers, rng.randint(4, 7))
    rows = [
        (
            paper,
            rng.randint(6, 140),
            rng.choice([None, None, "TBD"]) if paper in uncovered else rng.choice(PEOPLE),
            with_gaps(rng, 0.3, rng.choice(["Gym", "Library", "Annexe"])),
        )
        for paper in papers
    ]
    header = ["Paper", "Entrants", "Invigilator", "Overflow room"]
    write_workbook(folder / "invigilation.xlsx", [["Summer sittings, staff cover"], [], header, *rows])
    return "What papers do I still need to find an invigilator for? The rota is invigilation.xlsx.", uncovered


def unknown_cargoes(rng, folder):
    wrecks = [
        (rng.choice(["schooner", "steamer", "barge"]), with_gaps(rng, 0.27, rng.choice(["coal", "slate", "wool"])))
        for _ in range(248)
    ]
    rows = [
        (
            f"WK/{number}",
            vessel,
            with_gaps(rng, 0.15, rng.randint(1790, 1938)),
            cargo or rng.choice(["", "", "Unknown", "n/k"]),
        )
        for number, (vessel, cargo) in enumerate(wrecks, 3301)
    ]
    above = ["Shipwrecks of the north coast", "Compiled for the maritime trust, March 2025", ""]
    write_table(folder / "shipwrecks.csv", ["Wreck ref", "Vessel type", "Year lost", "Cargo"], rows, above)
    request = "In shipwrecks.csv, how many steamers are there where the cargo isn't known?"
    return request, wrecks.count(("steamer", None))


def unsized_potholes(rng, folder):
    channels = ["App", "Phone", "Patrol", "Email"]
    reports = [(rng.choice(channels), with_gaps(rng, 0.24, rng.randrange(15, 160, 5))) for _ in range(288)]
    rows = [
        (number, channel, depth or rng.choice(["null", "null", ""]), rng.choice([*TOWNS[:4], "null"]))
        for number, (channel, depth) in enumerate(reports, 140_001)
    ]
    write_table(folder / "potholes.csv", ["defect_id", "channel", "depth_mm", "ward"], rows, separator="|")
    shares = grouped([(channel, 100 * (depth is None)) for channel, depth in reports], mean)
    return "How often is the depth missing in potholes.csv? I want it as a percentage for each channel.", shares


def union_growth(rng, folder):
    changes = [rng.randint(76, 260) for _ in range(6)] + [75] + [rng.randint(-130, 74) for _ in range(17)]
    rng.shuffle(changes)
    returns = [f"RT-{number}" for number in rng.sample(range(100, 1000), len(changes) + 1)]
    rows = [
        (name, f"{date(2019, 3, 29) + timedelta(weeks=13 * place):%d %b %Y}", f"{members:,}", rng.choice(PEOPLE))
        for place, (name, members) in enumerate(zip(returns, accumulate(changes, initial=5620), strict=True))
    ]
    write_table(folder / "union_branch.csv", ["Return no", "Filed", "Paid-up members", "Secretary"], rows[::-1])
    request = "Which return numbers in union_branch.csv show over 75 more members than the return filed before them?"
    return request, [name for name, change in zip(returns[1:], changes, strict=True) if change > 75]


def dune_drop(rng, folder):
    steps = rng.sample(range(-19, 0), 11) + rng.sample(range(1, 26), 12)
    rng.shuffle(steps)
    rows = [
        (2002 + place, f"{with_comma(tenths / 10)} m", rng.choice(["lidar", "GPS", "level"]))
        for place, tenths in enumerate(accumulate(steps, initial=640))
    ]
    above = ["Great dune, annual levelling", ""]
    write_table(folder / "dune_crest.csv", ["Year", "Crest height", "Instrument"], rows, above, separator=";")
    request = "What is the most height the dune in dune_crest.csv ever lost from one year to the next, in metres?"
    return request, -min(steps) / 10


def petition_signatures(rng, folder):
    stops = rng.sample(TOWNS, 12)
    signed = [rng.choice([0, *[rng.randint(35, 940)] * 7]) for _ in stops[1:]]
    totals = accumulate(signed, initial=rng.randint(4100, 6800))
    rows = [(place, stop, total) for place, (stop, total) in enumerate(zip(stops, totals, strict=True), 1)]
    above = [["Save the branch line, petition tour"], []]
    below = [[], ["Tallied as we left each town"]]
    write_workbook(folder / "petition.xlsx", [*above, ["Stop", "Town", "Signatures so far"], *rows, *below])
    request = "petition.xlsx has signatures so far. How many new ones did we get in each town? Skip the first stop."
    return request, list(zip(stops[1:], signed, strict=True))


def long_ropes(rng, folder):
    lengths = [*rng.choices([30, 40, 50, 60], k=18), *rng.choices([80, 100, 200], k=5), 70, 70]
    lines = ["Falcon", "Ibex", "Marmot", "Chamois", "Lynx", "Raven", "Condor", "Yak", "Puma"]
    names = rng.sample([f"{line} {kind}" for line in lines for kind in ("Sport", "Alpine", "Pro")], len(lengths))
    ropes = list(zip(names, rng.sample(lengths, len(lengths)), strict=True))
    wordings = ["{length} m x {width} mm", "{width}mm, {length}m coil", "{length}-metre, dry treated"]
    rows = [
        (name, rng.choice(wordings).format(length=length, width=rng.choice([8.9, 9.5, 10.2])), rng.randint(1, 12))
        for name, length in ropes
    ]
    write_table(folder / "climbing_ropes.csv", ["Rope", "Dimensions", "On shelf"], rows)
    request = "Any rope 70 m or longer will reach the ground. Name the ones in climbing_ropes.csv that would."
    return request, [name for name, length in ropes if length >= 70]


def scrap_tonnage(rng, folder):
    metals = ["Copper", "Brass", "Lead", "Zinc"]
    loads = [(rng.choice(metals), rng.choice([90, 240, 480, 850, 1000, 1300, 2750, 6200])) for _ in range(57)]
    rows = [
        (
            f"WB{number}",
            metal,
            (f"{kilos}kg" if kilos < 1000 else f"{kilos / 1000:g} t") + rng.choice(["", "", "", " (baled)"]),
        )
        for number, (metal, kilos) in enumerate(loads, 901)
    ]
    write_workbook(folder / "scrapyard.xlsx", [["Weigh slip", "Metal", "Taken in"], *rows])
    tonnes = grouped([(metal, kilos / 1000) for metal, kilos in loads], sum)
    return "Need total tonnes taken in per metal from scrapyard.xlsx for the yard report", tonnes


def long_massages(rng, folder):
    lengths = [*rng.choices(range(15, 90, 5), k=28), *[60] * 7, 90, 90, *rng.sample(range(95, 120, 5), 4)]
    lengths += [60 * rng.randint(2, 4) for _ in range(rng.randint(9, 16))]
    rng.shuffle(lengths)
    rows = [
        (
            f"SPA-{number}",
            rng.choice(["Hot stone", "Facial", "Reflexology", "Mud wrap"]),
            (f"{minutes} mins" if minutes % 60 else f"{minutes // 60} hr{'s' * (minutes > 60)}")
            + rng.choice(["", "", " (gift card)"]),
        )
        for number, minutes in enumerate(lengths, 241)
    ]
    write_table(folder / "spa_diary.tsv", ["Appointment", "Therapy", "Booked for"], rows, separator="\t")
    request = "Can you count the appointments in spa_diary.tsv booked for over 90 minutes?"
    return request, sum(minutes > 90 for minutes in lengths)


EVERYDAY = [
    mushroom_crop,
    motorhome_tow,
    worn_batteries,
    speaker_fee,
    stroke_handovers,
    fastest_loft,
    no_invigilator,
    unknown_cargoes,
    unsized_potholes,
]
HARD = [union_growth, dune_drop, petition_signatures, long_ropes, scrap_tonnage, long_massages]
