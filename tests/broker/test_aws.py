"""The broker's AWS side, called as a jail would call it."""

import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from auto_tool_agent.broker.aws.connector import check_aws_options
from auto_tool_agent.broker.aws.policy import MASK
from auto_tool_agent.broker.broker import Broker
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.events import Warned
from auto_tool_agent.core.grants import Grants
from auto_tool_agent.core.options import Options
from auto_tool_agent.guest.wire import CallFailed
from auto_tool_agent.intent.reading import Intent

KEYS = "aws_access_key_id=a\naws_secret_access_key=b\n"


class Caller:
    """`answers` are a person's, in order; without any there is no terminal."""

    def __init__(self, answers=(), **options):
        self.events, self.questions, self._answers = [], [], list(answers)
        settings = Options(**options)
        environment = Environment.load(Path.cwd(), settings.data_dir)
        grants = Grants(settings, Intent("a request"), self._answer if answers else None)
        broker = Broker(settings, environment, grants, self.events.append)
        self.call_log, self.functions = broker.call_log, broker.functions

    def __call__(self, name, region="us-east-1", profile="default", **params):
        service, operation = name.split(":")
        call = {"params": params, "region": region, "profile": profile, "tool": "tidy"}
        return self.functions["aws"](service=service, operation=operation, **call)["response"]

    def failure(self, name, **params):
        with pytest.raises(CallFailed) as raised:
            self(name, **params)
        return raised.value.kind, str(raised.value)

    def _answer(self, question, choices):
        self.questions.append(question)
        return self._answers.pop(0)


def test_only_an_operations_exact_name_is_served(aws):
    call = Caller()
    for name, message in {
        "s3:delete_bucket": "Did you mean DeleteBucket?",
        "secretsmanager:Get_secret_value": "Did you mean GetSecretValue?",
        "s3:GetPaginator": 'no operation "GetPaginator"',
        "s3:GeneratePresignedUrl": "no operation",
        "s3:DownloadFile": "no operation",
        "S3:ListBuckets": "Did you mean s3?",
        "runtime.sagemaker:InvokeEndpoint": "no service",
        "dynamo:ListTables": "Did you mean dynamodb?",
    }.items():
        with pytest.raises(LookupError, match=message):
            call(name)


def test_a_question_shows_the_call_the_tool_and_the_account(aws):
    aws("secretsmanager").create_secret(Name="db", SecretString="canary")
    call = Caller(["once", "no"])

    assert call("secretsmanager:GetSecretValue", SecretId="db")["SecretString"] == "canary"
    kind, message = call.failure("secretsmanager:GetSecretValue", SecretId="db")

    assert all(fact in call.questions[0] for fact in ("SecretId='db'", "tidy", "123456789012"))
    assert (kind, "stored secret" in message) == ("refused", True)
    assert [(made.changed, made.flag) for made in call.call_log.calls] == [
        (False, ""),
        (False, "--allow-aws secretsmanager:GetSecretValue"),
    ]


def test_lambdas_environment_is_masked_unless_granted_and_a_mask_is_never_written_back(aws):
    trust = json.dumps({"Version": "2012-10-17"})
    role = aws("iam").create_role(RoleName="r", AssumeRolePolicyDocument=trust)["Role"]["Arn"]
    with zipfile.ZipFile(code := io.BytesIO(), "w") as archive:
        archive.writestr("f.py", "")
    function = {"FunctionName": "f", "Runtime": "python3.12", "Handler": "f.f", "Role": role}
    aws("lambda").create_function(
        **function, Code={"ZipFile": code.getvalue()}, Environment={"Variables": {"A": "canary"}}
    )
    call = Caller(allow_aws=("lambda:GetFunction", "lambda:UpdateFunctionConfiguration"))

    listed = [call("lambda:ListFunctions")["Functions"][0]["Environment"] for _ in range(2)]
    kind, message = call.failure("lambda:UpdateFunctionConfiguration", FunctionName="f", Environment=listed[0])

    assert listed == [{"Variables": {"A": MASK}}] * 2
    assert [(type(event), "--allow-aws lambda:ListFunctions" in event.text) for event in call.events] == [
        (Warned, True)
    ]
    assert (kind, "over a real value" in message) == ("refused", True)
    assert call("lambda:GetFunction", FunctionName="f")["Configuration"]["Environment"]["Variables"] == {"A": "canary"}


def test_a_write_of_an_earlier_cell_is_not_made_again_unasked(aws):
    aws("s3").create_bucket(Bucket="data")
    call = Caller(allow_aws=("s3:PutObject",))

    def put(body, bucket="data"):
        call("s3:PutObject", Bucket=bucket, Key="k", Body=io.BytesIO(body))

    put(b"one")
    put(b"one")
    put(b"one", "later")
    call.call_log.cell += 1
    aws("s3").create_bucket(Bucket="later")
    put(b"one", "later")
    put(b"two")
    with pytest.raises(CallFailed, match="earlier cell"):
        put(b"one")

    assert [made.changed for made in call.call_log.calls] == [True, True, False, True, True, False]
    assert aws("s3").get_object(Bucket="data", Key="k")["Body"].read() == b"two"


def test_a_person_may_agree_to_a_repeat(aws):
    url = aws("sqs").create_queue(QueueName="q")["QueueUrl"]
    call = Caller(["yes"], allow_aws=("sqs:SendMessage",))

    for _ in range(2):
        call.call_log.cell += 1
        call("sqs:SendMessage", QueueUrl=url, MessageBody="hello")

    assert len(call.questions) == 1
    assert len(aws("sqs").receive_message(QueueUrl=url, MaxNumberOfMessages=9)["Messages"]) == 2


def test_put_object_does_not_cover_an_upload_that_another_began(aws):
    aws("s3").create_bucket(Bucket="data")
    upload = aws("s3").create_multipart_upload(Bucket="data", Key="k")["UploadId"]
    call = Caller(allow_aws=("s3:PutObject",))

    assert call.failure("s3:AbortMultipartUpload", Bucket="data", Key="k", UploadId=upload)[0] == "refused"


def test_all_profiles_and_all_enabled_regions_with_an_assumed_role(aws, site, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    role = "role_arn=arn:aws:iam::222222222222:role/audit\nsource_profile=base\n"
    (tmp_path / "aws-config").write_text(f"[profile base]\nregion=eu-west-1\n{KEYS}[profile audit]\n{role}")
    enabled = ["eu-west-1", "us-east-2"]
    items = "".join(f"<item><regionName>{region}</regionName></item>" for region in enabled)
    site.pages["/"] = 200, {}, f"<Response><regionInfo>{items}</regionInfo></Response>".encode()
    monkeypatch.setenv("AWS_ENDPOINT_URL_EC2", site.url)  # moto's EC2 takes seconds to load
    call = Caller(profile=("all",), region=("all",))

    scope = call.functions["aws_scope"]()

    assert scope["profiles"] == {"default": "eu-west-1", "base": "eu-west-1", "audit": "us-east-1"}
    assert scope["scopes"] == [[profile, region] for profile in ("base", "audit") for region in enabled]
    assert not any(b"AllRegions" in body for *_, body in site.seen)
    assert "222222222222:assumed-role/audit" in call("sts:GetCallerIdentity", profile="audit")["Arn"]
    assert call.failure("sts:GetCallerIdentity", profile="other")[0] == "refused"


def test_an_expired_sso_token_names_the_login_command(site, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    sso = "sso_start_url=https://corp.invalid\nsso_region=us-east-1\nsso_account_id=1\nsso_role_name=r\n"
    (tmp_path / "aws-config").write_text(f"[profile corp]\n{sso}")
    monkeypatch.setenv("AWS_ENDPOINT_URL", site.url)
    expired = {"accessToken": "canary", "expiresAt": "2020-01-01T00:00:00Z"}
    monkeypatch.setattr("botocore.utils.SSOTokenLoader.__call__", lambda *_, **__: expired)

    kind, message = Caller(profile=("corp",)).failure("s3:ListBuckets")

    assert (kind, site.seen) == ("login", [])
    assert message.endswith("Log in with `aws sso login --profile corp`.")


def error_page(code):
    return (
        403,
        {},
        f"<ErrorResponse><Error><Code>{code}</Code><Message>canary</Message></Error></ErrorResponse>".encode(),
    )


@pytest.mark.parametrize("code", ["ExpiredToken", "InvalidClientTokenId", "SignatureDoesNotMatch"])
def test_a_bad_login_is_named_without_awss_own_words(aws, site, monkeypatch, code):
    monkeypatch.setenv("AWS_ENDPOINT_URL", site.url)
    site.pages["/"] = error_page(code)

    kind, message = Caller().failure("sns:ListTopics")

    assert (kind, code in message, "canary" in message) == ("login", True, False)


def test_a_role_that_cannot_be_assumed_is_a_bad_login(site, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    role = "role_arn=arn:aws:iam::222222222222:role/audit\nsource_profile=base\n"
    (tmp_path / "aws-config").write_text(f"[profile base]\n{KEYS}[profile audit]\n{role}")
    monkeypatch.setenv("AWS_ENDPOINT_URL", site.url)
    site.pages["/"] = error_page("AccessDenied")

    kind, message = Caller(profile=("audit",)).failure("sns:ListTopics")

    assert (kind, "AssumeRole failed with AccessDenied" in message) == ("login", True)


def test_a_region_that_is_not_enabled_is_no_bad_login(aws, site, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL_SNS", site.url)
    site.pages["/"] = error_page("InvalidClientTokenId")

    kind, message = Caller().failure("sns:ListTopics", region="af-south-1")

    assert kind == "disabled" and "not in af-south-1" in message and "is not enabled" in message


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"allow_aws": ("s3:put_object",)}, "Did you mean PutObject?"),
        ({"allow_aws": ("lamda:Invoke",)}, "Did you mean lambda?"),
        ({"allow_aws": ("s3:*",)}, "no single operation"),
        ({"profile": ("wrk",)}, "Did you mean work?"),
        ({"region": ("us-east1",)}, "Did you mean us-east-1?"),
    ],
)
def test_a_wrong_option_names_the_nearest(tmp_path, options, message):
    (tmp_path / "aws-config").write_text("[profile work]\n")
    check_aws_options(Options(allow_aws=("sqs:SendMessage",), profile=("work", "all"), region=("us-gov-west-1", "all")))

    with pytest.raises(UsageError, match=message):
        check_aws_options(Options(**options))


def test_plain_options_are_checked_without_botocore():
    code = """if True:
        import sys
        from auto_tool_agent.broker.aws.connector import Options, check_aws_options
        check_aws_options(Options(region=("eu-west-1",)))
        print("botocore" in sys.modules)
    """

    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
