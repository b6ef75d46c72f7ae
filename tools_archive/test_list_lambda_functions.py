import boto3

from sandbox.list_lambda_functions import list_lambda_functions


def test_tells_apart_functions_of_one_name_in_two_regions(monkeypatch):
    scopes = [boto3.Session(region_name=region) for region in ("us-east-1", "eu-west-1")]
    monkeypatch.setattr("sandbox.list_lambda_functions.SCOPES", scopes)
    role = scopes[0].client("iam").create_role(RoleName="runner", AssumeRolePolicyDocument="{}")["Role"]["Arn"]
    for session in scopes:
        session.client("lambda").create_function(
            FunctionName="resize", Runtime="python3.12", Role=role, Handler="main.run", Code={"ZipFile": b"code"}
        )

    rows = [(row["function"], row["runtime"], row["region"]) for row in list_lambda_functions()]

    assert rows == [("resize", "python3.12", "us-east-1"), ("resize", "python3.12", "eu-west-1")]
