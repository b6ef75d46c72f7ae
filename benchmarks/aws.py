"""The trials on AWS: whole replays, and plain boto3 loops that make the same calls to the same fake."""

import functools
import json
import sys
import textwrap
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from fake_aws import REGIONS, FakeAws, page
from harness import cell
from trials import Trial

_COMMAND = Path(sys.executable).with_name("auto_tool_agent")
_KEYS, _VOLUMES_EACH = 200, 3 * len(REGIONS)
_FAR, _NEAR = 0.3, 0.05
_fakes = ExitStack()  # they serve until the benchmark ends

_VOLUMES = 'final_answer([row["VolumeId"] for row in read_aws("ec2", "describe_volumes")])'
_VOLUMES_OF = """
    def volumes_of(session):
        regions = [one["RegionName"] for one in session.client("ec2", "us-east-1").describe_regions()["Regions"]]
        replies = [session.client("ec2", region).describe_volumes() for region in regions]
        return [volume["VolumeId"] for reply in replies for volume in reply["Volumes"]]
"""
_ACCOUNTS = """
    sts, found = boto3.client("sts", "us-east-1"), volumes_of(boto3.Session())
    pages = boto3.client("organizations", "us-east-1").get_paginator("list_accounts").paginate()
    for account in list(pages.search("Accounts[].Id"))[1:]:
        keys = sts.assume_role(RoleArn=f"arn:aws:iam::{account}:role/Audit", RoleSessionName="loop")["Credentials"]
        found += volumes_of(boto3.Session(keys["AccessKeyId"], keys["SecretAccessKey"], keys["SessionToken"]))
    final_answer(found)
"""
ROW_CELLS = {
    "read_aws": """
        keys = read_aws("kms", "list_keys")
        final_answer([read_aws("kms", "describe_key", KeyId=key["KeyId"])["Arn"] for key in keys])
    """,
    "boto3": """
        import boto3
        kms = boto3.client("kms", "us-east-1")
        keys = kms.get_paginator("list_keys").paginate().search("Keys[]")
        final_answer([kms.describe_key(KeyId=key["KeyId"])["KeyMetadata"]["Arn"] for key in keys])
    """,
}


def regions_replay():
    return _replay("17 regions", _VOLUMES, ["--region", "all"], 1, _FAR, _VOLUMES_EACH)


def regions_loop():
    parts = _VOLUMES_OF, "final_answer(volumes_of(boto3.Session()))"
    return _loop("17 regions", parts, 1, _FAR, _VOLUMES_EACH)


def rows_replay(kind):
    return _replay(f"{_KEYS} rows by {kind}", ROW_CELLS[kind], [], 1, _NEAR, _KEYS)


def rows_loop():
    return _loop(f"{_KEYS} rows", [ROW_CELLS["boto3"]], 1, _NEAR, _KEYS)


def organisation_replay(accounts):
    options = ["--org-role", "Audit", "--region", "all"]
    return replace(
        _replay(f"{accounts} accounts", _VOLUMES, options, accounts, _FAR, _VOLUMES_EACH * accounts), every=4
    )


def watched_organisation(accounts):
    trial = organisation_replay(accounts)
    return replace(trial, name=f"the memory of {trial.name}", watches_memory=True, every=sys.maxsize)


def organisation_loop(accounts):
    trial = _loop(f"{accounts} accounts", [_VOLUMES_OF, _ACCOUNTS], accounts, _FAR, _VOLUMES_EACH * accounts)
    return replace(trial, every=sys.maxsize)


def _replay(name, code, options, accounts, delay, count):
    command = [_COMMAND, "-f", "json", *options, "do the job"]
    trial = Trial(f"a replay over {name}", command, _has(count), variables=lambda: _fake(accounts, delay).env)
    return replace(trial, set_up=lambda stage: stage.run(replace(trial, replies=[cell(code)])))


def _loop(name, parts, accounts, delay, count):
    start = "import json, boto3\nfinal_answer = lambda value: print(json.dumps(value))"
    command = [sys.executable, "-c", "\n".join([start, *map(textwrap.dedent, parts)])]
    return Trial(f"a loop over {name}", command, _has(count), variables=lambda: _fake(accounts, delay).env)


def _has(count):
    return lambda out: len(values := json.loads(out)) == len(set(values)) == count


@functools.cache
def _fake(accounts, delay):
    """Each region of each account has three volumes and the same keys."""

    def volumes(account, region, params):
        return {"Volumes": [{"VolumeId": f"vol-{account}-{region}-{number}", "Size": 8} for number in range(3)]}

    def keys(account, region, params):
        every = [{"KeyId": f"key-{number}"} for number in range(_KEYS)]
        reply = page(every, params, "Keys", token="Marker", limit="Limit", next_token="NextMarker")
        return reply | {"Truncated": "NextMarker" in reply}

    names = {str(111111111111 + number): f"account {number}" for number in range(accounts)}
    fake = _fakes.enter_context(FakeAws(REGIONS, names, delay))
    fake.serve("ec2", "DescribeVolumes", volumes)
    fake.serve("kms", "ListKeys", keys)
    fake.serve("kms", "DescribeKey", lambda _, __, params: {"KeyMetadata": {**params, "Arn": f"arn:{params['KeyId']}"}})
    return fake
