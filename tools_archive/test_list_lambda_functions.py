import boto3

from sandbox.list_lambda_functions import list_lambda_functions


def test_lists_a_function_with_its_runtime_and_region():
    role = boto3.client("iam").create_role(RoleName="runner", AssumeRolePolicyDocument="{}")["Role"]["Arn"]
    boto3.client("lambda").create_function(
        FunctionName="resize", Runtime="python3.12", Role=role, Handler="main.run", Code={"ZipFile": b"code"}
    )

    rows = [(row["function"], row["runtime"], row["region"]) for row in list_lambda_functions()]

    assert rows == [("resize", "python3.12", "us-east-1")]
