import subprocess
import sys
from pathlib import Path

import pytest

from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.models.local import pending_download
from auto_tool_agent.models.local.names import resolve


@pytest.mark.parametrize(
    ("name", "phrase"),
    [
        ("local", "HuggingFaceTB/SmolLM3-3B (6.1 GB)"),
        ("local/small", "HuggingFaceTB/SmolLM2-1.7B-Instruct (3.4 GB)"),
        ("local/owner/repo/q4/model.gguf", "owner/repo/q4/model.gguf"),
    ],
)
def test_says_what_would_be_downloaded(name, phrase):
    assert pending_download(name) == phrase


def test_a_file_that_exists_wins_over_the_hub(monkeypatch):
    path = Path("owner/repo/model.gguf").absolute()
    path.parent.mkdir(parents=True)
    path.touch()
    monkeypatch.setenv("HOME", str(path.parent))
    for name in ("local/owner/repo/model.gguf", f"local/{path}", "local/~/model.gguf"):
        assert resolve(name).path == path
        assert pending_download(name) is None


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("local/smal", "Did you mean local/small?"),
        ("local/", "No embedded model"),
        ("local/owner/repo", "local/OWNER/REPO/FILE.gguf"),
        ("local/missing.gguf", "No model file"),
        ("local//no/such/model.gguf", "No model file /no/such/model.gguf"),
        ("local/owner/repo/../../../model.gguf", "No model file"),
    ],
)
def test_a_bad_name_is_explained(name, message):
    with pytest.raises(UsageError, match=message):
        pending_download(name)


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(UsageError, match=r'pip install "\.\[local\]"'):
        pending_download("local")


def test_the_host_imports_nothing_heavy():
    code = "import sys, auto_tool_agent.models.local as local; local.pending_download('local'); print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "xllamacpp", "huggingface_hub", "gguf"} & set(imported)
