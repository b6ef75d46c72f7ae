"""Files as other programs write them, through both `read_table` and `sql`."""

import bz2
import gzip
import lzma
import zipfile
from datetime import UTC, date, datetime
from pathlib import Path

import pytest
from openpyxl import Workbook

from auto_tool_agent.tools import read_table, sql
from auto_tool_agent.tools.tables import sources


@pytest.fixture(params=["read_table", "sql", "sql on a large file"])
def read(request, monkeypatch):
    if request.param == "sql on a large file":
        monkeypatch.setattr(sources, "BULK_BYTES", 0)
    return read_table if request.param == "read_table" else lambda name: sql(f"from '{name}'")


def saved(name, data):
    Path(name).write_bytes(data.encode() if isinstance(data, str) else data)
    return name


COST_EXPLORER = '"Service","S3($)","Total costs($)"\n"Service total","6","6"\n'
CREDENTIALS = """user,password_enabled,password_last_changed,key_last_used
<root_account>,not_supported,not_supported,N/A
ann,true,2024-01-02T03:04:05+00:00,N/A
robot,false,no_information,N/A
"""
AT = datetime(2024, 1, 2, 3, 4, 5, tzinfo=UTC)
ALB = (
    "h2 2024-01-02T03:04:05.000000Z app/web/50dc 10.0.1.2:2817 {} 0.000 0.001 0.000 504 {} 34 366 "
    '"GET https://a.example:443/ HTTP/2.0" "curl/8 (x, y)" - - arn:aws:x "Root=1-5" "-" "-" 0\n'
)
NLB = (
    "tls 2.0 2024-01-02T03:04:05 net/web/c6e7 g3d4 10.0.1.2:51341 10.0.0.1:443 5 2 98 246 - arn:aws:x - AES128-SHA"
    " tlsv12 x25519 a.example h2 h2 {} 2024-01-02T03:04:00\n"
)
NLB = NLB.format("-") * 8 + NLB.format('"h2","http/1.1"')
CLASSIC = '2024-01-02T03:04:05.000000Z web 10.0.1.2:2817 - -1 -1 -1 503 0 0 29 "GET http://a/ HTTP/1.1" "curl/8" - -\n'
FLOW = "2 012345678901 eni-1a 10.0.0.1 10.0.0.2 20641 22 6 20 4249 1418530010 1418530070 ACCEPT OK\n"
NO_FLOW = "2 012345678901 eni-1a - - - - - - - 1431280876 1431280934 - NODATA\n"
CUR = b"account,cost\n012345678901,0.0000001\n"

COLUMNS = [
    ("a.csv", COST_EXPLORER + '"2025-03-01","1","1"\n"2025-03-02","5","5"\n', "S3($)", [1, 5]),
    ("a.csv", COST_EXPLORER + '"2025-03-01","6","6"\n', "Service", [date(2025, 3, 1)]),
    ("a.csv", "Tag,a,b,all\nTag total,0.03,60,60.03\nMay,0.01,20,20.01\nJune,0.01,40,40.01\n", "b", [20, 40]),
    ("a.csv", "name,n,m\nRunning total,3,9\nb,1,1\nc,2,2\n", "n", [3, 1, 2]),
    ("a.csv", CREDENTIALS, "password_enabled", [None, True, False]),
    ("a.csv", CREDENTIALS, "password_last_changed", [None, AT, None]),
    ("a.csv", CREDENTIALS, "key_last_used", [None] * 3),
    ("a.tsv", 'id\tt\n1\t"Open\n2\tb\n3\t12" pipe\n4\t"a\tb"\n', "t", ['"Open', "b", '12" pipe', "a\tb"]),
    ("a.csv", "tag\nalpha\nbeta\nweb;prod\n", "tag", ["alpha", "beta", "web;prod"]),
    ("a.csv", "name\nLee, Ann\nBob\nKim, Jo\nEve\n", "name", ["Lee, Ann", "Bob", "Kim, Jo", "Eve"]),
    ("a.csv", "Acme Ltd\nAll staff\nMay\nname,team\nAnn,web\n", "team", ["web"]),
    ("a.csv", "Staff\nname,team\nAnn,web\nBob,ops\nSource: HR\n", "team", ["web", "ops"]),
    ("a.csv", "http,504,-,125\nhttp,200,200,130\n", "column_3", [None, 200]),
    ("a.csv", 'state,n\nOhio,1\nUtah,2\n"Note: some count twice, so",\n the sum is not theirs.,\n', "n", [1, 2]),
    ("a.csv", 'a,b\r\n"one\r\ntwo",1\r\n', "a", ["one\r\ntwo"]),
    ("a.json", r'[{"t": "cut \ud83d"}, {"t": "\ud83d\ude00 \\ud83d"}]', "t", ["cut \ufffd", "😀 \\ud83d"]),
    ("cur.csv.gz", gzip.compress(CUR), "account", ["012345678901"]),
    ("cur.csv.bz2", bz2.compress(CUR), "cost", [1e-7]),
    ("cur.csv.xz", lzma.compress(CUR), "cost", [1e-7]),
    ("trail.json.gz", gzip.compress(b'{"Records":[{"eventName":"ListBuckets"}]}'), "eventName", ["ListBuckets"]),
    ("state.tfstate", '{\n  "version": 4,\n  "resources": [{"type": "aws_vpc"}]}', "type", ["aws_vpc"]),
    ("flow.log", "account-id srcport bytes\n012345678901 443 10\n", "account-id", ["012345678901"]),
    ("flow.log.gz", gzip.compress((NO_FLOW + FLOW).encode()), "bytes", [None, 4249]),
    ("alb.log", ALB.format("-", "-") + ALB.format("10.0.0.1:80", 200), "target_status_code", [None, 200]),
    ("alb.log", ALB.format("-", "-"), "user_agent", ["curl/8 (x, y)"]),
    ("nlb.log", NLB, "alpn_client_preference_list", ["-"] * 8 + ["h2,http/1.1"]),
    ("nlb.log", NLB, "tls_keyexchange", ["x25519"] * 9),
    ("elb.log", CLASSIC, "sent_bytes", [29]),
    ("E2.2024-01-02.a1.gz", gzip.compress(b"#Version: 1.0\n#Fields: date sc-bytes\n2024-01-02\t7\n"), "sc-bytes", [7]),
]


@pytest.mark.parametrize(("name", "data", "column", "values"), COLUMNS, ids=range(len(COLUMNS)))
def test_reads_every_row_and_no_other(read, name, data, column, values):
    assert [row[column] for row in read(saved(name, data))] == values


def test_a_dash_does_not_make_a_row_the_header():
    assert len(read_table(saved("a.txt", "http 504 - 125\nhttp 200 200 130\nhttp 200 200 140\n"), separator=" ")) == 3


def test_a_zip_gives_its_one_file_or_the_one_that_is_named(read):
    with zipfile.ZipFile("cur.csv.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("cur.csv", CUR)
        archive.writestr("__MACOSX/._cur.csv", "\0")
    assert read("cur.csv.zip") == [{"account": "012345678901", "cost": 1e-7}]
    with zipfile.ZipFile("cur.csv.zip", "a") as archive:
        archive.writestr("more.json", '[{"a": 1}]')
    with pytest.raises(ValueError, match=r"sheet='cur\.csv'"):
        read("cur.csv.zip")
    assert read_table("cur.csv.zip", "more.json") == [{"a": 1}]


def test_a_stray_quote_merges_no_rows(read):
    lines = ["id,item", *(f"{number},box" for number in range(1, 1001))]
    lines[5], lines[900] = '5,"Big box', '900,"plain"'
    with pytest.raises(ValueError, match="Line 6 opens a quote"):
        read(saved("a.csv", "\n".join(lines)))


@pytest.mark.parametrize(("first", "last"), [("utf-8", "cp1252"), ("cp1252", "utf-8")])
def test_a_line_in_another_encoding_is_named(read, first, last):
    data = ("city,n\n" + "Zürich,1\n" * 1500).encode(first) + "Zürich,2\n".encode(last)
    with pytest.raises(ValueError, match="Line 1502 is in"):
        read(saved("a.csv", data))


@pytest.mark.parametrize(
    "changes",
    [
        {b"<fill><patternFill /></fill>": b"<fill />"},
        {
            b"schemas.openxmlformats.org/spreadsheetml/2006/main": b"purl.oclc.org/ooxml/spreadsheetml/main",
            b"schemas.openxmlformats.org/officeDocument/2006/rel": b"purl.oclc.org/ooxml/officeDocument/rel",
        },
    ],
    ids=["an empty fill", "strict OOXML"],
)
def test_reads_the_workbooks_of_other_programs(read, changes):
    book = Workbook()
    for row in [["team", "cost"], ["red", 5], ["blue", 7]]:
        book.active.append(row)
    book.save("usual.xlsx")
    with zipfile.ZipFile("usual.xlsx") as usual, zipfile.ZipFile("a.xlsx", "w") as changed:
        assert all(any(old in usual.read(name) for name in usual.namelist()) for old in changes)
        for name in usual.namelist():
            data = usual.read(name)
            for old, new in changes.items():
                data = data.replace(old, new)
            changed.writestr(name, data)
    assert repr(read("a.xlsx")) == repr([{"team": "red", "cost": 5}, {"team": "blue", "cost": 7}])
