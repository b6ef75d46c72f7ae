"""The trials of large tables: a replay that groups one, and the pandas script that a person would write."""

import csv
import functools
import re
import sys
import tempfile
import zipfile
from dataclasses import replace
from datetime import date
from io import BytesIO
from pathlib import Path

import openpyxl
from harness import cell
from trials import Trial

_COMMAND = Path(sys.executable).with_name("auto_tool_agent")
_HEADER = ["id", "day", "account", "service", "region", "usage_type", "resource", "hours", "rate", "cost"]
_SERVICES = ["EC2", "S3", "RDS", "Lambda", "DynamoDB", "CloudFront", "EKS"]
_BLOCK = 7000
"""A file repeats so many rows, but for their ids."""
_BYTES_IN_A_ROW = 100
_QUERY = """final_answer(sql("select service, sum(cost) as cost from '{}' group by service"))"""
_SCRIPT = "import pandas; print(pandas.{}.groupby('service')['cost'].sum().to_csv())"


def csv_replay(megabytes):
    return _replay("costs.csv", _rows_in(megabytes))


def csv_script(megabytes):
    return _script("costs.csv", _rows_in(megabytes), "read_csv('costs.csv')")


def watched_csv_replay(megabytes):
    return replace(csv_replay(megabytes), name=f"the memory for {megabytes} MB", watches_memory=True, every=sys.maxsize)


def workbook_replay(rows):
    return _replay("costs.xlsx", rows)


def workbook_script(rows):
    return _script("costs.xlsx", rows, "read_excel('costs.xlsx', engine='openpyxl')")


def _replay(name, rows):
    command = [_COMMAND, "-s", "generic", "-f", "csv", f"total cost per service in {name}"]
    trial = Trial(f"a replay on {rows} rows of {name}", command, functools.partial(_is_right, rows), every=4)

    def ask_once(stage):
        _provide(stage, name, rows)
        stage.run(replace(trial, replies=[cell(_QUERY.format(name))]))

    return replace(trial, set_up=ask_once)


def _script(name, rows, reading):
    command, is_right = [sys.executable, "-c", _SCRIPT.format(reading)], functools.partial(_is_right, rows)
    return Trial(
        f"pandas on {rows} rows of {name}", command, is_right, (), lambda stage: _provide(stage, name, rows), every=4
    )


def _rows_in(megabytes):
    return megabytes * 10**6 // _BYTES_IN_A_ROW


@functools.cache
def _block():
    """Costs are in quarters, so that their sums are exact in any order."""
    return [
        [
            f"2025-{n % 12 + 1:02}-{n % 28 + 1:02}",
            f"team-{n % 40}",
            _SERVICES[n % 7],
            ["us-east-1", "eu-west-1", "ap-south-1"][n % 3],
            f"BoxUsage:m{n % 5 + 3}.xlarge",
            f"i-{n * 2654435761:017x}",
            n % 744,
            n % 997 / 1000,
            n * 37 % 4001 / 4,
        ]
        for n in range(_BLOCK)
    ]


def _is_right(rows, out):
    totals = dict.fromkeys(_SERVICES, 0)
    for place, row in enumerate(_block()):
        totals[row[2]] += row[-1] * len(range(place, rows, _BLOCK))
    return {row["service"]: float(row["cost"]) for row in csv.DictReader(out.splitlines())} == totals


def _provide(stage, name, rows):
    (stage.working_dir / name).hardlink_to(_file(name, rows)[0])


@functools.cache
def _file(name, rows):
    """Trials share it. Its folder is given too, since that is deleted when nothing refers to it."""
    folder = tempfile.TemporaryDirectory(prefix="auto_tool_agent-bench-")
    path = Path(folder.name, name)
    (_write_csv if path.suffix == ".csv" else _write_workbook)(path, rows)
    return path, folder


def _write_csv(path, rows):
    ends = [f",{','.join(map(str, row))}\n" for row in _block()]
    with path.open("w") as file:
        file.write(",".join(_HEADER) + "\n")
        for start in range(0, rows, _BLOCK):
            file.write("".join(map("{}{}".format, range(start, rows), ends)))


def _write_workbook(path, rows):
    """openpyxl writes one block, with its shared strings and styles. It would take a minute for all the rows."""
    book, small = openpyxl.Workbook(), BytesIO()
    for row in [_HEADER, *([0, date.fromisoformat(row[0]), *row[1:]] for row in _block()[:rows])]:
        book.active.append(row)
    book.save(small)
    with zipfile.ZipFile(small) as source, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target:
        for part in source.namelist():
            text = source.read(part).decode()
            if part.endswith("sheet1.xml"):
                start, *lines, end = re.split(r'(?=<row r="(?!1")|</sheetData>)', text)
                forms = [
                    re.sub(r'(r="[A-Z]?)\d+', r"\1{0}", line).replace("<v>0</v>", "<v>{0}</v>", 1) for line in lines
                ]
                body = "".join(forms[n % _BLOCK].format(n + 2) for n in range(rows))
                text = re.sub(r"A1:J\d+", f"A1:J{rows + 1}", start) + body + end
            target.writestr(part, text)
