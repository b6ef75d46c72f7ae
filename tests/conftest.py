import os
import re

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=100, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

USERS_OWN = re.compile(r"(AWS|AUTO_TOOL_AGENT|OPENAI|AZURE|ANTHROPIC|LANGCHAIN|LANGSMITH)_.*|.*_API_KEY|.*_PROXY", re.I)


@pytest.fixture(autouse=True)
def data_dir(monkeypatch, tmp_path):
    """Keeps every test away from the user's keys, accounts and data, in a working folder of its own."""
    for name in filter(USERS_OWN.fullmatch, list(os.environ)):
        monkeypatch.delenv(name)
    monkeypatch.setenv("AUTO_TOOL_AGENT_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "aws-config"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "aws-credentials"))
    monkeypatch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "data"
