"""`make demo`: asks the agent about a throwaway AWS account on loopback. No real account is touched."""

import json
import logging
import os
import random
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import boto3
from moto.server import ThreadedMotoServer

from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.options import find_data_dir
from auto_tool_agent.library.sandbox import Sandbox
from auto_tool_agent.models.choice import choose_model

REQUEST = "list all s3 buckets"


def main() -> int:
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    moto = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    moto.start()
    model = point_at(f"http://127.0.0.1:{moto.get_host_and_port()[1]}")
    buckets = [make_bucket(purpose) for purpose in ("invoices", "photos", "backups")]
    print(f"A throwaway account has the buckets {', '.join(buckets)}.")
    with tempfile.TemporaryDirectory() as folder:
        answer, report = ask(Path(folder), model)
        for name in report["tools_written"]:
            print(f"\nThe tool that it wrote:\n\n{Path(folder, 'data', 'sandbox', f'{name}.py').read_text()}")
        print(f"The answer:\n\n{answer}")
        if not report["tools_written"] or not all(bucket in answer for bucket in buckets):
            sys.exit("The demo failed: no tool was written, or the answer lacks a bucket.")
        print(f"Now the bucket {(added := make_bucket('reports'))} is added, and the same question is asked again.")
        answer, report = ask(Path(folder), model)
        print(f"The second answer, after {report['model_requests']} model requests:\n\n{answer}")
        if report["model_requests"] or added not in answer:
            sys.exit("The demo failed: the second answer was no replay, or lacks the new bucket.")
        show_tests(Path(folder, "data"))
    return 0


def show_tests(data_dir: Path) -> None:
    with closing(Sandbox(data_dir, print)) as sandbox:
        tools = sandbox.current(sandbox.names()).values()
    for tool in tools:
        if not (tool.made and tool.made.passed):
            sys.exit(f"The demo failed: {tool.name} has no made tests. {tool.made.reason if tool.made else ''}")
        print(f"The tests that were made for it, with no model request:\n\n{tool.made.text}")
        print(f"{tool.name}: tests: {tool.made.summary}")


def point_at(endpoint: str) -> str:
    """Keeps the user's model settings, replaces all that concerns AWS, and gives the model's name."""
    environment = Environment.load(find_data_dir(), find_data_dir())
    os.environ.update(environment.values)
    # The keyring's entries are those of the user's data folder, and the demo has one of its own.
    os.environ.update({name: environment.get(name) or "" for name in environment.in_keyring})
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(
        AWS_ENDPOINT_URL=endpoint,
        AWS_ACCESS_KEY_ID="demo",
        AWS_SECRET_ACCESS_KEY="demo",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        AWS_EC2_METADATA_DISABLED="true",
    )
    return choose_model(None, environment).name


def make_bucket(purpose: str) -> str:
    name = f"{purpose}-{random.randrange(1000, 10000)}"
    boto3.client("s3").create_bucket(Bucket=name)
    return name


def ask(folder: Path, model: str) -> tuple[str, dict]:
    print(f'\n$ auto_tool_agent -f markdown -o out.md "{REQUEST}"', flush=True)
    options = ["-f", "markdown", "-o", "out.md", "-d", "data", "--report", "report.json", "--model", model]
    if status := subprocess.call([sys.executable, "-m", "auto_tool_agent", *options, REQUEST], cwd=folder):
        sys.exit(status)
    return (folder / "out.md").read_text(), json.loads((folder / "report.json").read_text())


if __name__ == "__main__":
    try:
        sys.exit(main())
    except UsageError as error:
        sys.exit(f"Error: {error}")
