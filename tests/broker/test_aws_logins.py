"""Logins work as in the AWS CLI, and share its caches."""

import hashlib
import json
import os
import pty
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from fake_aws import ACCOUNT, key_of

from auto_tool_agent.broker.aws.sessions import Sessions
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.options import Options
from auto_tool_agent.guest.wire import CallFailed

PROD = "222222222222"
ROLE, SERIAL = f"arn:aws:iam::{PROD}:role/Admin", f"arn:aws:iam::{ACCOUNT}:mfa/me"
LISTING = '```python\nfinal_answer(read_aws("sqs", "list_queues"))\n```'


@pytest.fixture
def home(fake_aws, monkeypatch, tmp_path):
    """The folder `.aws` of a home of its own."""
    monkeypatch.setenv("HOME", str(tmp_path))
    for provider in ("credentials.SSOProvider", "tokens.SSOTokenProvider"):  # botocore reads HOME when it is imported
        monkeypatch.setattr(f"botocore.{provider}._SSO_TOKEN_CACHE_DIR", str(tmp_path / ".aws/sso/cache"))
    fake_aws.accounts[PROD] = "prod"
    fake_aws.serve("sqs", "ListQueues", lambda account, *_: {"QueueUrls": [account]})
    fake_aws.profiles(tmp_path / "aws-credentials", me=ACCOUNT)
    return tmp_path / ".aws"


def configure(settings):
    Path(os.environ["AWS_CONFIG_FILE"]).write_text(f"[profile work]\n{settings}\n")


def account_of_work():
    options = Options(profile=("work",))
    return Sessions(options, Environment.load(Path.cwd(), options.data_dir)).identity("work")["Account"]


def store(file, value):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(value))


def in_hours(hours):
    return (datetime.now(UTC) + timedelta(hours=hours)).strftime("%Y-%m-%dT%H:%M:%SZ")


def cli_entry(home, **arguments):
    return home / f"cli/cache/{hashlib.sha1(json.dumps(arguments, sort_keys=True).encode()).hexdigest()}.json"


def test_an_mfa_code_is_asked_for_once_and_the_cli_can_use_the_login(home, fake_aws, monkeypatch):
    configure(f"role_arn={ROLE}\nsource_profile=me\nmfa_serial={SERIAL}")
    prompts, (ours, theirs) = [], pty.openpty()
    with open(ours), open(theirs) as terminal, monkeypatch.context() as patch:  # noqa: PTH123
        patch.setattr("sys.stdin", terminal)
        patch.setattr("sys.stderr", terminal)
        patch.setattr("getpass.getpass", lambda prompt: prompts.append(prompt) or "123456")
        assert account_of_work() == PROD

    assert account_of_work() == PROD
    assert prompts == [f"Enter MFA code for {SERIAL}: "]
    assert [call.params["TokenCode"] for call in fake_aws.calls_of("AssumeRole")] == ["123456"]
    entry = cli_entry(home, RoleArn=ROLE, SerialNumber=SERIAL)
    assert datetime.fromisoformat(json.loads(entry.read_text())["Credentials"]["Expiration"]) > datetime.now(UTC)
    assert entry.stat().st_mode & 0o077 == 0


def test_mfa_with_no_terminal_needs_the_clis_login(home, ask):
    configure(f"role_arn={ROLE}\nsource_profile=me\nmfa_serial={SERIAL}")
    refused = ask(LISTING, options=("--profile", "work"))
    assert (refused.status, refused.requests, "needs an MFA code" in refused.err) == (2, [], True)

    keys = {"AccessKeyId": key_of(PROD), "SecretAccessKey": "s", "SessionToken": "t", "Expiration": in_hours(1)}
    store(cli_entry(home, RoleArn=ROLE, SerialNumber=SERIAL), {"Credentials": keys})
    assert account_of_work() == PROD


def test_a_damaged_or_unwritable_cache_stops_no_login(home):
    configure(f"role_arn={ROLE}\nsource_profile=me")
    cli_entry(home, RoleArn=ROLE).mkdir(parents=True)
    assert account_of_work() == PROD
    cli_entry(home, RoleArn=ROLE).rmdir()
    cli_entry(home, RoleArn=ROLE).write_text("{")
    assert account_of_work() == PROD


def test_an_sso_token_is_refreshed_and_both_caches_are_filled(home, site, monkeypatch):
    session = "[sso-session corp]\nsso_start_url=https://corp.invalid\nsso_region=us-east-1"
    configure(f"sso_session=corp\nsso_account_id={PROD}\nsso_role_name=Reader\n{session}")
    token = home / f"sso/cache/{hashlib.sha1(b'corp').hexdigest()}.json"
    client = {"clientId": "c", "clientSecret": "s", "registrationExpiresAt": in_hours(9), "refreshToken": "r"}
    store(token, {"accessToken": "old", "expiresAt": in_hours(-1), **client})
    keys = {"accessKeyId": key_of(PROD), "secretAccessKey": "s", "sessionToken": "t", "expiration": 4e12}
    site.pages["/token"] = {"accessToken": "new", "expiresIn": 3600}
    site.pages[f"/federation/credentials?role_name=Reader&account_id={PROD}"] = {"roleCredentials": keys}
    for service in ("SSO", "SSO_OIDC"):
        monkeypatch.setenv(f"AWS_ENDPOINT_URL_{service}", site.url)

    assert [account_of_work(), account_of_work(), len(site.seen)] == [PROD, PROD, 2]
    assert json.loads(token.read_text())["accessToken"] == "new" and len([*home.glob("cli/cache/*.json")]) == 1


def test_the_keys_of_aws_login_are_refreshed(home, site, monkeypatch):
    name = f"arn:aws:iam::{PROD}:user/me"
    configure(f"login_session={name}\nregion=us-east-1")
    form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    signing_key = ec.generate_private_key(ec.SECP256R1()).private_bytes(*form).decode()
    keys = {"accessKeyId": key_of(PROD), "secretAccessKey": "s", "sessionToken": "t"}
    old = keys | {"accessKeyId": "stale", "accountId": PROD, "expiresAt": in_hours(-1)}
    entry = home / f"login/cache/{hashlib.sha256(name.encode()).hexdigest()}.json"
    store(entry, {"accessToken": old, "refreshToken": "r", "clientId": "c", "dpopKey": signing_key})
    site.pages["/v1/token"] = {"accessToken": keys, "tokenType": "aws_sigv4", "expiresIn": 900, "refreshToken": "r2"}
    monkeypatch.setenv("AWS_ENDPOINT_URL_SIGNIN", site.url)

    assert account_of_work() == PROD and json.loads(entry.read_text())["refreshToken"] == "r2"


def test_a_credential_process_is_run_and_never_quoted(home, tmp_path):
    script, keys = tmp_path / "keys.py", {"Version": 1, "AccessKeyId": key_of(PROD), "SecretAccessKey": "canary"}
    configure(f"credential_process={sys.executable} -S {script}")
    script.write_text(f"print({json.dumps(keys)!r})")
    assert account_of_work() == PROD

    for faulty in ("raise SystemExit('canary')", "print('canary')", "print('[]')"):
        script.write_text(faulty)
        with pytest.raises(CallFailed, match="credential_process gave no valid keys") as raised:
            account_of_work()
        assert (raised.value.kind, "canary" in str(raised.value)) == ("login", False)


@pytest.mark.parametrize(
    ("words", "options"), [("do the job", ("--profile", "me")), ("Run the Athena query that I saved", ())]
)
def test_a_bad_login_ends_the_run_before_the_model(home, fake_aws, ask, words, options):
    fake_aws.deny("ExpiredToken")

    result = ask(LISTING, request=words, options=options)

    assert (result.status, result.requests, "ExpiredToken" in result.err) == (2, [], True)


@pytest.mark.parametrize("words", ["Sum the EC2 rows of costs.csv", "What is an S3 bucket?"])
def test_a_file_or_general_knowledge_needs_no_login(home, fake_aws, ask, words):
    fake_aws.deny("ExpiredToken")
    Path("costs.csv").write_text("service,cost\nEC2,3\n")

    assert ask('```python\nfinal_answer(read_table("costs.csv")[0]["cost"])\n```', request=words).value == 3


def test_a_store_that_has_no_sts_is_no_bad_login(home, fake_aws, ask):
    fake_aws.deny("NotImplemented", service="sts")

    assert ask(LISTING, options=("--profile", "me")).value[0]["Account"] is None
