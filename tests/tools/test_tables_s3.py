"""Tables in S3, through the real broker where that is the point, and else through boto3 to the same moto."""

import gzip

import pytest
from harness import cell

from auto_tool_agent.guest.briefing import brief, files
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.tools import read_table, sql
from auto_tool_agent.tools.aws import places
from auto_tool_agent.tools.tables import s3

OBJECTS = {
    "costs/": b"",
    "costs/_SUCCESS": b"done",
    "costs/jan.csv": b"team,cost\nweb,1\n",
    "costs/more/feb [final].csv": b"team,cost\nweb,20\n",
    "costs/more/../mar.csv": b"team,cost\nops,300\n",
    "costs-old/dec.csv": b"team,cost\nweb,4000\n",
    "cur/report-Manifest.json": b'{"columns": []}',
    "cur/report-1.csv.gz": gzip.compress(b"team,cost\n" + b"web,5\n" * 500, 0),
}


@pytest.fixture
def put(aws, monkeypatch):
    client = aws("s3")
    client.create_bucket(Bucket="lake")
    for key, body in OBJECTS.items():
        client.put_object(Bucket="lake", Key=key, Body=body)
    gateway = places.Boto3Gateway()
    monkeypatch.setattr(places, "gateway", lambda: gateway)
    return lambda key, body: client.put_object(Bucket="lake", Key=key, Body=body)


def test_objects_folders_and_patterns_mean_the_same_to_both_readers(put, monkeypatch):
    call = s3._call
    monkeypatch.setattr(
        s3, "_call", lambda name, **given: call(name, **{"MaxKeys": 2} | given if "List" in name else given)
    )
    totals = {"costs/jan.csv": 1, "costs": 321, "costs/": 321, "costs*/???.csv": 4001, "**/*.csv.gz": 2500}

    for place, total in totals.items():
        assert sum(row["cost"] for row in read_table(f"s3://lake/{place}")) == total
        assert list(sql(f"select sum(cost) as total from 's3://lake/{place}'")) == [{"total": total}]


def test_what_cannot_be_read_whole_is_an_error_with_a_remedy(put, monkeypatch):
    with pytest.raises(FileNotFoundError, match="no object with data at s3://lake/cost"):
        read_table("s3://lake/cost")
    with pytest.raises(FileNotFoundError, match="If it is a folder, end it with /"):
        read_table("s3://lake/costs.parquet")
    with pytest.raises(ValueError, match=r"several kinds: .csv.gz, .json. .*'s3://lake/cur/\*\*/\*.csv.gz'"):
        read_table("s3://lake/cur/")
    for limit in ("MOST_BYTES_EACH", "MOST_BYTES", "MOST_OBJECTS"):
        with monkeypatch.context() as patch:
            patch.setattr(s3, limit, 2)
            with pytest.raises(ValueError, match=r"limit.*Athena"):
                read_table("s3://lake/costs/")


def test_the_briefing_samples_the_start_of_a_large_object_and_leaves_listings_to_read_aws(put, monkeypatch):
    monkeypatch.setattr(files, "_OBJECT_BYTES", 100)
    monkeypatch.setattr(files, "_REPLY_BYTES", 1000)

    def about(request):
        return [
            one["text"] for one in brief(request, [], [], False, 900, objects=Intent(request).tables_in_s3)["sources"]
        ]

    assert "{'team': 'web', 'cost': 5}" in about("total cost in s3://lake/cur/*.csv.gz")[0]
    assert about("list the objects in s3://lake/costs/") == about("what is new in s3://lake/costs/?") == []


def test_a_recipe_replays_from_any_folder_on_todays_objects_and_notices_drift(put, ask, monkeypatch, tmp_path):
    request, only = "the highest cost in s3://lake/costs", ["--replay-only"]
    first = ask(cell('final_answer(max(row.get("cost", 0) for row in read_table("s3://lake/costs")))'), request=request)
    assert first.value == 300
    assert 'read_table("s3://lake/costs") returns rows such as' in first.seen(0)
    put("costs/apr.csv", b"team,cost\nweb,5000\n")
    monkeypatch.chdir(tmp_path)
    assert ask(request=request, options=only).value == 5000

    put("costs/may.csv", b"team,cost\nweb,TBD\n")

    assert "In s3://lake/costs, the column 'cost' held numbers" in ask(request=request, options=only).err
