"""Requests about files. Each function writes into `folder`, and returns a request and its answer."""

import json
import sqlite3
from collections import Counter
from contextlib import closing

import openpyxl
from invent import TEAMS, moments, names, some


def tsv_reorder(rng, folder):
    skus = [f"SKU-{number}" for number in rng.sample(range(1000, 9999), 40)]
    low, lines = some(rng, skus), ["sku\twarehouse\ton_hand\treorder_level"]
    for sku in skus:
        level = rng.randint(20, 120)
        on_hand = rng.randrange(level) if sku in low else level + rng.choice([0, 15, 60, 900])
        lines.append(f"{sku}\t{rng.choice(['Leeds', 'Porto', 'Graz'])}\t{on_hand}\t{level}")
    write(folder / "stock.tsv", lines)
    return "Which SKUs in stock.tsv are below their reorder level?", low


def xlsx_spend(rng, folder):
    book, totals = openpyxl.Workbook(), Counter()
    book.active.append(["Date", "Department", "Category", "Amount"])
    for moment in moments(rng, 80, days=90):
        department, amount = rng.choice(TEAMS[:5]).title(), rng.randint(500, 90_000) / 100
        book.active.append([moment.date(), department, rng.choice(["Travel", "Software", "Meals"]), amount])
        totals[department] += amount
    book.save(folder / "expenses.xlsx")
    return "total spend per department in expenses.xlsx", list(totals.items())


def european_total(rng, folder):
    lines, total = ["Rechnungsübersicht 1. Quartal 2025", "", "Rechnung;Datum;Kunde;Betrag"], 0
    for number, moment in enumerate(moments(rng, 45, days=90), start=1):
        amount, customer = rng.randint(2_000, 480_000) / 100, rng.choice(["Müller KG", "Weiß & Söhne", "Jäger AG"])
        written = f"{amount:,.2f}".translate(str.maketrans(",.", ".,"))
        lines.append(f"{number:05};{moment:%d.%m.%Y};{customer};{written}")
        total += amount
    write(folder / "rechnungen.csv", lines, encoding="cp1252")
    return "What does the Betrag column in rechnungen.csv add up to?", total


def json_flags(rng, folder):
    keys = names(rng, 14, 20)
    enabled = some(rng, keys)
    flags = [{"key": key, "owner": rng.choice(["ana", "ben", "chloe"]), "enabled": key in enabled} for key in keys]
    write(folder / "flags.json", [json.dumps({"version": 3, "flags": flags}, indent=2)])
    return "List the feature flags that are switched on in flags.json", enabled


def log_errors(rng, folder):
    messages = {
        "INFO": ["request served", "cache warmed", "sync finished with 0 errors"],
        "WARN": ["slow query", "retrying after upstream error"],
        "ERROR": ["connection refused", "payment declined by gateway"],
    }
    lines, errors = [], Counter()
    for moment in moments(rng, 400, days=2):
        level, service = rng.choice(["INFO", "INFO", "WARN", "ERROR"]), rng.choice(TEAMS[:4])
        lines.append(f"{moment} {level:5} [{service}] {rng.choice(messages[level])}")
        if level == "ERROR":
            errors[service] += 1
    write(folder / "app.log", lines)
    return "Count the ERROR lines in app.log by service", list(errors.items())


def folder_pdfs(rng, folder):
    documents = names(rng, 30, 40)
    pdfs = some(rng, documents)
    for name in documents:
        place = rng.choice(["", "2024", "2025", "2025/signed"])
        ending = "pdf" if name in pdfs else rng.choice(["docx", "txt"])
        write(folder / "contracts" / place / f"{name}.{ending}", [name])
    return "How many PDFs are there under contracts/, subfolders included?", len(pdfs)


def jsonl_march(rng, folder):
    lines, buyers = [], set()
    for moment in moments(rng, 500, days=150):
        user, kind = f"u{rng.randint(100, 190)}", rng.choice(["view", "view", "purchase"])
        lines.append(json.dumps({"time": f"{moment.isoformat()}Z", "type": kind, "user": {"id": user}}))
        if kind == "purchase" and moment.month == 3:
            buyers.add(user)
    write(folder / "events.jsonl", lines)
    return "In events.jsonl, how many distinct users made a purchase in March 2025 (UTC)?", len(buyers)


def sqlite_join(rng, folder):
    clients = dict(enumerate(rng.sample(["Acme", "Borealis", "Cobalt", "Dune", "Ember", "Fjord", "Gale"], 6), start=1))
    entries = [(rng.choice(list(clients)), rng.randint(4, 32) / 4, rng.random() < 0.7) for _ in range(120)]
    with closing(sqlite3.connect(folder / "timesheets.db")) as database, database:
        database.execute("CREATE TABLE clients (id INTEGER PRIMARY KEY, name TEXT)")
        database.execute("CREATE TABLE entries (client_id INTEGER REFERENCES clients, hours REAL, billable INTEGER)")
        database.executemany("INSERT INTO clients VALUES (?, ?)", clients.items())
        database.executemany("INSERT INTO entries VALUES (?, ?, ?)", entries)
    totals = Counter()
    for client, hours, billable in entries:
        totals[clients[client]] += hours * billable
    return "From timesheets.db, total billable hours for each client, by client name", list(totals.items())


def write(path, lines, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n", encoding=encoding)


EVERYDAY = [tsv_reorder, xlsx_spend, european_total, json_flags, log_errors, folder_pdfs]
HARD = [jsonl_march, sqlite_join]
